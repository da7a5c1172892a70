import { nodeAt, type SurfaceNode } from '../dsh/surface.ts'
import type { Session } from '../dsh/types.ts'
import { entryIdOf } from '../translate/session-file.ts'

/** Which of the log's messages one pi process holds, and under which entry ids. */
export class Mirror {
  readonly #session: Session
  readonly #seqs = new Map<string, number>()
  readonly #held = new Set<number>()
  #generation: number
  #drifted = false

  /** `nodes` are those that the process is being built from. */
  constructor(session: Session, nodes: SurfaceNode[]) {
    this.#session = session
    this.#generation = session.surface.contentGeneration
    for (const { event } of nodes) this.bind(entryIdOf(event.seq), event.seq)
  }

  /** Whether pi's context is known to differ from the log's in a way that only a rebuild mends. */
  get drifted(): boolean {
    return this.#drifted || this.#generation !== this.#session.surface.contentGeneration
  }

  drift(): void {
    this.#drifted = true
  }

  /** pi has gained a new message. If it still lacks logged ones, the two now differ in their order. */
  expectCaughtUp(): void {
    if (this.missing().length > 0) this.drift()
  }

  seqOf(entryId: string): number | undefined {
    return this.#seqs.get(entryId)
  }

  bind(entryId: string, seq: number): void {
    this.#seqs.set(entryId, seq)
    this.#held.add(seq)
  }

  /** Runs a write that replaces part of the surface in a way that pi already knows. */
  replacing<T>(write: () => T): T {
    this.#drifted = this.drifted
    const result = write()
    this.#generation = this.#session.surface.contentGeneration
    return result
  }

  /** The messages at the end of the log that pi lacks, such as the kept part of a stopped reply. */
  missing(): SurfaceNode[] {
    const { nodes } = this.#session.surface
    const start = nodes.findLastIndex((seq) => this.#held.has(seq)) + 1
    return nodes
      .slice(start)
      .flatMap((seq) => nodeAt(this.#session, seq) ?? [])
      .filter(({ message }) => message.role !== 'system' && message.role !== 'developer')
  }
}
