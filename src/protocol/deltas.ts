import type { Delta } from './host-api.ts'

/**
 * Merges the deltas of one block that arrive in the same turn of the event loop.
 * A burst then costs one frame instead of thousands, and a slow stream loses nothing.
 */
export class DeltaBuffer {
  readonly #deliver: (deltas: Delta[]) => void
  #deltas: Delta[] = []

  constructor(deliver: (deltas: Delta[]) => void) {
    this.#deliver = deliver
  }

  push(delta: Delta): void {
    const last = this.#deltas.at(-1)
    if (!last) setImmediate(() => this.flush())
    if (last?.index === delta.index && last.id === delta.id && last.name === delta.name) last.text += delta.text
    else this.#deltas.push({ ...delta })
  }

  flush(): void {
    const deltas = this.#deltas
    this.#deltas = []
    if (deltas.length > 0) this.#deliver(deltas)
  }
}
