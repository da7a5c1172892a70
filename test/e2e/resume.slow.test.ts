import { expect } from 'vitest'
import { test } from '../support/fixture.ts'
import { cacheKey, calling, imagePart, occurrences, png } from '../support/samples.ts'
import { until } from '../support/wait.ts'

const ODD = 'line\u2028paragraph\u2029 你好 🧑‍🚀'
const ROUTES = [
  'deepseek-official/deepseek-flash',
  ...['chat', 'anthropic', 'responses'].flatMap((api) => [`${api}/mock`, `pi-${api}/mock`]),
]

function expectPrefix(before, after, what) {
  const prefix = cacheKey(before)
  expect(cacheKey(after).slice(0, prefix.length), what).toEqual(prefix)
}

test('after a restart, a crash or a fork, the next request starts with the same bytes', async ({
  world,
  host,
  model,
}) => {
  world.write('odd.txt', ODD)
  world.write('picture.png', png())
  const last = new Map()
  const sessions = new Map()
  for (const route of ROUTES) {
    const session = await host.session({ model: route })
    sessions.set(route, session)
    const reads = [{ path: 'odd.txt', offset: null, limit: null }, { path: 'picture.png' }].map((args) => ({
      name: 'read',
      args,
    }))
    model.script(
      {
        reasoning: 'First I look',
        text: ODD,
        calls: [...reads, { name: 'bash', args: { command: 'echo no; exit 3' } }],
      },
      { reasoning: 'Then I load', ...calling('tool_search', { query: 'todo_write', limit: 1 }) },
      { reasoning: 'Then I answer', text: 'Seen' },
      { text: 'Stopped here', hold: true },
      'Fine',
      'Still fine',
    )
    await session.prompt([{ type: 'text', text: ODD }, imagePart()])
    await session.send('Stop this')
    await session.streamed('Stopped here')
    await session.stop()
    await session.turn()
    await session.prompt('Go on')
    await session.prompt('And on')
    expect(occurrences(model.last.text, ODD), route).toBe(3)
    expect(model.last.tools, route).toContain('todo_write')
    expect(model.last.messages.find(({ role }) => role === 'assistant').reasoning, route).toBe('First I look')
    last.set(route, model.last)
  }
  for (const route of ['anthropic/mock', 'pi-anthropic/mock']) expect(last.get(route).raw).toMatch(/"signature":"[^"]/)
  for (const route of ['responses/mock', 'pi-responses/mock'])
    expect(last.get(route).raw).toMatch(/"encrypted_content":"[^"]/)

  const continueAll = async (what) => {
    for (const [route, session] of sessions) {
      expect((await session.prompt(what)).reason).toEqual({ kind: 'completed' })
      expectPrefix(last.get(route), model.last, `${route} after ${what}`)
      last.set(route, model.last)
    }
  }
  await host.restart()
  await continueAll('a restart')
  await host.kill()
  await host.start()
  await continueAll('a crash')
  for (const [route, session] of sessions) {
    await (await session.fork()).prompt('In the fork')
    // A fork is another session, and so has a cache key of its own.
    const { prompt_cache_key } = last.get(route).body
    expectPrefix(last.get(route), { body: { ...model.last.body, prompt_cache_key } }, `${route} in a fork`)
  }
})

