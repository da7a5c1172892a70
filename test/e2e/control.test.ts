import { describe, expect } from 'vitest'
import { testWith } from '../support/fixture.ts'
import { calling, occurrences } from '../support/samples.ts'
import { until } from '../support/wait.ts'

/** Acts on marker words, as a plugin written for the built-in loop would. */
const listener = `
import { randomUUID } from 'node:crypto'
const say = (text) => ({ id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'test' } })
export const inject = ['commands']
export function apply(ctx) {
  // What the Retry button of DSH 0.2.2 does.
  ctx.commands.register({ name: 'retry', description: 'Retry', handler: ({ agent }) => agent.runMaintenance(async () => {
    agent.followup({ id: randomUUID(), role: 'user', content: [], source: { kind: 'retry' } })
    return { kind: 'success' }
  }) })
  const nagging = new Set()
  ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    const text = JSON.stringify(messages)
    if (text.includes('REFUSE')) return { kind: 'reject' }
    if (text.includes('THROW')) throw new Error('The listener broke')
    if (text.includes('NAG')) nagging.add(agent)
    const decision = await next()
    return text.includes('ENRICH') ? { ...decision, messages: [...decision.messages, say('added by a plugin')] } : decision
  })
  ctx.on('agent/turn-stopping', ({ agent }) => {
    if (nagging.delete(agent)) agent.steer(say('one more thing'))
  })
  ctx.on('agent/request-error', ({ failure }, next) => (failure.message.includes('AGAIN') ? { kind: 'retry' } : next()))
}`

const test = testWith({ piProviders: true, plugins: [listener] })
const STOPPED = { kind: 'aborted', reason: { kind: 'user' } }

describe.for(['deepseek-official/deepseek-flash', 'pi-anthropic/mock'])('on %s', (route) => {
  test('an empty follow-up sends a failed request again as it was', async ({ host, model }) => {
    const session = await host.session({ model: route })
    model.script({ status: 401 }, 'Recovered')
    expect((await session.prompt('Go')).reason.kind).toBe('error')
    const failed = model.last
    await session.idle()
    await session.command('/retry')
    expect(await session.turn()).toMatchObject({ reason: { kind: 'completed' }, text: 'Recovered' })
    expect(model.last.messages).toEqual(failed.messages)
  })

  test('Stop keeps the partial text, and the process', async ({ world, host, model }) => {
    const session = await host.session({ model: route })
    model.script({ text: 'Half of it', hold: true })
    await session.send('Go')
    await session.streamed('Half of it')
    const running = host.pi(world.workspace).map(({ pid }) => pid)
    await session.stop()
    const turn = await session.turn()
    expect(turn).toMatchObject({ reason: STOPPED, text: 'Half of it' })
    expect(turn.data('assistant/message')[0].interrupted).toBe(true)
    await model.until('the request to be closed', () => model.last.closedEarly)

    await session.prompt('Go on')
    expect(occurrences(model.last.text, 'Half of it')).toBe(1)
    expect(running).toEqual(expect.arrayContaining(host.pi(world.workspace).map(({ pid }) => pid)))
  })

  test('a steer enters the next step once, and forces one after a final answer', async ({ host, model }) => {
    const session = await host.session({ model: route })
    model.script({ ...calling('bash', { command: 'true' }), hold: true }, { text: 'Final', hold: true }, 'After')
    await session.send('Go')
    await model.next()
    await session.steer('FIRST')
    await session.steer('SECOND')
    model.release()
    expect((await model.next()).text).toMatch(/FIRST\s+SECOND/)
    await session.steer('THIRD')
    model.release()
    const turn = await session.turn()
    expect(turn).toMatchObject({ reason: { kind: 'completed' }, text: 'After' })
    expect(turn.data('step/start')).toHaveLength(3)

    await session.steer('IDLE')
    expect((await session.turn()).number).toBe(2)
    for (const word of ['FIRST', 'SECOND', 'THIRD', 'IDLE']) expect(occurrences(model.last.text, word)).toBe(1)
  })

  test("dispatches the loop's events to other plugins", async ({ host, model }) => {
    const session = await host.session({ model: route })
    await session.prompt('ENRICH')
    expect(model.last.text).toContain('added by a plugin')
    expect((await session.prompt('REFUSE')).reason).toEqual({ kind: 'blocked' })

    const nagged = await session.prompt('NAG')
    expect(nagged.data('step/start')).toHaveLength(2)
    expect(model.last.text).toContain('one more thing')
    expect(model.last.text).not.toContain('REFUSE')

    model.script({ status: 400, error: 'Try AGAIN' }, 'Second time')
    expect(await session.prompt('Fail once')).toMatchObject({ reason: { kind: 'completed' }, text: 'Second time' })

    model.script({ ...calling('bash', { command: 'true' }), hold: true })
    await session.send('Go')
    await model.next()
    const sent = model.requests.length
    await session.steer('THROW')
    model.release()
    expect((await session.turn()).reason.error.message).toContain('The listener broke')
    expect(model.requests).toHaveLength(sent)
    await session.prompt('Go on')
    expect(model.last.text).not.toContain('THROW')
  })
})

