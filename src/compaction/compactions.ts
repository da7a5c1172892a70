import type { Agent } from '../dsh/context.ts'
import { CompactionLog } from '../dsh/log/compaction.ts'
import type { Selection } from '../dsh/types.ts'
import type { Entry } from '../protocol/host-api.ts'
import { plain } from '../translate/content.ts'

/** Mirrors pi's compactions into the log. */
export class Compactions {
  /** Why the last one failed. */
  problem: string | undefined
  readonly #agent: Agent
  #open: CompactionLog | undefined
  #command: { id: string; summarySeq?: number } | undefined

  constructor(agent: Agent) {
    this.#agent = agent
  }

  get running(): boolean {
    return this.#open !== undefined
  }

  /** `/compact` is running, and so a compaction may be logged outside a turn. */
  get byCommand(): boolean {
    return this.#command !== undefined
  }

  /** Logs the compaction that `compact` causes as the command's, and gives the seq of its summary. */
  async forCommand(id: string, compact: () => Promise<unknown>): Promise<number | undefined> {
    this.#command = { id }
    try {
      await compact()
      return this.#command.summarySeq
    } finally {
      this.abandon()
      this.#command = undefined
    }
  }

  begin(turn: number | null): CompactionLog {
    this.problem = undefined
    this.#open ??= new CompactionLog(this.#agent, turn, this.#command?.id)
    return this.#open
  }

  /** Gives the checkpoint's seq, or undefined if the summary stands for nothing in the log. */
  commit(
    entry: Extract<Entry, { kind: 'compaction' }>,
    where: { turn: number | null; route: Selection; kept: Set<number | undefined> },
  ): number | undefined {
    const log = this.begin(where.turn)
    const { session } = this.#agent
    const { nodes } = session.surface
    const first = session.eventAt(nodes[0] ?? -1)?.type === 'system/message' ? 1 : 0
    const firstKept = nodes.findIndex((seq) => where.kept.has(seq))
    const shadowed = nodes.slice(first, firstKept === -1 ? undefined : firstKept)
    if (shadowed.length === 0) return void this.fail('There was nothing to compact.')
    const { summary, text, tokensBefore, details } = entry
    this.#open = undefined
    const seq = log.commit({ summary, text, shadowed, route: where.route, pi: plain({ tokensBefore, details }) })
    if (this.#command) this.#command.summarySeq = seq - 1
    return seq
  }

  fail(problem: string): void {
    this.problem = problem
    this.#open?.fail(problem)
    this.#open = undefined
  }

  /** Closes a compaction that pi will not finish. */
  abandon(): void {
    this.fail('Compaction was interrupted.')
    this.problem = undefined
  }
}
