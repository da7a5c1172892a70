import type { AgentMessage } from '@earendil-works/pi-agent-core'
import type { Message } from '@earendil-works/pi-ai'
import { type AgentSession, type SessionEntry, sessionEntryToContextMessages } from '@earendil-works/pi-coding-agent'
import { sameJson, textOf } from '../protocol/content.ts'
import type { Entry } from '../protocol/host-api.ts'
import type { Content } from '../protocol/messages.ts'
import { blocksOf, hasFailed, toWire } from './session.ts'

type Edit = Extract<Entry, { kind: 'edit' }>['content']

/** Follows pi's session, and turns each new entry into what the host logs. */
export class Entries {
  readonly #session: AgentSession
  /** Messages that came from the host, with the content that they came with. */
  readonly #sent = new WeakMap<AgentMessage, { ref: string; content: unknown }>()
  readonly #amendments = new Set<string>()
  #reported: string | null
  #pending: Entry[] = []

  constructor(session: AgentSession) {
    this.#session = session
    this.#reported = session.sessionManager.getLeafId()
  }

  markSent(message: AgentMessage, ref: string, content: unknown): void {
    this.#sent.set(message, { ref, content })
  }

  /** An extension took the message for itself, so it never enters the session. */
  markConsumed(ref: string): void {
    this.#collect()
    this.#pending.push({ kind: 'delivered', id: '', ref, content: null })
  }

  /** Adds messages to the session without running anything. */
  append(messages: AgentMessage[]): void {
    if (messages.length === 0) return
    for (const message of messages) this.#session.sessionManager.appendMessage(message as Message)
    this.#session.refreshContext()
  }

  amend(id: string, content: Edit): void {
    this.#amendments.add(this.#session.sessionManager.appendContextEdit(id, content && { content: content as Content }))
    this.#session.refreshContext()
  }

  /** Whether anything unreported would have to be logged inside a turn. */
  needTurn(): boolean {
    this.#collect()
    return this.#pending.some((entry) => entry.kind !== 'state')
  }

  take(): Entry[] {
    this.#collect()
    return this.#pending.splice(0)
  }

  #collect(): void {
    const manager = this.#session.sessionManager
    const fresh: SessionEntry[] = []
    let entry = manager.getLeafEntry()
    while (entry && entry.id !== this.#reported) {
      fresh.push(entry)
      entry = entry.parentId === null ? undefined : manager.getEntry(entry.parentId)
    }
    this.#reported = manager.getLeafId()
    this.#pending.push(...fresh.reverse().flatMap((added) => this.#describe(added) ?? []))
  }

  #describe(entry: SessionEntry): Entry | undefined {
    const { id } = entry
    if (entry.type === 'custom') return { kind: 'state', customType: entry.customType, data: entry.data }
    if (entry.type === 'context_edit') {
      if (this.#amendments.delete(id)) return undefined
      const content = entry.replacement && blocksOf(entry.replacement.content as string | Content)
      return { kind: 'edit', target: entry.targetId, content }
    }
    const own = sessionEntryToContextMessages(entry).at(-1)
    const message = own && toWire(own)
    if (!own || !message) return undefined
    if (entry.type === 'compaction') {
      const { summary, tokensBefore, details } = entry
      const { entries } = this.#session.sessionManager.buildSessionProjection()
      const kept = entries.slice(1).flatMap((each) => (each.messages.length > 0 ? [each.sourceEntry.id] : []))
      return { kind: 'compaction', id, summary, text: textOf(message.content), kept, tokensBefore, details }
    }
    const sent = this.#sent.get(own)
    if (sent) {
      const changed = message.role === 'user' && !sameJson(sent.content, message.content)
      return { kind: 'delivered', id, ref: sent.ref, content: changed ? message.content : undefined }
    }
    // pi sends no failed reply to a model, and the host has logged it as an attempt.
    const failed = message.role === 'assistant' && hasFailed(message)
    return failed ? undefined : { kind: 'message', id, message }
  }
}
