import { randomUUID } from 'node:crypto'
import { compactCheckpointSource } from '@deepseek-ai/dsh-compaction'
import { createMessage } from '@deepseek-ai/dsh-llm'
import type { Agent } from '../context.ts'
import type { Selection } from '../types.ts'

export interface Checkpoint {
  summary: string
  /** The summary as the model sees it. */
  text: string
  /** The surface nodes that it stands for. */
  shadowed: number[]
  route: Selection
  /** What pi needs to restore its own entry. */
  pi: object
}

/** Writes one compaction in DSH's vocabulary. It must end before a turn starts or ends. */
export class CompactionLog {
  readonly #agent: Agent
  readonly #ids: { compactionId: string; sourceCommandId?: string }
  readonly #turn: number | null
  readonly #startSeq: number

  constructor(agent: Agent, turn: number | null, commandId?: string) {
    this.#agent = agent
    this.#turn = turn
    this.#ids = { compactionId: randomUUID(), ...(commandId && { sourceCommandId: commandId }) }
    this.#startSeq = agent.session.append('compaction/start', { ...this.#ids, turn }).seq
  }

  /** Gives the seq of the checkpoint. The summary's event is the one before it. */
  commit({ summary, text, shadowed, route, pi }: Checkpoint): number {
    const { session, ctx } = this.#agent
    const [start = 0, end = 0] = [shadowed[0], shadowed.at(-1)]
    const counted = new Set(shadowed)
    const nodes = ctx.get('tokenMeter')?.measure(session).nodes ?? []
    const summarised = session.append('compaction/summary', {
      ...this.#ids,
      summary: [{ type: 'text', text: summary }],
      shadowedRange: { start, end },
      shadowedSeqs: shadowed,
      shadowedTokenCount: nodes.reduce((sum, node) => sum + (counted.has(node.seq) ? node.heuristicTokens : 0), 0),
      provider: route.provider,
      model: route.model,
    })
    const source = { ...compactCheckpointSource(this.#ids.compactionId, this.#ids.sourceCommandId), pi }
    const { seq } = session.append(
      'user/message',
      createMessage({ role: 'user', content: [{ type: 'text', text }], source }),
      {
        surfaceOp: { op: 'replace', startSeq: start, endSeq: end },
        sourceEventSeqs: [this.#startSeq, summarised.seq, ...shadowed],
      },
    )
    session.append('compaction/end', { ...this.#ids, turn: this.#turn })
    return seq
  }

  fail(error: string): void {
    this.#agent.session.append('compaction/end', { ...this.#ids, turn: this.#turn, error })
  }
}
