// Holds the harness itself to account, on DSH's built-in loop.
import { writeFileSync } from 'node:fs'
import { zstdCompressSync } from 'node:zlib'
import { describe, expect, onTestFinished } from 'vitest'
import { Acp } from '../support/acp.ts'
import { findChromium, openBrowser } from '../support/browser.ts'
import { testWith } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import type { Json } from '../support/json.ts'
import { mcpRow } from '../support/mcp.ts'
import { Sdk } from '../support/sdk.ts'
import { streamedText } from '../support/turn.ts'
import { verify } from '../support/verify.ts'
import { World } from '../support/world.ts'

const test = testWith({ plugin: false, rows: [mcpRow('vault', 3)] })

const bash = (command: string, extra = {}) => ({ name: 'bash', args: { command, description: 'Run it', ...extra } })
const escalated = bash('touch made', { sandbox_permissions: 'workspace-write', justification: 'To make a file' })

describe.for(['deepseek-official/deepseek-flash', 'chat/mock', 'anthropic/mock', 'responses/mock'])('%s', (route) => {
  test('carries reasoning, deltas, calls and usage', async ({ host, model }) => {
    const session = await host.session({ model: route })
    model.script(
      { reasoning: 'Think first', calls: [bash('echo one'), bash('echo two')] },
      { text: ['Hel', 'lo'], usage: { input: 11, output: 5, cached: 70 } },
    )
    const turn = await session.prompt('Go')

    expect(turn).toMatchObject({ reason: { kind: 'completed' }, text: 'Hello', reasoning: 'Think first' })
    expect(streamedText(turn.frames)).toBe('Hello')
    expect(turn.toolResults).toMatchObject([{ name: 'bash', text: 'one\n', isError: false }, { text: 'two\n' }])
    expect(turn.data('assistant/message')[1].usage).toMatchObject({
      inputTokens: 11,
      outputTokens: 5,
      cacheReadTokens: 70,
    })
    const { provider, api, system, tools, messages, toolResults, raw } = model.last
    expect(`${provider}/${model.last.model}`).toBe(route)
    expect(system).toContain('coding agent')
    expect(tools).toContain('bash')
    expect(toolResults.map(({ text }) => text)).toEqual(['one\n', 'two\n'])
    expect(messages.find(({ role }) => role === 'assistant')).toMatchObject({
      reasoning: 'Think first',
      calls: [{}, {}],
    })
    expect(raw).toContain(
      { chat: 'reasoning_content', anthropic: '"signature":"c2ln', responses: '"encrypted_content":"c2ln' }[api],
    )
  })

  test('holds, breaks off, fails and overflows', async ({ host, model }) => {
    const session = await host.session({ model: route })
    model.script({ text: 'Half', hold: true })
    await session.send('Hold')
    await session.streamed('Half')
    await session.stop()
    expect(await session.turn()).toMatchObject({ reason: { kind: 'aborted' }, text: 'Half' })
    await model.until('the client to leave', () => model.last.closedEarly)

    model.script({ text: 'Long', finish: 'length' }, { status: 503 }, 'Retried', { error: 'No such thing' })
    expect((await session.prompt('Length')).reason.kind).toBe('max-tokens')
    expect((await session.prompt('Retry')).text).toBe('Retried')
    expect((await session.prompt('Fail')).reason.error.message).toContain('No such thing')

    model.script({ text: 'Bro', cut: true })
    expect((await session.prompt('Cut')).types).toContain('assistant/attempt')

    model.contextWindow = 100
    expect((await session.prompt('Overflow')).reason.error.code).toBe('CONTEXT_WINDOW_EXCEEDED')
  })
})

test('steers, edits the queue and forks', async ({ session, model }) => {
  model.script({ text: 'One', hold: true }, 'Steered', 'Two')
  await session.send('First')
  await model.next()
  await session.steer('Also this')
  await session.send('Second')
  const [queued] = (await session.projections()).inbox['next-turn']
  await session.updateQueue(queued.id, { kind: 'edit', content: 'Edited' })
  model.release()
  expect((await session.turn()).text).toBe('Steered')
  expect((await session.turn()).text).toBe('Two')
  await session.idle()

  expect((await (await session.fork()).prompt('Third')).number).toBe(3)
  expect(model.last.text).toContain('Edited')
  expect(await session.events('turn/end')).toHaveLength(2)
})

test('keeps titles and summaries out of the script, and a pick out of the next session', async ({ host, model }) => {
  const picked = await host.session({ model: 'chat/mock' })
  model.script('word '.repeat(2000), 'Second')
  await picked.prompt('One')
  await picked.waitFor(({ type, data }) => type === 'session/title' && data.title === 'Scripted title')
  expect((await picked.commands()).map(({ name }) => name)).toContain('compact')
  await picked.prompt('Two')
  model.script('Third')
  expect(await picked.command('/compact')).toMatchObject({ kind: 'success' })
  expect(model.all.at(-1)?.kind).toBe('summary')

  expect((await (await host.session()).prompt('Three')).text).toBe('Third')
  expect(model.last.provider).toBe('deepseek-official')
})

