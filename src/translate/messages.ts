/** Whole messages, between the log, the model and pi. */
import type { SurfaceNode } from '../dsh/surface.ts'
import type { Message, Source, Usage } from '../dsh/types.ts'
import type { PiMessage } from '../protocol/messages.ts'
import { contentToDsh, contentToPi, type Media, plain } from './content.ts'
import { replyToDsh, replyToPi } from './replies.ts'
import { providerToDsh } from './routes.ts'
import { callToPi, convertBlock } from './tool-calls.ts'
import { outcomeToPi, piMetaOf } from './tool-results.ts'

/** The source of a message that a pi extension added. */
export const EXTENSION_SOURCE = 'pi-extension'

/** A logged message as the model knows it: without what was added for DSH's cards. */
export function asModelSees({ event, message }: SurfaceNode): Message {
  if (message.role === 'tool') {
    const outcome = { content: message.content, isError: message.isError === true }
    const own = outcomeToPi(outcome, event.data.meta)
    return own === outcome ? message : { ...message, ...own }
  }
  if (message.role !== 'assistant') return message
  const content = message.content.map((block) => (block.type === 'tool-call' ? convertBlock(block, callToPi) : block))
  return content.every((block, index) => block === message.content[index]) ? message : { ...message, content }
}

export interface Facts {
  timestamp: number
  usage?: Usage
  /** For a tool result: the name of its tool, and its `meta`. */
  toolName?: string
  meta?: unknown
}

/** Takes a message as the model sees it. System and developer messages have no counterpart here. */
export async function messageToPi(message: Message, facts: Facts, media: Media): Promise<PiMessage> {
  const { timestamp } = facts
  if (message.role === 'assistant') return replyToPi(message, facts.usage, timestamp)
  const content = await contentToPi(message.content, media)
  if (message.role === 'tool') {
    const call = { toolCallId: message.toolCallId ?? '', toolName: facts.toolName ?? '' }
    const { details } = piMetaOf(facts.meta)
    return { role: 'toolResult', ...call, content, details, isError: message.isError === true, timestamp }
  }
  const { kind, customType, display, details } = message.source
  if (kind !== EXTENSION_SOURCE || typeof customType !== 'string') return { role: 'user', content, timestamp }
  return { role: 'custom', customType, content, display: display === true, details, timestamp }
}

/** Converts a run of nodes. pi names the tool on each result, which the log does only on the call. */
export async function nodesToPi(nodes: SurfaceNode[], media: Media): Promise<PiMessage[]> {
  const toolNames = new Map<string | undefined, string>()
  const messages: PiMessage[] = []
  for (const node of nodes) {
    const message = asModelSees(node)
    for (const block of message.content) if (block.type === 'tool-call') toolNames.set(block.id, block.name)
    const { time, data } = node.event
    const toolName = toolNames.get(message.toolCallId) ?? piMetaOf(data.meta).toolName
    messages.push(
      await messageToPi(message, { timestamp: time, usage: data.usage as Usage, toolName, meta: data.meta }, media),
    )
  }
  return messages
}

/** A message of pi's in DSH's form, as the model sees it. */
export async function messageToDsh(message: PiMessage, media: Media): Promise<Omit<Message, 'id'>> {
  if (message.role === 'assistant') {
    const source = { kind: 'model', provider: providerToDsh(message.provider), model: message.model }
    return { role: 'assistant', content: replyToDsh(message).content, source }
  }
  const content = await contentToDsh(message.content, media)
  if (message.role === 'toolResult') {
    const { toolCallId, isError } = message
    return { role: 'tool', content, source: { kind: 'tool', callId: toolCallId }, toolCallId, isError }
  }
  const { customType, display, details } = message.role === 'custom' ? message : ({} as Partial<Source>)
  return { role: 'user', content, source: plain({ kind: EXTENSION_SOURCE, customType, display, details }) }
}
