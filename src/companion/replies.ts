/** Building the streams and replies that pi's loop consumes. */
import { randomUUID } from 'node:crypto'
import {
  type Api,
  type AssistantMessage,
  type AssistantMessageEvent,
  type AssistantMessageEventStream,
  createAssistantMessageEventStream,
  type Model,
  type Tool,
} from '@earendil-works/pi-ai'
import { withTotals } from '../protocol/content.ts'
import { messageOf } from '../protocol/errors.ts'
import type { Delta } from '../protocol/host-api.ts'
import type { ToolSchema } from '../protocol/messages.ts'
import { hasFailed } from './session.ts'

export function schemaOf({ name, description, parameters }: Tool): ToolSchema {
  return { name, description: description ?? '', parameters: parameters as ToolSchema['parameters'] }
}

/** A stream that ends with the reply of `produce`, or with its failure. pi expects a stream never to throw. */
export function replyStream(
  model: Model<Api>,
  signal: AbortSignal | undefined,
  produce: (emit: (event: AssistantMessageEvent) => void) => Promise<AssistantMessage>,
): AssistantMessageEventStream {
  const stream = createAssistantMessageEventStream()
  const failed = (error: unknown): AssistantMessage => ({
    role: 'assistant',
    content: [],
    api: model.api,
    provider: model.provider,
    model: model.id,
    usage: withTotals(),
    stopReason: signal?.aborted ? 'aborted' : 'error',
    errorMessage: messageOf(error),
    timestamp: Date.now(),
  })
  void produce((event) => stream.push(event))
    .catch(failed)
    .then((message) => {
      const reason = message.stopReason
      if (reason === 'error' || reason === 'aborted') stream.push({ type: 'error', reason, error: message })
      else stream.push({ type: 'done', reason: reason as 'stop', message })
    })
  return stream
}

/** Mends a finished reply in the ways that DSH's log requires, before pi acts on it. */
export function tidy(reply: AssistantMessage): AssistantMessage {
  if (hasFailed(reply)) return reply
  const ids = new Set<string>()
  const content = reply.content.flatMap<AssistantMessage['content'][number]>((block) => {
    if (block.type !== 'toolCall') return block
    // The arguments of a reply that was cut off may be incomplete.
    if (reply.stopReason === 'length') return []
    const id = block.id && !ids.has(String(block.id)) ? String(block.id) : `call_${randomUUID().slice(0, 8)}`
    ids.add(id)
    return { ...block, id, name: block.name || 'unnamed' }
  })
  const empty = content.every((block) => block.type === 'text' && block.text === '')
  if (!empty || reply.stopReason === 'length') return { ...reply, content }
  return { ...reply, stopReason: 'error', errorMessage: 'The provider returned error: the reply was empty.' }
}

export function deltaOf(event: AssistantMessageEvent): Delta | undefined {
  if (event.type === 'text_delta') return { kind: 'text', index: event.contentIndex, text: event.delta }
  if (event.type === 'thinking_delta') return { kind: 'reasoning', index: event.contentIndex, text: event.delta }
  if (event.type !== 'toolcall_start' && event.type !== 'toolcall_delta') return undefined
  const call = event.partial.content[event.contentIndex]
  if (call?.type !== 'toolCall') return undefined
  const text = event.type === 'toolcall_delta' ? event.delta : ''
  return { kind: 'tool-call', index: event.contentIndex, text, id: String(call.id), name: call.name }
}
