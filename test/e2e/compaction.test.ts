import { describe, expect } from 'vitest'
import { Acp } from '../support/acp.ts'
import { extend, lend, noticed, prefixOf } from '../support/extensions.ts'
import { testWith } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import type { Json } from '../support/json.ts'
import type { ScriptedModel } from '../support/model/server.ts'
import type { Session } from '../support/session.ts'
import { until } from '../support/wait.ts'

const WINDOW = 32_000
const SMALL = { id: 'small', contextWindow: 8000 }
const SUMMARY = 'Scripted summary'
const RULE = 'Always answer in haiku.'
const test = testWith({
  piProviders: true,
  contextWindow: WINDOW,
  provider: { models: [{ id: 'mock', contextWindow: WINDOW }, SMALL] },
  defaultModel: 'chat/mock',
  files: { 'AGENTS.md': RULE },
})

const filler = (tokens: number) => 'abc '.repeat(tokens)
/** A reply after which the window counts as all but full. */
const FULL = { text: 'Full', usage: { input: WINDOW - 1000 } }
const summaries = (model: ScriptedModel) => model.all.filter(({ kind }) => kind === 'summary')
const byPi = (model: ScriptedModel) => summaries(model).map(({ system }) => system.includes('summarization assistant'))

/** Two turns, the second longer than a compaction keeps. */
async function fill(session: Session, tokens = 5000) {
  await session.prompt('The early words')
  await session.prompt(`The late words ${filler(tokens)}`)
}

function expectCompacted({ text }: { text: string }) {
  expect(text).toContain(SUMMARY)
  expect(text).not.toContain('The early words')
}

function expectBriefed({ messages }: { messages: { text: string }[] }, folder: string) {
  const count = (part: string) => messages.filter(({ text }) => text.includes(part)).length
  expect({ rule: count(RULE), permissions: count('workspace-write') }).toEqual({ rule: 1, permissions: 1 })
  expect(count(folder)).toBeGreaterThan(0)
}

test('pi compacts at its threshold in every preset, and DSH never does', async ({ host, model }) => {
  const { presets } = await host.call('agentPresets/list')
  expect(presets.length).toBeGreaterThan(1)
  for (const { id } of presets) {
    model.reset()
    const session = await host.session({ preset: id, model: 'chat/mock' })
    await fill(session)
    model.script({ ...FULL, calls: [{ name: 'bash', args: { command: 'true' } }] }, 'Done')
    const turn = await session.prompt('Go on')
    expect(turn, id).toMatchObject({ reason: { kind: 'completed' }, text: 'Done' })
    expect(turn.data('compaction/summary'), id).toMatchObject([{ provider: 'chat', model: 'mock' }])
    expect(byPi(model), id).toEqual([true])
    expectCompacted(model.last)
  }
})

describe.each(['chat/mock', 'pi-anthropic/mock'])('on %s', (route) => {
  test('an overflow is recovered inside the turn, with the context told again', async ({ world, host, model }) => {
    const session = await host.session({ model: route })
    await fill(session)
    model.script({ error: 'This is context_length_exceeded: prompt is too long' }, 'Recovered')
    const turn = await session.prompt('Go on')
    expect(turn).toMatchObject({ reason: { kind: 'completed' }, text: 'Recovered' })
    expect(turn.data('compaction/end')).toEqual([{ compactionId: expect.any(String), turn: 3 }])
    expect(byPi(model)).toEqual([true])
    expectCompacted(model.last)
    expectBriefed(model.last, world.workspace)
  })
})