test('a DSH killed at any point of a turn loses nothing that it acknowledged, and takes pi with it', async ({
  startWorld,
}) => {
  const slowStep = `export const apply = (ctx) => ctx.on('agent/pre-step', async ({ messages }, next) => {
    if (!JSON.stringify(messages).includes('PREPARING') || process.env.QUICK) return next()
    console.log('preparing')
    return new Promise(() => {})
  })`
  const world = await startWorld({ plugins: [slowStep] })
  const { host, model } = world
  const [preparing, streaming, inTool] = [await host.session(), await host.session(), await host.session()]
  model.script({ text: 'Half', hold: true }, calling('bash', { command: 'echo ran >> count.txt; sleep 600' }))
  await streaming.send('STREAMING')
  await streaming.streamed('Half')
  await inTool.send('IN A TOOL')
  await until('the command to start', () => world.exists('count.txt'))
  await streaming.steer('STEERED')
  await inTool.send('QUEUED')
  await preparing.send('PREPARING')
  await host.until('the step to be held', () => host.output.includes('preparing'))
  // DSH acknowledges a message without waiting for the write that the plugin has begun.
  await until('the writes', () =>
    ['STEERED', 'QUEUED', 'PREPARING'].every((text) => JSON.stringify(world.logs()).includes(text)),
  )

  const { dsh } = host.client
  await host.kill()
  expect(await dsh.survivors()).toEqual([])
  await host.start({ env: { QUICK: '1' } })
  for (const [session, ...texts] of [
    [preparing, 'PREPARING'],
    [streaming, 'STREAMING', 'STEERED'],
    [inTool, 'IN A TOOL', 'QUEUED'],
  ]) {
    await session.send('Continue')
    await session.idle()
    await session.turn(2)
    for (const text of texts) expect(occurrences(model.last.text, text), text).toBe(1)
  }
  expect(model.last.toolResults[0].text).toContain('outcome is unknown')
  expect(world.read('count.txt')).toBe('ran\n')
})

test('sessions pass between pi and the built-in loop in both directions', async ({ startWorld }) => {
  const world = await startWorld({ plugin: false, piProviders: true, files: { 'a.txt': 'apples' } })
  const { host, model } = world
  const takenOver = await host.session()
  model.script(calling('read', { file_path: 'a.txt' }), { text: 'Old answer', hold: true })
  await takenOver.send([{ type: 'text', text: 'Old prompt' }, imagePart()])
  await takenOver.streamed('Old answer')
  await takenOver.stop()
  await takenOver.turn()
  const stock = model.last

  await host.restart({ plugin: true })
  await takenOver.prompt('Now on pi')
  expect(model.last.system).toContain('inside pi')
  expect(model.last.text).not.toContain(stock.system.slice(0, 200))
  expect(model.last.text).toMatch(/Old prompt.*apples.*Old answer.*Now on pi/s)
  expect(model.last.images).toBe(1)
  expect(model.last.tools.length).toBeLessThan(10)

  const onPiRoute = await host.session({ model: 'pi-anthropic/mock' })
  model.script({ reasoning: 'Hm', ...calling('read', { path: 'a.txt' }) }, 'From pi')
  await onPiRoute.prompt('Born on pi')

  await host.restart({ plugin: false })
  expect((await (await host.session()).prompt('New')).reason).toEqual({ kind: 'completed' })
  await onPiRoute.selectModel('deepseek-official/deepseek-flash')
  for (const session of [takenOver, onPiRoute]) {
    expect((await session.prompt('Back')).reason).toEqual({ kind: 'completed' })
    expect(model.last.text).toContain('apples')
    expect(model.last.body.tools.length).toBeGreaterThanOrEqual(stock.tools.length)
  }
})

test('the plugin can be switched off and on in a running host, also during a turn', async ({ startWorld }) => {
  const { host, model } = await startWorld()
  const onPi = () => model.last.text.includes('inside pi') && model.last.tools.includes('tool_search')
  const ids = []
  for (let round = 0; round < 3; round++) {
    const session = await host.session()
    ids.push(session.id)
    model.script({ text: 'Half', hold: round === 1 })
    await session.send('On')
    await (round === 1 ? session.streamed('Half') : session.turn())
    expect(onPi()).toBe(true)

    await host.call('pluginManager/setBundleEnabled', { name: 'dsh-inline-pi-agent', enabled: false })
    await until('every pi to exit', () => host.pi().length === 0)
    const ends = await session.events('turn/end')
    expect(ends[0].data.reason).toEqual(
      round === 1 ? { kind: 'aborted', reason: { kind: 'disposed' } } : { kind: 'completed' },
    )
    await session.send('Off')
    await until('the built-in loop to answer', async () => (await session.events('turn/end')).length === 2)
    expect(onPi()).toBe(false)

    await host.call('pluginManager/setBundleEnabled', { name: 'dsh-inline-pi-agent', enabled: true })
    expect((await host.list()).map(({ sessionId }) => sessionId)).toEqual(expect.arrayContaining(ids))
  }
})
