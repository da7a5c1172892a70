import { randomUUID } from 'node:crypto'
import type { Message } from '../dsh/types.ts'
import type { Rewrite } from '../protocol/host-api.ts'
import type { PiMessage } from '../protocol/messages.ts'
import type { Media } from './content.ts'
import { messageToDsh } from './messages.ts'
import { keepOriginal } from './replies.ts'

export interface ContextItem {
  seq: number
  message: Message
}

/** Applies what pi's hooks changed for one request to the messages from the log. */
export async function applyRewrite(
  context: readonly ContextItem[],
  rewrite: Rewrite,
  seqOf: (entryId: string) => number | undefined,
  media: Media,
): Promise<Message[]> {
  const dropped = new Set(rewrite.drop.map(seqOf))
  const replaced = new Map(rewrite.replace.map(({ id, message }) => [seqOf(id), message]))
  const inserted = Map.groupBy(rewrite.insert, ({ after }) => (after === null ? null : seqOf(after)))
  const messages: Message[] = []
  const convert = async (message: PiMessage): Promise<Message> => ({
    id: randomUUID(),
    ...(await messageToDsh(message, media)),
  })
  const insertAfter = async (seq: number | null | undefined): Promise<void> => {
    for (const { message } of inserted.get(seq) ?? []) messages.push(await convert(message))
    inserted.delete(seq)
  }

  for (const { seq, message } of context) {
    if (message.role !== 'system') await insertAfter(null)
    const replacement = replaced.get(seq)
    if (replacement) messages.push(edited(message, await convert(replacement)))
    else if (!dropped.has(seq)) messages.push(message)
    await insertAfter(seq)
  }
  for (const anchor of [...inserted.keys()]) await insertAfter(anchor)
  return messages
}

function edited(original: Message, replacement: Message): Message {
  const { replayState: before, ...source } = original.source
  const { content, replayState } = keepOriginal(replacement, { content: original.content, replayState: before })
  return { ...replacement, id: original.id, content, source: { ...source, ...(replayState && { replayState }) } }
}
