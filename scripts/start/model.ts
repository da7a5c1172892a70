import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { parsePiRoute } from '../../src/translate/routes.ts'
import type { Json } from '../../test/support/json.ts'
import { Changes } from '../../test/support/wait.ts'
import { serveOfflineModel } from './offline-model.ts'

export interface ModelChoice {
  description: string
  rows: Json[]
  env?: NodeJS.ProcessEnv
}

/** DSH would otherwise cover the composer with a request for a DeepSeek key. */
const noKeyDialog = { id: 'ui-settings-models', config: { credentialOnboarding: false } }

export async function chooseModel(home: string, piScript: string): Promise<ModelChoice> {
  if (process.env.DEEPSEEK_API_KEY) return { description: 'DeepSeek, with the key in DEEPSEEK_API_KEY', rows: [] }
  if (hasSavedKey(home)) return { description: 'as picked in the page, with the key saved in its settings', rows: [] }

  const model = await piDefaultModel(home, piScript)
  if (model) {
    // Not the plugin's own `model` key: a row's config is replaced whole, and the user may have set others.
    const row = { id: 'agent-default-model', config: parsePiRoute(model) }
    return { description: `${model}, with your pi login`, rows: [noKeyDialog, row] }
  }
  const { rows, env } = await serveOfflineModel()
  const description = 'a scripted offline demo. For a real one, set DEEPSEEK_API_KEY or log in to pi, and start again'
  return { description, rows: [noKeyDialog, ...rows], env }
}

function hasSavedKey(home: string) {
  const file = join(home, '.credentials.yaml')
  return existsSync(file) && Object.keys(parse(readFileSync(file, 'utf8'))?.refs ?? {}).length > 0
}

/** Asks pi itself, since a login can be a file, a variable or an extension. */
async function piDefaultModel(home: string, piScript: string) {
  const cwd = join(home, 'empty')
  mkdirSync(cwd, { recursive: true })
  const pi = spawn(process.execPath, [piScript, '--mode', 'rpc', '--no-session'], { cwd })
  const changes = new Changes()
  let output = ''
  let complaints = ''
  pi.stderr.on('data', (text) => {
    complaints += text
  })
  pi.stdout.setEncoding('utf8').on('data', (text) => {
    output += text
    changes.notify()
  })
  const closed = once(pi, 'close').then(() => changes.notify())
  pi.stdin.on('error', () => changes.notify()).write(`${JSON.stringify({ id: 'launcher', type: 'get_state' })}\n`)
  try {
    const [line] = await changes.until('pi to name its model', () => {
      const answer = output.match(/\{"id":"launcher".*\n/)
      if (!answer && pi.exitCode !== null) throw new Error(`pi exited at start.\n${complaints}`)
      return answer
    })
    const { model } = JSON.parse(line).data
    // With no credentials pi reports a placeholder.
    return model && model.id !== 'unknown' ? `${model.provider}/${model.id}` : undefined
  } finally {
    pi.kill()
    await closed
  }
}
