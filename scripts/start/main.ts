// npm start [folder] [-- --no-open --port <number> --patch <file>]
import { rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { DshProcess } from '../../test/support/dsh-process.ts'
import { writeFile } from '../../test/support/files.ts'
import { skipWelcomeRow, webRepairRows } from '../../test/support/rows.ts'
import { WebClient } from '../../test/support/web-client.ts'
import { tryLock } from '../setup/lock.mjs'
import { chooseFolders, isTemporary } from './folders.ts'
import { install } from './install.ts'
import { chooseModel } from './model.ts'

try {
  process.exit(await start())
} catch (error) {
  console.error((error as Error).message)
  process.exit(1)
}

async function start() {
  const { folder, patches, webArgs } = readArguments()
  const { home, runtime, workspace } = chooseFolders(folder)
  for (const exposed of [home, runtime].filter(isTemporary)) {
    console.error(`Warning: ${exposed} is in a temporary folder, where the sandbox lets the model write.`)
  }
  lock(home)

  const env = { ...process.env, DSH_HOME: home }
  const model = await chooseModel(home, install(home, env))
  const patch = writeFile(join(home, 'launcher.patch.json'), [...webRepairRows, skipWelcomeRow, ...model.rows])
  console.log(`Workspace: ${workspace}\nDSH home:  ${home}\nModel:     ${model.description}`)

  const args = ['--profile', 'web', ...[patch, ...patches].flatMap((file) => ['--patch', file]), ...webArgs]
  const dsh = run(args, workspace, { ...env, ...model.env })
  await openWorkspace(dsh, workspace)
  console.log('Ready. Press Ctrl+C to stop.')
  return new Promise<number>((done) => dsh.child.on('exit', (code) => done(dsh.child.killed ? 0 : (code ?? 1))))
}

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      'no-open': { type: 'boolean' },
      port: { type: 'string', default: '0' },
      patch: { type: 'string', multiple: true, default: [] },
    },
  })
  if (positionals.length > 1) throw new Error('Usage: npm start [folder] [-- --no-open --port <number> --patch <file>]')
  return {
    folder: positionals[0],
    patches: values.patch.map((file) => resolve(process.env.INIT_CWD ?? '.', file)),
    webArgs: ['--port', values.port, ...(values['no-open'] ? ['--no-open'] : [])],
  }
}

/** A second launcher would replace the plugin and the settings under the first. */
function lock(home: string) {
  const file = join(home, 'launcher.lock')
  const owner = tryLock(file)
  if (owner) throw new Error(`npm start is already running as process ${owner}. If it is not, delete ${file}.`)
  process.on('exit', () => rmSync(file, { force: true }))
}

function run(args: string[], workspace: string, env: NodeJS.ProcessEnv) {
  // Ctrl+C arrives here more than once, and DSH takes a second signal as an order to skip its clean-up.
  const dsh = new DshProcess(args, workspace, env, { detached: process.platform !== 'win32' })
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => dsh.child.killed || dsh.child.kill())
  dsh.child.stdout.pipe(process.stdout)
  dsh.child.stderr.pipe(process.stderr)
  return dsh
}

/** The page has no composer until there is a workspace, and opens the one with the newest session. */
async function openWorkspace(dsh: DshProcess, path: string) {
  const client = await WebClient.connect(dsh)
  const { workspace } = await client.call('workspace/create', { request: { path } })
  await client.call('session/create', { request: { workspaceId: workspace.workspaceId } })
  client.close()
}
