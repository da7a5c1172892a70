/** Passes the host's messages through pi's input hooks and template expansion. */
import type { AgentMessage } from '@earendil-works/pi-agent-core'
import type { UserMessage } from '@earendil-works/pi-ai'
import type { AgentSession } from '@earendil-works/pi-coding-agent'
import type { Delivery } from '../protocol/companion-api.ts'
import { sameJson, textOf } from '../protocol/content.ts'
import type { Content } from '../protocol/messages.ts'
import type { Entries } from './entries.ts'
import { fromWire } from './session.ts'

/** pi takes input as one text and a list of images. */
export function asPrompt({ message }: Delivery) {
  const content = message.content as Content
  return { text: textOf(content), images: content.filter((block) => block.type === 'image') }
}

/** Ties the message that pi built to its delivery. If no hook changed it, it keeps the log's own blocks. */
export function adopt(built: UserMessage, delivery: Delivery, entries: Entries): void {
  const { text, images } = asPrompt(delivery)
  const content = delivery.message.content as Content
  if (sameJson(built.content, [{ type: 'text', text }, ...images])) built.content = structuredClone(content)
  entries.markSent(built, delivery.ref, content)
}

export async function prepare(
  session: AgentSession,
  entries: Entries,
  deliveries: Delivery[],
): Promise<AgentMessage[]> {
  const messages: AgentMessage[] = []
  for (const delivery of deliveries) {
    if (!delivery.typed) {
      const message = fromWire(structuredClone(delivery.message))
      entries.markSent(message, delivery.ref, delivery.message.content)
      messages.push(message)
      continue
    }
    const built = await throughInputHooks(session, delivery)
    if (built) {
      adopt(built, delivery, entries)
      messages.push(built)
    } else entries.markConsumed(delivery.ref)
  }
  return messages
}

/** Has pi prepare the message as a steer, and takes it before it is queued: input waits only in DSH's inbox. */
async function throughInputHooks(session: AgentSession, delivery: Delivery): Promise<UserMessage | undefined> {
  const { text, images } = asPrompt(delivery)
  const { agent } = session
  if (session.extensionRunner.getCommand(/^\/([^ ]+)/.exec(text)?.[1] ?? '')) {
    await session.prompt(text, { source: 'rpc' })
    return undefined
  }
  const { steer } = agent
  const queued: AgentMessage[] = []
  agent.steer = (message) => void queued.push(message)
  try {
    const disposition = await session.steer(text, images, { source: 'rpc' })
    const built = disposition === 'queued' ? (queued.pop() as UserMessage) : undefined
    // pi also lists what it queued, and would report it as pending for ever.
    if (built) (session.getSteeringMessages() as string[]).pop()
    return built
  } finally {
    agent.steer = steer
    for (const message of queued) agent.steer(message)
  }
}
