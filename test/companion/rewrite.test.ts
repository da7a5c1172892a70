import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { diffContext } from '../../src/companion/rewrite.ts'
import type { Message } from '../../src/dsh/types.ts'
import type { PiMessage } from '../../src/protocol/messages.ts'
import type { Media } from '../../src/translate/content.ts'
import { messageToDsh } from '../../src/translate/messages.ts'
import { applyRewrite } from '../../src/translate/rewrite.ts'

/** No message here has an image. */
const media = {} as Media
const PROMPT = { id: 'prompt', role: 'system', content: [], source: { kind: 'system-prompt' } } as Message

const textBlocks = (text: string) => [{ type: 'text' as const, text }]
const user = (text: string, timestamp = 0): PiMessage => ({ role: 'user', content: textBlocks(text), timestamp })
const reply = (text: string, timestamp = 0, calls: string[] = []): PiMessage => ({
  role: 'assistant',
  content: [
    ...textBlocks(text),
    ...calls.map((id) => ({ type: 'toolCall' as const, id, name: 'ls', arguments: { text } })),
  ],
  api: 'dsh',
  provider: 'dsh-chat',
  model: 'mock',
  usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  stopReason: 'stop',
  timestamp,
})
const result = (text: string, timestamp: number, toolCallId: string, isError: boolean): PiMessage => ({
  role: 'toolResult',
  toolCallId,
  toolName: 'ls',
  content: textBlocks(text),
  isError,
  timestamp,
})

const withIds = (stored: PiMessage[]) => stored.map((message, index) => ({ id: `${index + 1}`, message }))
const inDsh = (messages: PiMessage[]) =>
  Promise.all(messages.map(async (each, index) => ({ id: `m${index}`, ...(await messageToDsh(each, media)) })))
const visible = ({ role, content, toolCallId, isError }: Message) => ({ role, content, toolCallId, isError })

/** What the host sends when its log is `logged` and pi's hooks turn `stored` into `final`. */
async function sent(logged: Message[], stored: PiMessage[], final: PiMessage[]) {
  const context = [PROMPT, ...logged].map((message, seq) => ({ seq, message }))
  const rewrite = diffContext(withIds(stored), final)
  return rewrite ? applyRewrite(context, rewrite, Number, media) : context.map(({ message }) => message)
}

// Few values, so that messages often share a timestamp or a text.
const text = fc.constantFrom('a', 'b', 'c')
const time = fc.nat(2)
const callId = fc.constantFrom('x', 'y')
const message = fc.oneof(
  fc.tuple(text, time).map((args) => user(...args)),
  fc.tuple(text, time, fc.uniqueArray(callId)).map((args) => reply(...args)),
  fc.tuple(text, time, callId, fc.boolean()).map((args) => result(...args)),
)
const messages = fc.array(message, { maxLength: 8 })

test("applying the diff to the log gives the hooks' context, whatever they kept, moved or made up", async () => {
  const property = fc.asyncProperty(messages, fc.array(fc.oneof(fc.nat(7), message)), async (stored, picks) => {
    const final = picks.flatMap((pick) => (typeof pick === 'number' ? (stored[pick] ?? []) : pick))
    const actual = await sent(await inDsh(stored), stored, final)
    expect(actual.map(visible)).toEqual([PROMPT, ...(await inDsh(final))].map(visible))
  })
  await fc.assert(property, { seed: 1, numRuns: 500 })
})

test('a context that the hooks only copied has no diff', () => {
  const property = fc.property(
    messages,
    (stored) => diffContext(withIds(stored), structuredClone(stored)) === undefined,
  )
  fc.assert(property, { seed: 1 })
})

test('only what changed is in the diff', () => {
  const stored = [user('keep', 1), reply('drop', 2), user('secret', 3), reply('keep', 4)]
  const final = [user('first', 9), user('keep', 1), user('hidden', 3), reply('keep', 4), user('last', 9)]
  expect(diffContext(withIds(stored), final)).toEqual({
    drop: ['2'],
    replace: [{ id: '3', message: user('hidden', 3) }],
    insert: [
      { after: null, message: user('first', 9) },
      { after: '4', message: user('last', 9) },
    ],
  })
})

test("an edited reply keeps the adapter's replay state only while its blocks still line up", async () => {
  const stored = [reply('old', 1, ['x'])]
  const replayState = { blocks: [{}, { signature: 's' }] }
  const logged = (await inDsh(stored)).map((each) => ({ ...each, source: { ...each.source, replayState } }))
  const stateAfter = async (edited: PiMessage) => (await sent(logged, stored, [edited]))[1]?.source.replayState
  expect(await stateAfter(reply('new', 1, ['x']))).toEqual(replayState)
  expect(await stateAfter(reply('new', 1))).toBeUndefined()
})
