import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { checkout } from '../../scripts/setup/paths.mjs'
import { writeFile } from '../support/files.ts'
import { testWith } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import type { Json } from '../support/json.ts'
import type { HostOptions, World } from '../support/world.ts'

const test = testWith({ files: { 'long.txt': 'Some words to fill the context.\n'.repeat(200) } })

const NOTICE = "pi is not in use; DSH's built-in loop answers instead."
const AS_SHIPPED: HostOptions = { plugin: true, plugins: [], rows: [] }

/** Changes the host, and only then lets the plugin start. */
const hostWhere = (change: string): HostOptions => ({
  plugins: [
    `export const inject = ['systemPrompt', 'tools']
    export function apply(ctx) {
      ${change}
      ctx.provide('changed', true)
    }`,
  ],
  rows: [{ id: 'pi-agent', inject: ['changed'] }],
})

function copyOfPlugin(world: World, name: string, files: Record<string, Json>): HostOptions {
  const folder = join(world.root, name)
  for (const part of ['bundle', 'package.json']) cpSync(join(checkout, part), join(folder, part), { recursive: true })
  for (const [path, content] of Object.entries(files)) writeFile(join(folder, path), content)
  return { plugin: folder }
}

const newerRegistry = () => hostWhere('ctx.tools.setRoot = () => {}')
const brokenCode = (world: World) =>
  copyOfPlugin(world, 'broken', { 'bundle/plugin.js': "import { gone } from '@deepseek-ai/dsh-llm'" })

/** Only the built-in loop offers all of DSH's tools at once. */
const expectBuiltInLoop = ({ model }: World) => expect(model.last.tools).toContain('todo_write')

const noticesIn = (events: Json[]) =>
  events.filter(({ type, data }) => type === 'command/done' && data.text?.startsWith(NOTICE)).map(({ data }) => data)

/** Runs a task that overflows the context once. */
function overflowingTask(world: World, options: HostOptions) {
  const { model } = world
  model.reset()
  world.configure({ ...AS_SHIPPED, ...options })
  const read = { calls: [{ name: 'read', args: { file_path: 'long.txt' } }] }
  model.script(read, read, (request) => {
    model.contextWindow = request.bytes / 4
    return read
  })
  model.respond('Finished')
  return headless(world, '--json', 'Read it')
}

describe('headless', () => {
  test.for([
    ['a newer tool registry', newerRegistry, 'it has a newer tool registry. Use DSH 0.2.1-rc.2 to 0.2.3-alpha.2'],
    ['a newer session store', () => hostWhere("ctx.provide('sessionData', {})"), 'it has a newer session store'],
    [
      'part of the later API',
      () =>
        hostWhere(`const value = process.env.WHOLE_LATER_API ? undefined : () => {}
        Object.defineProperty(ctx.tools, 'resolve', { value, configurable: true })`),
      'it has only part of the 0.2.2 agent interface',
    ],
    ['code that cannot load', brokenCode, "does not provide an export named 'gone'"],
    [
      'a start that fails half way',
      () =>
        hostWhere(`const prototype = Object.getPrototypeOf(ctx.systemPrompt)
        const { variable } = prototype
        prototype.variable = function (name, value) {
          if (name !== 'model') return variable.call(this, name, value)
          prototype.variable = variable
          throw new Error('The registry is stuck')
        }`),
      'The registry is stuck',
    ],
  ] as const)('%s: the built-in loop answers, compacts and says why', async ([, optionsOf, reason], { shared }) => {
    const env = { WHOLE_LATER_API: process.env.DSH_TEST_HOST }
    const { code, stderr, events } = await overflowingTask(shared, { ...optionsOf(shared), env })
    expect(code, stderr).toBe(0)
    expect(stderr).toContain(`pi-agent: ${NOTICE}`)
    expect(stderr).toContain(reason)
    expect(events.at(-1)).toMatchObject({ type: 'final', text: 'Finished' })
    expectBuiltInLoop(shared)
    const log = shared.logs().find(({ header }) => header.id === events[0].sessionId)?.events ?? []
    expect(noticesIn(log)).toMatchObject([{ kind: 'error', text: expect.stringContaining(reason) }])
    expect(log.map(({ type }) => type)).toContain('compaction/summary')
  })

  test("the user's compaction settings hold", async ({ shared }) => {
    const rows = [{ id: 'compaction-basic', config: { auto: { __jsExpr: '1 > 2' } } }]
    const { code, stderr } = await overflowingTask(shared, { ...brokenCode(shared), rows })
    expect(stderr).toContain('CONTEXT_WINDOW_EXCEEDED')
    expect(code).toBe(1)
  })

  test('a host outside engines.dsh skips the bundle and says why', async ({ shared }) => {
    const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'))
    const newer = copyOfPlugin(shared, 'newer', { 'package.json': { ...manifest, engines: { dsh: '>=0.2.2-rc.1' } } })
    const { code, stderr } = await overflowingTask(shared, newer)
    expect(stderr).toMatch(/skipping profile bundle "dsh-inline-pi-agent".* is incompatible with dsh 0\.2\.1-rc\.2/)
    expect(code).toBe(0)
    expectBuiltInLoop(shared)
  })
})

describe('web', () => {
  test.for([
    ['an unknown host', newerRegistry, 'it has a newer tool registry'],
    ['code that cannot load', brokenCode, "does not provide an export named 'gone'"],
  ] as const)('%s: the built-in loop answers, compacts and says why', async ([, optionsOf, reason], { shared }) => {
    shared.model.reset()
    const host = await shared.host.restart({ ...AS_SHIPPED, ...optionsOf(shared) })
    const session = await host.session()
    shared.model.respond('A long answer. '.repeat(200))
    await session.prompt('One')
    expect((await session.prompt('Two')).reason).toEqual({ kind: 'completed' })
    expectBuiltInLoop(shared)
    expect(host.output).toContain(`pi-agent: ${NOTICE}`)
    expect(noticesIn(await session.events())).toMatchObject([{ text: expect.stringContaining(reason) }])
    await session.command('/compact')
    expect(await session.events('compaction/summary')).toHaveLength(1)
    expect(host.pi()).toEqual([])
  })
})
