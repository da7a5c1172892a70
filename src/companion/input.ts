/** Passes the host's messages through pi's input hooks and template expansion. */
import type { AgentMessage } from '@earendil-works/pi-agent-core'
import type { UserMessage } from '@earendil-works/pi-ai'
import type { AgentSession } from '@earendil-works/pi-coding-agent'
import type { Delivery } from '../protocol/companion-api.ts'
import { sameJson, textOf } from '../protocol/content.ts'
import { messageOf } from '../protocol/errors.ts'
import type { Content } from '../protocol/messages.ts'
import type { Entries } from './entries.ts'
import { fromWire } from './session.ts'
import { failureText } from './ui.ts'

function commandOf(session: AgentSession, line: string) {
  return session.extensionRunner.getCommand(/^\/([^ ]+)/.exec(line)?.[1] ?? '')
}

/** Runs a command from the menu. As a prompt, it would succeed when it throws, and reach the model when it is gone. */
export async function runExtensionCommand(session: AgentSession, line: string): Promise<void> {
  const command = commandOf(session, line)
  if (!command) throw new Error('No loaded extension has this command. Run /pi reload to refresh the menu.')
  const name = `/${command.invocationName}`
  try {
    await command.handler(line.slice(name.length + 1), session.extensionRunner.createCommandContext())
  } catch (error) {
    throw new Error(failureText(command.sourceInfo.path, name, messageOf(error)))
  }
}

/** The same as `prepare` for what earlier turns left in the log. A command among it was stopped, and stays so. */
export function preparePast(session: AgentSession, entries: Entries, past: Delivery[]): Promise<AgentMessage[]> {
  const isCommand = (delivery: Delivery) => delivery.typed && commandOf(session, asPrompt(delivery).text) !== undefined
  return prepare(
    session,
    entries,
    past.map((each) => (isCommand(each) ? { ...each, typed: false } : each)),
  )
}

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
  if (commandOf(session, text)) {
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
