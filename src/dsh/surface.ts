/** Reading the surface: the part of the log that makes up the model's context. */
import type { Message, Session, SessionEvent } from './types.ts'

export interface SurfaceNode {
  event: SessionEvent
  message: Message
}

/** Undefined for a node that has been emptied. */
export function nodeAt(session: Session, seq: number): SurfaceNode | undefined {
  const event = session.eventAt(seq)
  const message = event && session.deriveEventMessage(event)
  return event && message ? { event, message } : undefined
}

/** A list of what `select` makes of each node. Reading it costs only the nodes added since the last read. */
export class SurfaceView<T> {
  readonly #session: Session
  readonly #select: (node: SurfaceNode) => T | undefined
  #items: T[] = []
  #read = 0
  #generation = -1

  constructor(session: Session, select: (node: SurfaceNode) => T | undefined) {
    this.#session = session
    this.#select = select
  }

  get items(): readonly T[] {
    const { nodes, contentGeneration } = this.#session.surface
    if (contentGeneration !== this.#generation) {
      this.#items = []
      this.#read = 0
      this.#generation = contentGeneration
    }
    for (const seq of nodes.slice(this.#read)) {
      const node = nodeAt(this.#session, seq)
      const item = node && this.#select(node)
      if (item !== undefined) this.#items.push(item)
    }
    this.#read = nodes.length
    return this.#items
  }
}
