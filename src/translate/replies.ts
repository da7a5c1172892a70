/** The model's replies, between pi's form and DSH's. */
import type { LoggedReply } from '../dsh/log/attempt.ts'
import type { Block, Chunk, Message, ReplayState, ToolCallBlock, Usage } from '../dsh/types.ts'
import { DSH_API } from '../protocol/companion-api.ts'
import { withTotals } from '../protocol/content.ts'
import type { Delta } from '../protocol/host-api.ts'
import type { PiUsage, Reply, ToolCall } from '../protocol/messages.ts'
import { plain } from './content.ts'
import { providerToPi } from './routes.ts'
import { parseCall } from './tool-calls.ts'

const REPLAY_KIND = 'pi-agent'

export function usageToDsh({ input, output, cacheRead, cacheWrite }: PiUsage): Usage {
  const cached = {
    ...(cacheRead > 0 && { cacheReadTokens: cacheRead }),
    ...(cacheWrite > 0 && { cacheWriteTokens: cacheWrite }),
  }
  return { inputTokens: input, outputTokens: output, ...cached }
}

function usageToPi(usage: Usage | undefined): PiUsage {
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage ?? {}
  return withTotals({
    input: inputTokens,
    output: outputTokens,
    cacheRead: cacheReadTokens,
    cacheWrite: cacheWriteTokens,
  })
}

function blockToDsh(block: Reply['content'][number]): Block {
  if (block.type === 'text') return { type: 'text', text: block.text }
  if (block.type === 'thinking') return { type: 'reasoning', text: block.thinking }
  return { type: 'tool-call', id: block.id, name: block.name, arguments: JSON.stringify(block.arguments) }
}

function toolCallToPi(block: ToolCallBlock): ToolCall {
  const call = parseCall(block)
  const problem = !call && { argumentsError: 'The arguments are not a valid JSON object.' }
  return { type: 'toolCall', id: String(block.id), name: block.name, arguments: call?.arguments ?? {}, ...problem }
}

function blockToPi(block: Block): Reply['content'] {
  if (block.type === 'text') return [{ type: 'text', text: block.text }]
  if (block.type === 'reasoning') return [{ type: 'thinking', thinking: block.text }]
  return block.type === 'tool-call' ? [toolCallToPi(block)] : []
}

/** What a provider needs back besides the text: signatures, and which API made them. */
function replayOf({ api, responseModel, responseId, providerThinkingLevel, content }: Reply): ReplayState {
  const blocks = content.map((block) => ({ ...block, ...NOT_REPLAYED }))
  return plain({
    response: { kind: REPLAY_KIND, version: 1, api, responseModel, responseId, providerThinkingLevel },
    blocks,
  })
}
const NOT_REPLAYED = Object.fromEntries(
  ['type', 'text', 'thinking', 'id', 'name', 'arguments'].map((key) => [key, undefined]),
)

/** Tool calls keep pi's shape. */
export function replyToDsh(reply: Reply): LoggedReply {
  const content = reply.content.map(blockToDsh)
  const calls = content.some((block) => block.type === 'tool-call')
  const finish = { kind: reply.stopReason === 'length' ? 'max-tokens' : calls ? 'tool-calls' : 'stop' } as const
  const replay = reply.api !== DSH_API && { replayState: replayOf(reply) }
  return { content, usage: usageToDsh(reply.usage), finish, ...replay }
}

/** Takes a message whose tool calls have pi's shape. */
export function replyToPi(
  { content, source }: Pick<Message, 'content' | 'source'>,
  usage: Usage | undefined,
  timestamp: number,
): Reply {
  const replay = source.replayState?.response?.kind === REPLAY_KIND ? source.replayState : undefined
  const { kind: _kind, version: _version, ...response } = replay?.response ?? {}
  const blocks = content.flatMap((block, index) =>
    blockToPi(block).map((own) => ({ ...own, ...replay?.blocks?.[index] })),
  )
  return {
    role: 'assistant',
    content: blocks,
    api: DSH_API,
    provider: providerToPi(source.provider ?? ''),
    model: source.model ?? '',
    ...response,
    usage: usageToPi(usage),
    stopReason: blocks.some((block) => block.type === 'toolCall') ? 'toolUse' : 'stop',
    timestamp,
  }
}

/** Carries over from `original` what `edited` has left intact: an adapter's replay state, and raw argument text. */
export function keepOriginal<T extends { content: readonly Block[] }>(
  edited: T,
  original: Pick<LoggedReply, 'replayState'> & { content: readonly Block[] },
) {
  const aligned = edited.content.map(({ type }) => type).join() === original.content.map(({ type }) => type).join()
  const content = edited.content.map((block, index) => {
    const before = original.content[index]
    if (block.type !== 'tool-call' || before?.type !== 'tool-call') return block
    const untouched = JSON.stringify(toolCallToPi(before).arguments) === block.arguments
    return untouched ? { ...block, arguments: before.arguments } : block
  })
  return { content, replayState: aligned ? original.replayState : undefined }
}

export function deltaOf(chunk: Chunk): Delta | undefined {
  if (chunk.type === 'text-delta') return { kind: 'text', index: chunk.index, text: chunk.text }
  if (chunk.type === 'reasoning-delta') return { kind: 'reasoning', index: chunk.index, text: chunk.text }
  if (chunk.type !== 'tool-call-delta') return undefined
  return { kind: 'tool-call', index: chunk.index, text: chunk.argumentsDelta, id: String(chunk.id), name: chunk.name }
}

/** A reply that has just come from one of DSH's adapters. */
export function streamedToPi(
  { content, usage, finish }: LoggedReply,
  route: { provider: string; model: string },
): Reply {
  const reply = replyToPi({ content, source: { kind: 'model', ...route } }, usage, Date.now())
  return finish.kind === 'max-tokens' ? { ...reply, stopReason: 'length' } : reply
}
