import { rmSync } from 'node:fs'
import { expect } from 'vitest'
import { extend, lend, listed, noticed, notices, prefixOf, useExamples } from '../support/extensions.ts'
import { testWith } from '../support/fixture.ts'
import type { ScriptedModel } from '../support/model/server.ts'

/** Offers DSH's own regeneration of a title as a command. */
const RETITLE = `
export const inject = ['commands', 'sessionTitle']
export const apply = (ctx) => void ctx.commands.register({
  name: 'retitle',
  description: 'Make a new title',
  handler: ({ agent }) => ctx.sessionTitle.refresh(agent.session).catch(() => {}).then(() => ({ kind: 'success' })),
})`
const test = testWith({
  piProviders: true,
  plugins: [RETITLE],
  files: { '~/.pi/agent/settings.json': { compaction: { keepRecentTokens: 1 } }, 'key.txt': 'The key is hunter2' },
})

const DEEPSEEK = 'deepseek-official/deepseek-flash'
const MASK = `const mask = (value) => JSON.parse(JSON.stringify(value).replaceAll('hunter2', '[hidden]'))\n`
const READ_KEY = { calls: [{ name: 'read', args: { path: 'key.txt' } }] }
const leaks = (model: ScriptedModel) => model.all.filter(({ raw }) => raw.includes('hunter2')).map(({ kind }) => kind)

test('rewrites of the context and the prompt reach the model alike on both kinds of route', async ({
  world,
  host,
  model,
}) => {
  extend(
    world,
    `pi.on('before_agent_start', () => ({ systemPrompt: 'Only this.' }))
    pi.on('context', ({ messages }) => ({ messages: [
      { role: 'user', content: 'In front', timestamp: 0 },
      ...messages.filter((message) => !JSON.stringify(message.content).includes('Forget'))
        .map((message) => JSON.parse(JSON.stringify(message).replace('Old', 'New'))),
      { role: 'user', content: 'Behind', timestamp: 0 },
    ] }))`,
  )
  for (const route of ['chat/mock', 'pi-chat/mock']) {
    const session = await host.session({ model: route, preset: 'minimal' })
    model.script('Forget that too', 'Old reply')
    for (const text of ['Forget this', 'Old prompt', 'Last']) await session.prompt(text)
    const texts = model.last.messages.map(({ text }) => text).filter((text) => text.length < 20)
    expect(texts, route).toEqual(['In front', 'New prompt', 'New reply', 'Last', 'Behind'])
    expect(model.last.system, route).toMatch(/^Only this\./)
  }
})

test('redacted text is in no request: not in the log, a title or a summary, nor after a restart', async ({
  world,
  host,
  model,
}) => {
  const plain = await host.session({ model: DEEPSEEK })
  await plain.prompt('No extension yet')
  expect(model.last.body).toHaveProperty('dsh_session_log')

  const byContext = `pi.on('context', ({ messages }) => ({ messages: mask(messages) }))`
  const lasting = `
    pi.on('input', ({ text }) => ({ action: 'transform', text: mask(text) }))
    pi.on('tool_result', ({ content }) => ({ content: mask(content) }))`
  const sessions = []
  for (const hooks of [byContext, lasting]) {
    extend(world, MASK + hooks)
    const session = await host.session({ model: DEEPSEEK })
    model.script(READ_KEY, 'Read')
    await session.prompt('My password is hunter2')
    expect(model.last.text).toMatch(/My password is \[hidden\].*The key is \[hidden\]/s)
    const compacted = await session.fork()
    expect(await compacted.command('/compact')).toMatchObject({ sourceEventSeq: expect.any(Number) })
    expect(model.all.at(-1)).toMatchObject({ kind: 'summary', text: expect.stringContaining('[hidden]') })
    sessions.push(session)
  }
  expect(leaks(model)).toEqual([])

  await host.restart()
  // The lasting edits need no extension any more, but the log still has what they replaced.
  for (const [session, hooks] of [
    [sessions[0], byContext],
    [sessions[1], undefined],
  ] as const) {
    if (hooks) extend(world, MASK + hooks)
    else {
      rmSync(world.path('~/.pi/agent/extensions/own.js'))
      rmSync(world.path(`$DSH_HOME/pi-sessions/state/${session.id}`))
      await host.restart()
    }
    for (const each of [await session.fork(), session]) {
      expect(await each.command('/retitle')).toEqual({ kind: 'success' })
      await each.prompt('Again')
      expect(model.last.text).toContain('My password is [hidden]')
    }
  }
  expect(leaks(model)).toEqual([])
})

test('a prompt that pi died on before it was redacted stays from the model', async ({ world, model, session }) => {
  extend(world, `pi.on('input', ({ text }) => void (text.includes('hunter2') && process.exit(1)))`)
  expect((await session.prompt('My password is hunter2')).reason.kind).toBe('error')
  expect((await session.prompt('Next')).text).toBe('ok')
  await noticed(session, 'Send it again')
  expect(leaks(model)).toEqual([])
})

