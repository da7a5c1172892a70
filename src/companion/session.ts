/** Small views of pi's session that several parts of the companion need. */
import type { AgentMessage } from '@earendil-works/pi-agent-core'
import { type AgentSession, convertToLlm, type SourceInfo } from '@earendil-works/pi-coding-agent'
import { withTotals } from '../protocol/content.ts'
import type { Content, PiMessage } from '../protocol/messages.ts'

export const isBuiltin = ({ path }: Pick<SourceInfo, 'path'>): boolean => path.startsWith('builtin:')

/** The companion is the only extension on pi's command line, and those load first. */
const companionPath = (session: AgentSession): string | undefined => session.extensionRunner.getExtensionPaths()[0]

export function isCompanion(session: AgentSession, source: SourceInfo): boolean {
  return source.path === companionPath(session)
}

export function userExtensions(session: AgentSession): string[] {
  return session.extensionRunner
    .getExtensionPaths()
    .slice(1)
    .filter((path) => !isBuiltin({ path }))
}

/** The paths of the user's extensions that handle one of `events`. */
export function hookedBy({ resourceLoader }: AgentSession, ...events: string[]): string[] {
  return resourceLoader
    .getExtensions()
    .extensions.filter((each) => !isBuiltin(each) && events.some((event) => each.handlers.get(event)?.length))
    .map(({ path }) => path)
}

export function blocksOf(content: string | Content): Content {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content
}

/** A message as the host reads it. System messages have no such form. */
export function toWire(message: AgentMessage): PiMessage | undefined {
  switch (message.role) {
    case 'system':
      return undefined
    case 'assistant':
      return message
    case 'toolResult':
      return { ...message, isError: Boolean(message.isError) }
    case 'user':
      return { role: 'user', content: blocksOf(message.content), timestamp: message.timestamp }
    case 'custom':
      return { ...message, content: blocksOf(message.content) }
    default:
      return convertToLlm([message]).map(toWire)[0]
  }
}

export function fromWire<T extends AgentMessage = AgentMessage>(message: PiMessage): T {
  return (message.role === 'assistant' ? { ...message, usage: withTotals(message.usage) } : message) as T
}

export function hasFailed({ stopReason }: { stopReason: string }): boolean {
  return stopReason === 'error' || stopReason === 'aborted'
}

export function errorTextOf({ errorMessage }: { errorMessage?: string }): string {
  return errorMessage || 'The model request failed.'
}
