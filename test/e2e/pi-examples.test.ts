// The example extensions in pi's package, unchanged. `todo` is in the tests of stored state and of /pi export.
import { expect } from 'vitest'
import { pickFirstOptions } from '../support/dialogs.ts'
import { answer, lend, noticed, notices, useExamples, warmUp } from '../support/extensions.ts'
import { testWith } from '../support/fixture.ts'

const test = testWith({
  defaultModel: 'chat/mock',
  files: { '~/.pi/agent/settings.json': { compaction: { keepRecentTokens: 1 } } },
})

test('gates and tools: permission-gate, protected-paths and hello', async ({ world, model, session }) => {
  useExamples(world, 'permission-gate', 'protected-paths', 'hello')
  world.write('keep/a', '')
  world.write('drop/a', '')
  session.onQuestion = (request) =>
    request.questions[0].detail?.includes('rm -rf keep') ? answer(request, 'No') : pickFirstOptions(request)
  const calls = [
    { name: 'bash', args: { command: 'rm -rf keep' } },
    { name: 'bash', args: { command: 'rm -rf drop' } },
    { name: 'write', args: { path: '.env', content: 'A=1' } },
    { name: 'hello', args: { name: 'Ada' } },
  ]
  model.script({ calls }, 'Done')
  expect((await session.prompt('Tidy up')).toolResults).toMatchObject([
    { isError: true, text: 'Blocked by user' },
    { isError: false },
    { isError: true, text: 'Path ".env" is protected' },
    { isError: false, text: 'Hello, Ada!' },
  ])
  expect(['keep', 'drop', '.env'].filter((name) => world.exists(name))).toEqual(['keep'])
  expect(await notices(session)).toEqual(['Blocked write to protected path: .env'])
})

test('commands and input: pirate, input-transform, timed-confirm and send-user-message', async ({
  world,
  model,
  session,
}) => {
  useExamples(world, 'pirate', 'input-transform', 'timed-confirm', 'send-user-message')
  await warmUp(session, 'pirate')
  await session.command('/pirate')
  await session.prompt('?quick Why?')
  expect(model.last.system).toContain('PIRATE MODE')
  expect(model.last.messages.at(-1)?.text).toBe('Respond briefly in 1-2 sentences: Why?')

  expect((await session.prompt('ping')).reason).toEqual({ kind: 'completed' })
  await noticed(session, 'pong')
  expect(model.requests.length).toBe(2)

  await session.command('/timed-select')
  await noticed(session, 'Selected: Option A')

  model.script({ text: 'Ahoy', hold: true }, 'Aye')
  await session.command('/ask Who goes there?')
  await model.next()
  await session.command('/followup And then?')
  model.release()
  expect(await session.turn()).toMatchObject({ reason: { kind: 'completed' }, text: 'Aye' })
  expect(model.last.messages.slice(-3).map(({ text }) => text)).toEqual(['Who goes there?', 'Ahoy', 'And then?'])
})

test('reload-runtime', async ({ world, model, session }) => {
  useExamples(world, 'reload-runtime')
  await warmUp(session, 'reload-runtime')
  useExamples(world, 'hello')
  await session.command('/reload-runtime')
  await session.prompt('Again')
  expect(model.requests.map(({ tools }) => tools.includes('hello'))).toEqual([false, true])
})

test('compaction: custom-compaction and trigger-compact', async ({ world, model, session }) => {
  useExamples(world, 'custom-compaction', 'trigger-compact')
  // The example names its summariser.
  const models = JSON.parse(world.read('~/.pi/agent/models.json'))
  const baseUrl = `${model.origin}/pi-google/v1`
  models.providers.google = {
    baseUrl,
    apiKey: 'sk-scripted',
    api: 'openai-completions',
    models: [{ id: 'gemini-2.5-flash' }],
  }
  lend(world, '~/.pi/agent/models.json', models)
  model.respond(({ provider }) => (provider === 'pi-google' ? 'A summary by Gemini' : 'ok'))

  await warmUp(session, 'trigger-compact')
  await session.command('/trigger-compact')
  const turn = await session.turn()
  expect(turn.reason).toEqual({ kind: 'completed' })
  expect(turn.data('compaction/summary')).toMatchObject([{ summary: [{ text: 'A summary by Gemini' }] }])
  await noticed(session, 'Compaction completed')
  await session.prompt('Next')
  expect(model.last.text).toContain('A summary by Gemini')
  expect(model.last.text).not.toContain('Hello')

  // It also compacts by itself, as a turn takes the context past 100,000 tokens.
  model.script({ text: 'Large', usage: { input: 101_000 } })
  await session.prompt('Grow')
  await session.until('a second compaction', () => session.log.filter(({ type }) => type === 'compaction/end')[1])
  await session.idle()
  await session.prompt('Last')
  expect(model.last.text).not.toContain('Grow')
  expect(model.last.text).toContain('Current working directory')
})