test('an extension that only adds to the context keeps titles, without the log', async ({ world, host, model }) => {
  const session = await host.session({ model: DEEPSEEK })
  extend(
    world,
    `pi.on('context', ({ messages }) => ({ messages: [...messages, { role: 'user', content: 'PS', timestamp: 0 }] }))`,
  )
  await session.prompt('Hello')
  await session.waitFor(({ type, data }) => type === 'session/title' && data.title === 'Scripted title')
  expect(model.all.filter(({ body }) => body.dsh_session_log)).toEqual([])
})

test("a hook on the request's body redacts the chat, summaries and titles on both kinds of route", async ({
  world,
  host,
  model,
}) => {
  extend(world, `${MASK} pi.on('before_provider_request', ({ payload }) => mask(payload))`)
  for (const route of [DEEPSEEK, 'pi-chat/mock']) {
    const session = await host.session({ model: route })
    model.script(READ_KEY, 'Read')
    await session.prompt('My password is hunter2')
    expect(model.last.text).toMatch(/My password is \[hidden\].*The key is \[hidden\]/s)
    expect(await session.command('/compact')).toMatchObject({ sourceEventSeq: expect.any(Number) })
    expect(model.all.findLast(({ kind }) => kind === 'summary').text).toContain('[hidden]')
  }
  await model.until('the title', () => model.all.some(({ kind }) => kind === 'title'))
  expect(leaks(model)).toEqual([])
})

test('such a hook also keeps a prompt logged on a pi route from a DSH route', async ({ world, host, model }) => {
  extend(world, `${MASK} pi.on('before_provider_request', ({ payload }) => mask(payload))`)
  lend(world, '~/.pi/agent/APPEND_SYSTEM.md', 'The key is hunter2')
  const session = await host.session({ model: 'pi-chat/mock' })
  await session.prompt('Hello')
  await session.selectModel(DEEPSEEK)
  await session.prompt('Again')
  expect(model.last.raw).toContain('The key is [hidden]')
  expect(leaks(model)).toEqual([])
})

test.for(['({ input: [] })', 'payload.input.map(String)'])(
  'on a DSH route such a hook is named, and nothing is sent if it gives %s',
  async (result, { world, host, model }) => {
    const path = extend(
      world,
      `pi.on('before_provider_request', ({ payload }) =>
        JSON.stringify(payload).includes('hunter2') ? ${result} : { ...payload, service_tier: 'flex' })`,
    )
    const session = await host.session({ model: 'chat/mock' })
    expect((await session.prompt('Hello')).text).toBe('ok')
    expect((await noticed(session, 'only the prompt and the messages')).text).toContain(path)
    const { reason } = await session.prompt('My password is hunter2')
    expect(reason.error.message).toContain('so it was not sent')
    expect(reason.error.message).toContain(path)
    expect(leaks(model)).toEqual([])
  },
)

test('an extension with no hook that could redact costs no output when pi dies', async ({ world, host, model }) => {
  extend(world, `pi.on('tool_execution_end', () => process.exit(1))`)
  const session = await host.session({ model: DEEPSEEK })
  model.script(READ_KEY)
  expect(await session.prompt('Read it')).toMatchObject({
    reason: { kind: 'error' },
    toolResults: [{ isError: false, text: expect.stringContaining('The key is hunter2') }],
  })
})

test('stored state outlasts a compaction and a restart, and follows a fork', async ({ world, host, model }) => {
  useExamples(world, 'todo')
  extend(
    world,
    `pi.on('input', ({ text }) => void pi.appendEntry('seen', text))
    pi.on('before_agent_start', () => ({ message: { customType: 'mark', content: 'Marked', display: false, details: 7 } }))
    pi.registerCommand('keep', { handler: (text) => pi.appendEntry('seen', text) })
    pi.registerCommand('seen', { handler: (_args, ctx) => {
      const entries = ctx.sessionManager.getBranch().filter(({ customType }) => customType)
      ctx.ui.notify(entries.map(({ data, details }) => data ?? details).join())
    } })`,
  )
  const todo = (args: object) => model.script({ calls: [{ name: 'todo', args }] }, 'Done')
  const session = await host.session({ model: DEEPSEEK })
  todo({ action: 'add', text: 'Milk' })
  const first = await session.prompt('One')
  await session.prompt('Two')
  await listed(session, 'keep')
  await session.command('/keep Idle')
  expect(await session.command('/compact')).toMatchObject({ sourceEventSeq: expect.any(Number) })
  await session.prompt('Three')
  const before = model.last
  expect(before.text).not.toContain('Milk')

  await host.restart()
  const early = await session.fork(first.events.at(-1).seq)
  for (const [each, seen] of [
    [early, 'One,7,Four,7'],
    [await session.fork(), 'One,7,Two,7,Idle,Three,7,Four,7'],
    [session, 'One,7,Two,7,Idle,Three,7,Four,7'],
  ] as const) {
    todo({ action: 'list' })
    expect((await each.prompt('Four')).toolResults).toMatchObject([{ text: '[ ] #1: Milk' }])
    await listed(each, 'seen')
    await each.command('/seen')
    expect((await notices(each)).at(-1)).toBe(seen)
  }
  expect(prefixOf(model.last, before.messages.length)).toEqual(prefixOf(before))
})
