import { z } from 'zod'
import type { AgentEvents, Projection } from '../dsh/context.ts'
import type { InboxState, InboxTarget, Message, Session, SessionEvent } from '../dsh/types.ts'

interface Splice {
  target: InboxTarget
  start: number
  removedCount?: number
  inserted: Message[]
}

const SPLICED = 'agent/inbox/spliced'
const TARGETS = ['next-step', 'next-turn'] as const
const schema = z.object({ 'next-turn': z.array(z.unknown()), 'next-step': z.array(z.unknown()) })

/** The queue of input, folded from the log. The built-in loop reads the same events. */
export const inboxProjection: Projection<InboxState> = {
  key: 'inbox',
  stateVersion: 1,
  stateSchema: schema,
  init: () => ({ 'next-turn': [], 'next-step': [] }),
  apply(state, event) {
    if (event.type !== SPLICED) return state
    const { target, start, removedCount = 0, inserted } = event.data as unknown as Splice
    return { ...state, [target]: state[target].toSpliced(start, removedCount, ...inserted) }
  },
  wire: { viewSchema: schema, view: (state) => state },
}

/** What the user sent that the last turn had taken from the queue, but not yet logged, when DSH was killed. */
export function lostInCrash(events: readonly SessionEvent[]): Message[] {
  const end = events.findLastIndex(({ type }) => type === 'turn/end')
  if ((events[end]?.data.reason as { kind: string } | undefined)?.kind !== 'interrupted') return []
  let state = inboxProjection.init()
  const claimed = new Map<unknown, Message>()
  for (const event of events) {
    if (event.type === 'turn/start' || event.type === 'assistant/message') claimed.clear()
    if (event.type === 'user/message') claimed.delete(event.data.id)
    if (event.type !== SPLICED) continue
    const { target, start, removedCount = 0, inserted } = event.data as unknown as Splice
    if (!event.data.outcome)
      for (const message of state[target].slice(start, start + removedCount)) claimed.set(message.id, message)
    for (const { id } of inserted) claimed.delete(id)
    state = inboxProjection.apply(state, event)
  }
  return [...claimed.values()].filter(({ source }) => source.kind === 'user')
}

/** An agent's pending input. Every change is an event in the log. */
export class Inbox {
  readonly #session: Session
  readonly #events: AgentEvents
  readonly #read: () => InboxState
  /** The state as of `#seen` events. DSH's plugins ask several times a step, and reading a projection is slow. */
  #known: InboxState | undefined
  #seen = 0

  constructor(session: Session, events: AgentEvents, read: () => InboxState) {
    this.#session = session
    this.#events = events
    this.#read = read
  }

  get nextTurn(): readonly Message[] {
    return this.#state()['next-turn']
  }

  get nextStep(): readonly Message[] {
    return this.#state()['next-step']
  }

  get hasPending(): boolean {
    const state = this.#state()
    return TARGETS.some((target) => state[target].length > 0)
  }

  append(target: InboxTarget, message: Message): void {
    this.splice(target, Infinity, 0, [message])
  }

  prepend(target: InboxTarget, message: Message): void {
    this.splice(target, 0, 0, [message])
  }

  replace(id: string, message: Message): boolean {
    return this.#swap(id, [message])
  }

  remove(id: string): boolean {
    return this.#swap(id, [])
  }

  clear(): void {
    for (const target of TARGETS) this.splice(target, 0, Infinity, [])
  }

  /** Takes its positions as `Array.prototype.splice` does. */
  splice(target: InboxTarget, start: number, count: number, inserted: Message[]): Message[] {
    const removed = this.#change(target, start, count, inserted, { outcome: 'canceled' })
    for (const message of removed) this.#events.emit('agent/inbox/discarded', { message })
    for (const message of inserted) this.#events.emit('agent/inbox/inserted', { message })
    return removed
  }

  /** Takes the input of one step: every steer, and with `prompt`, the next queued prompt. */
  claim(turn: number, prompt: boolean): Message[] {
    const claimed = this.#change('next-step', 0, Infinity, [])
    if (prompt) claimed.push(...this.#change('next-turn', 0, 1, []))
    for (const message of claimed) this.#events.emit('agent/inbox/claimed', { message, turn })
    return claimed
  }

  #state(): InboxState {
    const session = this.#session
    while (this.#known && this.#seen < session.seq) {
      if (session.eventAt(this.#seen++)?.type === SPLICED) this.#known = undefined
    }
    this.#seen = session.seq
    this.#known ??= this.#read()
    return this.#known
  }

  #swap(id: string, inserted: Message[]): boolean {
    return TARGETS.some((target) => {
      const index = this.#state()[target].findIndex((message) => message.id === id)
      return index !== -1 && this.splice(target, index, 1, inserted).length > 0
    })
  }

  #change(target: InboxTarget, from: number, count: number, inserted: Message[], removal = {}): Message[] {
    const state = this.#state()
    const start = state[target].slice(0, from).length
    const removed = [...state[target]].splice(start, count)
    if (removed.length + inserted.length === 0) return []
    const staying = TARGETS.flatMap((each) => state[each]).filter((message) => !removed.includes(message))
    const ids = [...staying, ...inserted].map(({ id }) => id)
    if (new Set(ids).size < ids.length) throw new Error('That message is already in the queue.')
    this.#session.append(SPLICED, {
      target,
      start,
      ...(removed.length > 0 && { removedCount: removed.length, ...removal }),
      inserted,
    })
    return removed
  }
}
