import { describe, expect } from 'vitest'
import { test } from '../support/fixture.ts'
import { calling, imagePart, png } from '../support/samples.ts'

describe.for(['deepseek-official/deepseek-flash', 'pi-chat/mock'])('on %s', (route) => {
  test('streams reasoning and text before the reply ends, then titles the session', async ({ host, model }) => {
    const session = await host.session({ model: route })
    model.script({ reasoning: ['Let me ', 'think'], text: ['Hello ', 'there'], hold: true })
    await session.send('Hi')
    await session.streamed('Hello there')
    expect(session.frames.some(({ chunk }) => chunk?.type === 'reasoning-delta')).toBe(true)
    expect(await session.events('assistant/message')).toEqual([])
    model.release()

    const turn = await session.turn()
    expect(turn).toMatchObject({ reason: { kind: 'completed' }, text: 'Hello there', reasoning: 'Let me think' })
    expect(model.last.system).toContain('inside pi')
    await session.waitFor(({ type, data }) => type === 'session/title' && data.title === 'Scripted title')
    expect(model.all.find(({ kind }) => kind === 'title').provider).toBe(route.split('/')[0])
    const revisions = session.frames.map(({ revision }) => revision)
    expect(revisions).toEqual(revisions.map((_, index) => index + 1))
  })

  test("runs pi's four tools, in parallel where the model asks", async ({ world, host, model }) => {
    const session = await host.session({ model: route })
    const folder = route.split('/')[0]
    const path = `${folder}/note.txt`
    const meet = (own, other) =>
      `touch ${folder}/${own}; until [ -e ${folder}/${other} ]; do sleep 0.02; done; echo ${own}`
    model.script(
      calling('write', { path, content: 'milk\n' }),
      calling('edit', { path, edits: [{ oldText: 'milk', newText: 'bread' }] }),
      {
        calls: [
          { name: 'bash', args: { command: meet('one', 'two') } },
          { name: 'bash', args: { command: meet('two', 'one') } },
          { name: 'read', args: { path } },
        ],
      },
      'Done',
    )
    const turn = await session.prompt('Shop')
    expect(turn.toolResults.map(({ name, isError }) => [name, isError])).toEqual(
      ['write', 'edit', 'bash', 'bash', 'read'].map((name) => [name, false]),
    )
    expect(world.read(path)).toBe('bread\n')
    expect(model.last.toolResults.slice(2).map(({ text }) => text)).toEqual(['one\n', 'two\n', 'bread\n'])
    expect(turn.data('step/start')).toHaveLength(4)
  })

  test('carries images in prompts and results, and attached files', async ({ world, host, model }) => {
    const session = await host.session({ model: route })
    world.write('picture.png', png(24, 90))
    const request = { name: 'notes.txt', data: Buffer.from('attached words').toString('base64') }
    const { receiptId } = await host.call('fileUploads/upload', { agentId: session.id, request })
    model.script(calling('read', { path: 'picture.png' }), ({ text }) =>
      calling('read', { path: JSON.parse(/saved at (".*?")/.exec(text)[1]) }),
    )
    const turn = await session.prompt([{ type: 'text', text: 'Look' }, imagePart(), { type: 'file', receiptId }])
    expect(model.requests.map(({ images }) => images)).toEqual([1, 2, 2])
    expect(turn.toolResults[0].event.data.message.content.map(({ type }) => type)).toContain('image')
    expect(model.last.toolResults.at(-1).text).toBe('attached words')
    expect(turn.data('user/message').filter(({ source }) => source.kind === 'user')).toHaveLength(1)
  })

  test("reports usage, and pi's real prompt and tools", async ({ host, model }) => {
    const session = await host.session({ model: route })
    model.script({ text: 'Counted', usage: { input: 700, cached: 2000, output: 30 } })
    const turn = await session.prompt('Count')
    expect(turn.data('assistant/message')[0].usage).toMatchObject({
      inputTokens: 700,
      cacheReadTokens: 2000,
      outputTokens: 30,
    })
    expect(turn.data('system/message').map(({ message }) => message.content[0].text)).toEqual([model.last.system])
    expect(turn.data('request/header')[0].header.tools.map(({ name }) => name)).toEqual(model.last.tools)
    expect(turn.data('request/context')[0].contextWindow).toBe(route.startsWith('pi-') ? 128_000 : 1_000_000)
    const { contextPressure, contextBreakdown } = await session.projections()
    expect(contextPressure.pressureTokens).toBe(2700)
    expect(contextBreakdown.systemTokens).toBeCloseTo(model.last.system.length / 4, -2)
    expect(contextBreakdown.toolsTokens).toBeLessThan(2000)
  })

  test("ends the turn with the provider's message, retries visibly, and recovers", async ({ host, model }) => {
    const session = await host.session({ model: route })
    // pi retries any error whose text holds 500, so on a DSH route it must not see this one.
    const error = route.startsWith('pi-') ? 'Your key is wrong' : 'Your key 500 is wrong'
    model.script({ status: 401, error })
    const failed = await session.prompt('One')
    expect(failed.reason).toMatchObject({
      kind: 'error',
      error: { code: 'AUTH', message: expect.stringContaining(error) },
    })
    expect(model.requests).toHaveLength(1)

    model.script({ status: 503, error: 'Busy' }, 'Recovered')
    const retried = await session.prompt('Two')
    expect(retried).toMatchObject({ reason: { kind: 'completed' }, text: 'Recovered' })
    expect(retried.types.filter((type) => /^(step|assistant|llm)\//.test(type))).toEqual([
      'step/start',
      'assistant/attempt',
      'llm/retry',
      'llm/retry-started',
      'assistant/message',
      'step/end',
    ])

    model.respond({ status: 503, error: 'Down for good' })
    const before = model.requests.length
    expect((await session.prompt('Three')).reason.error.message).toContain('Down for good')
    expect(model.requests.length - before).toBe(3)
  })

  test('survives a model that breaks the protocol', async ({ world, host, model }) => {
    const session = await host.session({ model: route })
    world.write('a.txt', 'A')
    model.respond({ text: 'Half', cut: true })
    expect((await session.prompt('Cut')).reason.kind).toBe('error')
    model.respond({})
    expect((await session.prompt('Empty')).reason.kind).toBe('error')
    model.respond('ok')

    const read = { name: 'read', args: { path: 'a.txt' } }
    const odd = [
      { name: 'nonesuch' },
      { name: 'read', args: { file: 7 } },
      { name: 'read', rawArgs: '' },
      { name: 'constructor' },
      { ...read, id: 'twice' },
    ]
    model.script({ calls: odd }, { calls: [{ ...read, id: 'twice' }] })
    const turn = await session.prompt('Odd calls')
    expect(turn.reason.kind).toBe('completed')
    expect(turn.toolResults.map(({ isError }) => isError)).toEqual([true, true, true, true, false, false])

    for (const calls of [
      [{ name: 'write', rawArgs: '{"path":"never.txt","content":"cut' }],
      [{ name: 'read', rawArgs: '[1]' }],
      [{ name: '' }],
      [{ ...read, id: '' }],
      [read, read].map((each) => ({ ...each, id: 'same' })),
    ]) {
      model.script({ calls })
      const { reason, data } = await session.prompt('Malformed')
      expect(['completed', 'error']).toContain(reason.kind)
      expect(data('tool/result')).toHaveLength(data('tool/call').length)
    }

    model.script({
      text: 'Too long',
      calls: [{ name: 'write', args: { path: 'never.txt', content: '' } }],
      finish: 'length',
    })
    expect(await session.prompt('Long')).toMatchObject({ reason: { kind: 'max-tokens' }, text: 'Too long' })
    expect(world.exists('never.txt')).toBe(false)
    expect((await session.prompt('Again')).reason.kind).toBe('completed')
  })
})
