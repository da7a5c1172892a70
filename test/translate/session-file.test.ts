import { buildSessionContext, convertToLlm } from '@earendil-works/pi-coding-agent'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { foldSystemMessages } from '../../src/companion/system.ts'
import { messageToDsh } from '../../src/translate/messages.ts'
import { replyToDsh } from '../../src/translate/replies.ts'
import { buildSessionFile } from '../../src/translate/session-file.ts'
import { callToDsh, convertBlock } from '../../src/translate/tool-calls.ts'

const media = {
  store: async ({ data, mimeType }) => ({ type: 'image', attachment: { attachmentId: data, mediaType: mimeType } }),
  load: async ({ attachment }) => ({ type: 'image', data: attachment.attachmentId, mimeType: attachment.mediaType }),
}

const words = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constant('\u2028\n\u2029'))
const exactly = (fields, optional = {}) => fc.record({ ...fields, ...optional }, { requiredKeys: Object.keys(fields) })
const text = exactly({ type: fc.constant('text'), text: words })
const content = fc.array(
  fc.oneof(text, exactly({ type: fc.constant('image'), data: fc.base64String(), mimeType: fc.constant('image/png') })),
)
const args = fc.dictionary(
  fc.constantFrom('path', 'command', 'description', 'file_path', 'offset'),
  fc.oneof(words, fc.constant(null), fc.nat()),
)
const block = fc.oneof(
  exactly({ type: fc.constant('text'), text: words }, { textSignature: words }),
  exactly({ type: fc.constant('thinking'), thinking: words }, { thinkingSignature: words, redacted: fc.boolean() }),
  exactly(
    { type: fc.constant('toolCall'), id: fc.uuid(), name: fc.constantFrom('read', 'bash', 'other'), arguments: args },
    { thoughtSignature: words },
  ),
)
const step = fc.record({
  input: fc.option(content),
  loads: fc.boolean(),
  reply: fc.array(block, { minLength: 1 }),
  result: content,
  state: fc.boolean(),
})

const tool = (name) => ({ name, description: name, parameters: { type: 'object' } })
const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 }

/** Plays the steps into pi's live context and into a log, side by side. */
async function play(steps) {
  const tools = [tool('read')]
  const live = [{ role: 'system', content: 'Prompt', toolsAdded: [...tools], timestamp: 0 }]
  const nodes = []
  const state = []
  const log = (message) => nodes.push({ event: { seq: nodes.length, time: 1, data: {} }, message })
  const add = async (message) => {
    live.push(message)
    log(await messageToDsh(message, media))
  }
  for (const { input, loads, reply, result, state: stores } of steps) {
    // pi declares a tool ahead of the step's input, and the log after it.
    const loaded = loads && tool(`tool${tools.length}`)
    if (loaded) live.push({ role: 'system', content: '', toolsAdded: [loaded], timestamp: 0 })
    if (input) await add({ role: 'user', content: input })
    if (loaded) log({ role: 'developer', content: [{ type: 'tool-addition', toolName: loaded.name }], source: {} })
    if (loaded) tools.push(loaded)

    const message = {
      role: 'assistant',
      content: reply,
      api: 'some-api',
      provider: 'p',
      model: 'm',
      usage,
      stopReason: 'stop',
    }
    const logged = replyToDsh(message)
    live.push(message)
    log({
      role: 'assistant',
      content: logged.content.map((each) => (each.type === 'tool-call' ? convertBlock(each, callToDsh) : each)),
      source: { kind: 'model', provider: 'pi-p', model: 'm', replayState: logged.replayState },
    })
    for (const { id, name } of reply.filter(({ type }) => type === 'toolCall')) {
      await add({ role: 'toolResult', toolCallId: id, toolName: name, content: result, isError: loads })
    }
    if (stores) state.push({ seq: nodes.length, customType: 'counter', data: state.length })
  }
  return { live, history: { id: 's', cwd: '/', nodes: JSON.parse(JSON.stringify(nodes)), shadowed: [], state, tools } }
}

function asSent(messages) {
  const sent = foldSystemMessages(messages, '').messages.map(({ timestamp, usage, stopReason, ...rest }) => rest)
  const argumentOrder = sent.flatMap(({ content }) => [content].flat().map((each) => JSON.stringify(each.arguments)))
  return JSON.parse(JSON.stringify({ sent: sent.with(0, { ...sent[0], content: '' }), argumentOrder }))
}

test('pi reads from the rebuilt file the context that it had, and its stored state', async () => {
  const check = fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
    const { live, history } = await play(steps)
    const entries = (await buildSessionFile(history, media)).slice(1).map((line) => JSON.parse(line))
    expect(asSent(convertToLlm(buildSessionContext(entries).messages))).toEqual(asSent(live))
    expect(entries.filter(({ type }) => type === 'custom').map(({ data }) => data)).toEqual(
      history.state.map(({ data }) => data),
    )
  })
  await fc.assert(check, { seed: 5, numRuns: 200 })
})

test('a reply with no usage and broken arguments still gives a message that pi can use', async () => {
  const blocks = [{ type: 'tool-call', id: 'a', name: 'read', arguments: '{"pa' }, { type: 'unheard-of' }]
  const nodes = [
    {
      event: { seq: 0, time: 1, data: {} },
      message: { role: 'assistant', content: blocks, source: { kind: 'model' } },
    },
  ]
  const [, line] = await buildSessionFile({ id: 's', cwd: '/', nodes, shadowed: [], state: [] }, media)
  expect(JSON.parse(line).message).toMatchObject({
    content: [{ name: 'read', arguments: {} }],
    usage: { totalTokens: 0 },
  })
})