test('a compaction outlasts a restart, a fork and a hand-back, and pi goes on from one of DSH', async ({
  world,
  host,
  model,
}) => {
  const cases = []
  for (const route of ['chat/mock', 'pi-anthropic/mock']) {
    const session = await host.session({ model: route })
    await fill(session)
    const result = await session.command('/compact keep the recipes')
    const [summary] = await session.events('compaction/summary')
    expect(result).toMatchObject({ kind: 'success', sourceEventSeq: summary.seq })
    expect(summaries(model).at(-1)?.text).toContain('keep the recipes')
    await session.prompt('After')
    expectCompacted(model.last)
    expectBriefed(model.last, world.workspace)
    cases.push({ session, before: model.last })
  }
  const [{ session: first }] = cases as [(typeof cases)[0]]
  const handedBack = await first.fork()

  await host.restart({ plugin: false })
  await handedBack.prompt(`On the built-in loop ${filler(6000)}`)
  expectCompacted(model.last)
  await handedBack.prompt(`Later ${filler(6000)}`)
  model.summary = 'The checkpoint of DSH'
  expect(await handedBack.command('/compact')).toMatchObject({ kind: 'success' })

  await host.restart({ plugin: true })
  for (const { session, before } of cases) {
    for (const each of [await session.fork(), session]) {
      await each.prompt('Again')
      expect(prefixOf(model.last, before.messages.length)).toEqual(prefixOf(before))
    }
  }
  await handedBack.selectModel('pi-chat/mock')
  await handedBack.prompt(`Back on pi ${filler(5000)}`)
  expect(model.last.text).toContain('The checkpoint of DSH')
  expect(model.last.text).not.toContain('The late words')
  model.summary = SUMMARY
  expect(await handedBack.command('/compact')).toMatchObject({ kind: 'success' })
  expect(summaries(model).at(-1)?.text).toContain('The checkpoint of DSH')
})

test('a summary that fails, is stopped or loses its pi costs nothing, and a slow one is awaited', async ({
  world,
  host,
  model,
}) => {
  const workspace = world.path('../outside')
  const session = await host.session({ workspace, model: 'chat/mock' })
  expect(await session.command('/compact')).toEqual({ kind: 'success', text: expect.stringContaining('Nothing to') })
  await fill(session)
  const held = async (start: () => Promise<Json>) => {
    const count = summaries(model).length
    model.summary = { text: SUMMARY, hold: true }
    const pending = start()
    await model.until('the summary request', () => summaries(model)[count])
    return { pending }
  }
  const compact = () => session.command('/compact')
  const automatic = () => {
    model.script(FULL)
    return session.prompt('Fill up')
  }
  const killPi = () => process.kill(host.pi(workspace)[0]?.pid as number, 'SIGKILL')

  model.summary = { error: 'No summaries today' }
  expect(await compact()).toEqual({ kind: 'error', text: expect.stringMatching(/No summaries today.*unchanged/s) })
  expect((await automatic()).reason).toEqual({ kind: 'completed' })
  await noticed(session, 'Auto-compaction failed')
  await session.prompt('Make room')

  for (const [interrupt, text, kind] of [
    [() => session.stop(), /^Compaction was stopped/, 'aborted'],
    [killPi, /SIGKILL/, 'error'],
  ] as const) {
    const manual = await held(compact)
    await interrupt()
    expect(await manual.pending).toEqual({ kind: 'error', text: expect.stringMatching(text) })
    const turn = await held(automatic)
    await interrupt()
    expect((await turn.pending).reason.kind).toBe(kind)
    model.summary = { error: 'No summaries today' }
    await session.prompt('Still there?')
    expect(model.last.text).toContain('The early words')
  }
  expect(await session.events('compaction/summary')).toEqual([])
  expect((await session.events('compaction/end')).length).toBe((await session.events('compaction/start')).length)

  const slow = await held(compact)
  await session.send('Queued meanwhile')
  model.release()
  expect(await slow.pending).toMatchObject({ kind: 'success' })
  await session.turn()
  expectCompacted(model.last)
})

test('a compaction ahead of a prompt leaves the context in its request', async ({ world, model, session }) => {
  await fill(session)
  model.summary = { error: 'Not now' }
  model.script(FULL)
  await session.prompt('Fill up')
  model.summary = SUMMARY
  expect((await session.prompt('Go on')).data('compaction/summary').length).toBe(1)
  expectCompacted(model.last)
  expectBriefed(model.last, world.workspace)
  expect(model.last.text).toContain('Go on')
})