test('Stop straight after sending ends the turn and loses nothing', async ({ session, model }) => {
  model.respond({ hold: true })
  let told = 0
  for (const text of ['COLD', 'WARM']) {
    await session.send(text)
    await session.stop()
    expect((await session.turn()).reason).toEqual(STOPPED)
    model.script('Fine')
    await session.prompt('Next')
    // Stopped before DSH's plugins had admitted it, a prompt stays in the chat but is kept from the model.
    const notices = await session.events('command/done')
    const refused = notices.splice(told).length
    told += refused
    expect(occurrences(model.last.text, text)).toBe(1 - refused)
    expect(occurrences(JSON.stringify(await session.events('user/message')), text)).toBe(1)
  }
})

test('Stop in a tool kills the command; a steer that is then removed is never sent', async ({
  host,
  session,
  model,
}) => {
  const sleeping = () => host.processes().some(({ command }) => command === 'sleep 4711')
  for (const [steer, kept] of [
    ['ALPHA', 0],
    ['GAMMA', 1],
  ]) {
    model.script(calling('bash', { command: 'sleep 4711; true' }))
    await session.send('Go')
    await until('the command to start', sleeping)
    await session.steer(steer)
    await session.stop()
    const turn = await session.turn()
    expect(turn.reason).toEqual(STOPPED)
    expect(turn.toolResults).toMatchObject([{ isError: true, event: { data: { error: { code: 'ABORTED' } } } }])
    await until('the command to die', () => !sleeping())

    const [parked] = (await session.projections()).inbox['next-step']
    if (!kept) await session.updateQueue(parked.id, { kind: 'remove' })
    await session.prompt('BETA')
    expect(occurrences(model.last.text, steer)).toBe(kept)
  }
  expect(model.all.filter(({ text }) => text.includes('ALPHA'))).toEqual([])
})

test('queued prompts run as turns in order, editable until claimed, and stay parked after Stop', async ({
  session,
  model,
}) => {
  model.script({ text: 'First', hold: true })
  await session.send('One')
  await model.next()
  for (const text of ['Two', 'Dropped', 'Typo']) await session.send(text)
  const [, dropped, typo] = (await session.projections()).inbox['next-turn']
  await session.updateQueue(dropped.id, { kind: 'remove' })
  await session.updateQueue(typo.id, { kind: 'edit', content: 'Three' })
  model.release()
  const typed = (turn) =>
    turn.data('user/message').flatMap(({ source, content }) => (source.kind === 'user' ? content[0].text : []))
  for (const text of ['One', 'Two', 'Three']) expect(typed(await session.turn())).toEqual([text])

  model.script({ text: 'Held', hold: true })
  await session.send('Four')
  await model.next()
  await session.send('Parked')
  await session.stop()
  await session.turn()
  await session.idle()
  expect((await session.projections()).inbox['next-turn']).toHaveLength(1)
  await session.send('Five')
  for (const text of ['Parked', 'Five']) expect(typed(await session.turn())).toEqual([text])
})
