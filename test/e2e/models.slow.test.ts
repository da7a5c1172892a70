import { readdirSync, rmSync, statSync } from 'node:fs'
import { expect } from 'vitest'
import { Acp } from '../support/acp.ts'
import { test } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import { calling } from '../support/samples.ts'
import { Sdk } from '../support/sdk.ts'
import { until } from '../support/wait.ts'

const groupsOf = async (host) => (await host.call('session/modelCatalog')).groups
const piListed = (host) =>
  until("pi's models", async () => (await groupsOf(host)).some(({ id }) => id.startsWith('pi-')))

test("lists pi's models, and answers with the one selected, also in the middle of a turn", async ({
  world,
  host,
  session,
  model,
}) => {
  const settings = world.read('~/.pi/agent/settings.json')
  await piListed(host)
  const { models } = (await groupsOf(host)).find(({ id }) => id === 'pi-responses')
  expect(models.map(({ id, reasoning }) => [id, reasoning?.efforts.map((effort) => effort.id)])).toEqual([
    ['mock', ['off', 'minimal', 'low', 'medium', 'high']],
    ['plain', undefined],
  ])

  await session.selectModel('pi-responses/mock', 'low')
  model.script({ ...calling('bash', { command: 'true' }), hold: true }, calling('bash', { command: 'true' }))
  await session.send('Go')
  expect((await model.next()).body.reasoning.effort).toBe('low')
  await session.selectModel('chat/mock', 'high')
  model.release()
  const turn = await session.turn()
  expect(model.last).toMatchObject({ provider: 'chat', body: { reasoning_effort: 'high' } })
  expect(model.last.system).toContain('dsh-chat')
  expect(turn.data('assistant/message').map(({ message }) => message.source.provider)).toEqual([
    'pi-responses',
    'chat',
    'chat',
  ])

  await session.selectModel('pi-chat/plain')
  await session.prompt('Plain')
  expect(model.last).toMatchObject({ provider: 'pi-chat', model: 'plain' })
  await expect(session.send([{ type: 'image', mediaType: 'image/png', data: 'AA==' }])).rejects.toThrow(/image/)
  expect(world.read('~/.pi/agent/settings.json')).toBe(settings)
})

test('with only a pi login, new sessions start on the configured model', async ({ createWorld }) => {
  const world = await createWorld({
    piProviders: true,
    env: { DEEPSEEK_API_KEY: undefined },
    config: { model: 'chat/plain', catalog: false },
  })
  const { host, model } = world
  expect(await headless(world, 'Hi')).toMatchObject({ code: 0, stdout: 'ok\n' })
  expect(model.last.provider).toBe('pi-chat')

  await host.start()
  expect((await (await host.session()).prompt('Hi')).reason).toEqual({ kind: 'completed' })
  expect(model.last).toMatchObject({ provider: 'pi-chat', model: 'plain' })
  const listed = (await groupsOf(host)).filter(({ id }) => id.startsWith('pi-'))
  expect(listed).toMatchObject([{ id: 'pi-chat', models: [{ id: 'plain' }] }])

  const acp = await Acp.start(world)
  const id = await acp.session()
  for (const text of ['One', 'Two']) await acp.prompt(id, text)
  await acp.selectModel(id, 'responses/mock')
  await acp.prompt(id, 'Three')
  expect(model.requests.slice(-3).map(({ provider }) => provider)).toEqual(['pi-chat', 'pi-chat', 'responses'])
})

test("ACP and SDK clients can name one of pi's models from the very first boot", async ({ createWorld }) => {
  const world = await createWorld({ piProviders: true, defaultModel: 'pi-chat/plain' })
  const acp = await Acp.start(world)
  expect(await acp.prompt(await acp.session(), 'Over ACP')).toMatchObject({ stopReason: 'end_turn', text: 'ok' })
  await acp.close()
  rmSync(world.path('$DSH_HOME/pi-sessions/settings'), { recursive: true })
  expect((await (await Sdk.start(world)).prompt('one', 'Over the SDK')).text).toBe('ok')
  expect(world.model.requests.map(({ provider }) => provider)).toEqual(['pi-chat', 'pi-chat'])
})

test('maps a DSH route to a pi route, works without headers, and keeps its files private', async ({ startWorld }) => {
  const config = {
    models: { 'deepseek-official/deepseek-flash': 'anthropic/mock', 'responses/mock': 'nowhere/gone' },
    requestHeader: false,
    piSessionDir: '~/my pi files',
    debug: true,
  }
  const world = await startWorld({ piProviders: true, config, defaultModel: 'deepseek-official/deepseek-flash' })
  const { host, model } = world
  const [mapped, direct] = [await host.session(), await host.session({ model: 'chat/mock' })]
  for (const session of [mapped, direct]) {
    model.script({ status: 503, error: 'Busy' }, calling('todo_write'), 'Done')
    const turn = await session.prompt('A secret plan')
    expect(turn.text).toBe('Done')
    expect(turn.types.filter((type) => /^(request|llm)\//.test(type))).toEqual([])
    expect(turn.data('command/done')[0].text).toMatch(/Retrying.*Busy/)
  }
  expect(new Set(model.all.map(({ provider }) => provider))).toEqual(new Set(['pi-anthropic', 'chat']))
  expect(host.output).toMatch(/pi-agent: pi \d+ < request/)
  expect(host.output).not.toMatch(/sk-scripted|secret plan/)
  const live = world.path('~/my pi files/live')
  for (const path of [live, `${live}/${readdirSync(live)[0]}`]) expect(statSync(path).mode & 0o077).toBe(0)

  const missing = await (await host.session({ model: 'responses/mock' })).prompt('Hi')
  expect(missing.reason.error.message).toContain('pi has no model nowhere/gone')

  await host.stop()
  expect(readdirSync(live)).toEqual([])
  await host.start()
  expect((await direct.prompt('More')).reason).toEqual({ kind: 'completed' })
  expect(model.last.text).toContain('A secret plan')
  expect(model.last.tools).toContain('todo_write')
})

test('names a wrong setting on the console and at the prompt', async ({ startWorld }) => {
  const { host, model } = await startWorld({ config: { catalogue: true, debug: 'yes' } })
  const { reason } = await (await host.session()).prompt('Hi')
  for (const text of [host.output, reason.error.message]) {
    expect(text).toContain('unknown key catalogue')
    expect(text).toContain('debug: expected true or false, got "yes"')
  }
  expect(model.requests).toEqual([])
})