test('an overflow that no summary mends ends the turn with the reason, once', async ({ model, session }) => {
  await fill(session)
  model.contextWindow = 1000
  const { reason } = await session.prompt('Go on')
  expect(reason).toMatchObject({ kind: 'error', error: { code: 'CONTEXT_WINDOW_EXCEEDED' } })
  expect(reason.error.message).toContain('larger-context model')
  expect(model.requests.length).toBe(4)
})

test('/compact ends although an extension starts runs of its own around it', async ({ world, model, session }) => {
  await fill(session)
  extend(
    world,
    `const remind = (content) => pi.sendMessage({ customType: 'note', content, display: false }, { triggerTurn: true })
    pi.on('session_start', () => void remind('At the start'))
    pi.on('session_compact', async () => {
      remind('After the summary')
      await new Promise((resolve) => setTimeout(resolve, 50))
    })`,
  )
  const fork = await session.fork()
  expect(await fork.command('/compact')).toMatchObject({ sourceEventSeq: expect.any(Number) })
  await model.until("the extension's run", () => model.last.text.includes('After the summary'))
  await fork.idle()
  expect((await fork.prompt('Go on')).reason).toEqual({ kind: 'completed' })
  expectCompacted(model.last)
})

test('the headless profile compacts with pi', async ({ world, model }) => {
  const call = { name: 'bash', args: { command: 'true' } }
  model.script({ text: filler(5000), calls: [call] }, { ...FULL, calls: [call] }, 'Done')
  const { code, stdout } = await headless(world, 'The early words')
  expect({ code, stdout: stdout.trim() }).toEqual({ code: 0, stdout: 'Done' })
  expect(new Set(byPi(model))).toEqual(new Set([true]))
  expectCompacted(model.last)
  expectBriefed(model.last, world.workspace)
})

test("/compact, /pi and an extension's command work as prompts in ACP", async ({ world, model }) => {
  extend(world, `pi.registerCommand('greet', { handler: (name, ctx) => ctx.ui.notify('Hello, ' + name) })`)
  const acp = await Acp.start(world)
  const id = await acp.session()
  await acp.prompt(id, 'The early words')
  await acp.prompt(id, filler(5000))
  expect(await acp.prompt(id, '/compact keep the recipes')).toMatchObject({ stopReason: 'end_turn' })
  expect(await acp.prompt(id, '/greet Ada')).toMatchObject({ stopReason: 'end_turn' })
  await acp.prompt(id, '/pi')
  await until('their output', () => /pi-agent: Hello, Ada.*Route: /s.test(world.runs.at(-1)?.stderr ?? ''))
  expect(model.requests.length).toBe(2)
  expect(summaries(model).at(-1)?.text).toContain('keep the recipes')
  await acp.prompt(id, 'After')
  expectCompacted(model.last)
  await acp.close()
})

test('small windows are compacted now and then, and never overflow', async ({ world, host, model }) => {
  const settings = world.read('~/.pi/agent/settings.json')
  const run = async (route: string, window: number) => {
    model.reset()
    model.contextWindow = window
    model.summary = filler(300)
    lend(world, 'page.txt', `${'abc '.repeat(19)}\n`.repeat(window / 320))
    const session = await host.session({ model: route })
    const read = { calls: [{ name: 'read', args: { path: 'page.txt' } }] }
    model.script(...Array(20).fill(read), 'Done')
    const turn = await session.prompt('Read it over and over')
    expect(turn, route).toMatchObject({ reason: { kind: 'completed' }, text: 'Done' })
    expect(turn.data('assistant/attempt'), route).toEqual([])
    expect(turn.data('compaction/summary').length, route).toBeGreaterThan(0)
    expect(turn.data('compaction/summary').length, route).toBeLessThanOrEqual(6)
  }
  const models = JSON.parse(world.read('~/.pi/agent/models.json'))
  models.providers.chat.models.push(SMALL)
  lend(world, '~/.pi/agent/models.json', models)
  await (await host.session()).command('/pi reload')
  for (const provider of ['chat', 'pi-chat']) {
    await run(`${provider}/mock`, WINDOW)
    await run(`${provider}/small`, SMALL.contextWindow)
  }
  expect(world.read('~/.pi/agent/settings.json')).toBe(settings)
})
