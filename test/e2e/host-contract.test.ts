import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { checkout } from '../../scripts/setup/paths.mjs'
import { declaredExports, declaredMembers } from '../support/declarations.ts'
import { testWith } from '../support/fixture.ts'
import type { Host } from '../support/host.ts'

const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'))
const modules = declaredExports()
const members = declaredMembers()
const SUPPORTED = ['0.2.1-rc.2', '0.2.1-rc.5', '0.2.1', '0.2.2-rc.1', '0.2.2', '0.2.3-alpha.1', '0.2.3-alpha.2']
const UNSUPPORTED = ['0.1.5-rc.2', '0.2.1-rc.1', '0.2.2-alpha.1', '0.2.3-alpha.3', '0.2.3', '0.3.0-rc.1']

/** Sets an output limit as a DSH plugin would, and prints who each call is nested in. */
const OBSERVER = `export function apply(ctx) {
  ctx.on('agent/request', async (_step, next) => ({ ...(await next()), maxTokens: 1234 }))
  ctx.on('tools/result', ({ name, rootCallId, parent }) => console.log('call', name, rootCallId, parent !== undefined))
}`
const NESTING = `export default (pi) => pi.registerTool({
  name: 'outer', label: 'outer', description: 'Reads the note', parameters: { type: 'object', properties: {} },
  execute: async (_id, _args, _signal, _onUpdate, ctx) => {
    await ctx.executeTool('read', { path: 'note.txt' })
    return { content: [{ type: 'text', text: 'done' }] }
  },
})`

const test = testWith({
  config: { trustedTools: ['outer'] },
  plugins: [join(import.meta.dirname, '../support/probe-row.mjs'), OBSERVER],
  files: {
    'note.txt': 'milk',
    '~/.pi/agent/extensions/outer.ts': NESTING,
    'probe.json': {
      // The invented names show that the probe can tell.
      modules: { ...modules, '@deepseek-ai/dsh-tools': ['invented', 'ToolRuntime.invented'] },
      members: { ...members, goals: ['invented'] },
      manifest,
      versions: [...UNSUPPORTED, ...SUPPORTED],
    },
  },
})

async function probe(host: Host) {
  const answers = JSON.parse(await host.until('the probe', () => /^probe: (.*)\n/m.exec(host.output)?.[1]))
  if (typeof answers === 'string') throw new Error(answers)
  const [exports, members, versions, creation] = answers
  return { exports, members, versions, creation }
}

test('the host exports everything that the plugin declares', async ({ host }) => {
  expect(modules['@deepseek-ai/dsh-llm']).toEqual(expect.arrayContaining(['createMessage', 'BlockAssembler.blocks']))
  expect(Object.keys(manifest.peerDependencies)).toEqual(expect.arrayContaining(Object.keys(modules)))
  // The first two are set by constructors.
  const expected = ['LlmError.failure', 'SessionPreparation.session', 'invented', 'ToolRuntime.invented']
  expect((await probe(host)).exports).toEqual(expected)
})

test('the host has every service method that the plugin declares', async ({ host }) => {
  expect(members).toMatchObject({
    jobs: expect.arrayContaining(['start', 'wait']),
    sandbox: ['confine'],
    agents: expect.arrayContaining(['setFactory', 'withInitiator']),
    Session: expect.arrayContaining(['append', 'surface']),
  })
  expect((await probe(host)).members).toEqual(['goals.invented'])
})

test("DSH's own check accepts exactly the supported releases", async ({ host }) => {
  expect((await probe(host)).versions).toEqual(SUPPORTED)
})

test('an agent whose set-up fails runs no turn and leaves nothing registered', async ({ host }) => {
  const { creation } = await probe(host)
  expect(creation).toMatchObject({ error: 'No set-up', live: false })
  expect(creation.events).toContain('agent/inbox/spliced')
  expect(creation.events).not.toContain('turn/start')
})

test("DSH's plugins can limit a request, and see which call a nested one belongs to", async ({
  host,
  model,
  session,
}) => {
  model.script({ calls: [{ name: 'outer', id: 'call_outer' }] }, 'Done')
  expect((await session.prompt('Go')).reason).toEqual({ kind: 'completed' })
  expect(model.last.body.max_tokens).toBe(1234)
  await host.until('the outer call', () => host.output.includes('call outer call_outer false'))
  expect(host.output).toContain('call read call_outer true')
})