test('answers approvals and questions, and confines commands', async ({ world, session, model }) => {
  model.script({ calls: [bash(`touch inside ${world.outside}/escaped`)] })
  await session.prompt('Write')
  expect([world.exists('inside'), world.exists('../outside/escaped')]).toEqual([true, false])

  await session.command('/permission read-only')
  session.onApproval = () => 'allowed-once'
  const questions = [{ id: 'colour', question: 'Which?', options: [{ label: 'Teal' }, { label: 'Red' }] }]
  model.script({ calls: [escalated] }, { calls: [{ name: 'ask_user_question', args: { questions } }] })
  await session.prompt('Ask')
  expect(session.approvals).toMatchObject([{ answer: 'allowed-once' }])
  expect(world.exists('made')).toBe(true)
  expect(session.questions).toHaveLength(1)
  expect(model.last.toolResults.at(-1)?.text).toContain('Teal')
})

test('serves MCP tools and finds subagents', async ({ host, session, model }) => {
  const calls = [
    { name: 'mcp__vault__tool_3', args: { query: 'keys' } },
    { name: 'subagent', args: { description: 'Look', prompt: 'Child task' } },
  ]
  model.script({ calls })
  expect((await session.prompt('Delegate')).toolResults[0]?.text).toBe('tool_3 found keys')
  const [child] = await session.children()
  expect((await child?.turn(1))?.text).toBe('ok')
  expect(host.processes().map(({ command }) => command)).toContainEqual(expect.stringContaining('mcp-server.mjs'))
})

test.skipIf(!findChromium())('drives the page', async ({ host, model }) => {
  await using chat = await openBrowser(host)
  model.script('Seen in the page')
  await chat.send('Hello')
  await chat.rows('assistant-step').getByText('Seen in the page').waitFor()
})

test('continues a session after a crash, with new options', async ({ startWorld }) => {
  const { host, model } = await startWorld({ plugin: false })
  const session = await host.session()
  model.script({ text: 'Half', hold: true })
  await session.send('Before')
  await model.next()
  await host.kill()
  await host.start({ plugins: ["export const apply = () => console.log('test plugin ran')"] })
  expect(host.output).toContain('test plugin ran')
  expect(await session.prompt('After')).toMatchObject({ number: 2, text: 'ok' })
})

test('drives the headless, acp and sdk profiles', async ({ createWorld }) => {
  const world = await createWorld({ plugin: false, env: { DSH_PERMISSION_MODE: 'read-only' } })
  world.model.script('Headless', { calls: [escalated] }, 'Acp', 'Sdk')
  expect(await headless(world, 'Task')).toMatchObject({ code: 0, stdout: 'Headless\n' })

  const acp = await Acp.start(world)
  const id = await acp.session()
  await acp.selectModel(id, 'chat/mock')
  expect(await acp.prompt(id, 'Task')).toMatchObject({ stopReason: 'end_turn', text: 'Acp' })
  expect([acp.permissions.length, world.exists('made'), world.model.last.provider]).toEqual([1, false, 'chat'])
  expect(await acp.close()).toBe(0)

  const sdk = await Sdk.start(world)
  expect((await sdk.prompt('one', 'Task')).text).toBe('Sdk')
  expect(await sdk.close()).toBe(0)
})

test('the final check reports a damaged log, an open turn and a process left behind', async () => {
  const leak = `import { spawn } from 'node:child_process'
    export const apply = () => void spawn('sleep', ['60'], { detached: true, stdio: 'ignore' }).unref()`
  const world = await World.create({ plugin: false, plugins: [leak] })
  onTestFinished(() => world.destroy())
  await world.host.start()
  const ids = []
  for (const _ of ['damaged', 'open', 'sound']) {
    const session = await world.host.session()
    world.model.script({ calls: [bash('true')] })
    await session.prompt('Go')
    ids.push(session.id)
  }
  await world.host.stop()
  const rewrite = (id: string | undefined, change: (events: Json[]) => Json[]) => {
    const { file, header, events } = world.logs().find((log) => log.header.id === id) as Json
    const frames = [header, ...change(events)].map((line) => zstdCompressSync(`${JSON.stringify(line)}\n`))
    writeFileSync(file, Buffer.concat(frames))
  }
  rewrite(ids[0], (events) => {
    events.find(({ type }) => type === 'tool/call').data.arguments += ' '
    return events
  })
  rewrite(ids[1], (events) =>
    events.slice(
      0,
      events.findIndex(({ type }) => type === 'turn/end'),
    ),
  )

  const report = await verify(world).catch((error) => error.message)
  expect(report).toContain(`Session ${ids[0]} does not load`)
  expect(report).toContain(`Session ${ids[1]} leaves turn 1 open`)
  expect(report).not.toContain(ids[2])
  expect(report).toMatch(/outlived the host: sleep 60/)
})
