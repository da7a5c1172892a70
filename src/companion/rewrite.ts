import type { Rewrite } from '../protocol/host-api.ts'
import type { PiMessage } from '../protocol/messages.ts'

/** Describes `final`, the context as pi's hooks left it, as changes to the stored messages. */
export function diffContext(stored: { id: string; message: PiMessage }[], final: PiMessage[]): Rewrite | undefined {
  const positions = new Map<string, number[]>()
  for (const [index, { message }] of stored.entries()) {
    const key = identity(message)
    positions.get(key)?.push(index) ?? positions.set(key, [index])
  }
  const rewrite: Rewrite = { drop: [], replace: [], insert: [] }
  let next = 0
  const dropUntil = (end: number): void => {
    for (const { id } of stored.slice(next, end)) rewrite.drop.push(id)
  }
  for (const message of final) {
    const candidates = positions.get(identity(message)) ?? []
    const index = candidates.find((position) => position >= next)
    const match = index === undefined ? undefined : stored[index]
    if (index === undefined || !match) {
      rewrite.insert.push({ after: stored[next - 1]?.id ?? null, message })
      continue
    }
    dropUntil(index)
    next = index + 1
    if (body(match.message) !== body(message)) rewrite.replace.push({ id: match.id, message })
  }
  dropUntil(stored.length)
  return Object.values(rewrite).some((changes) => changes.length > 0) ? rewrite : undefined
}

/** What survives an edit. A wrong match costs a longer diff, never a wrong context. */
function identity(message: PiMessage): string {
  return `${message.role} ${message.timestamp} ${message.role === 'toolResult' ? message.toolCallId : ''}`
}

function body(message: PiMessage): string {
  return JSON.stringify([message.content, message.role === 'toolResult' && message.isError])
}
