import type { AgentEvents } from '../context.ts'
import type { Session, TurnEnd } from '../types.ts'
import type { AttemptSite } from './attempt.ts'
import { StepLog } from './step.ts'

/** Numbers an agent's live frames. The revision rises by one for each, over the agent's whole life. */
export function liveFrames(sessionId: string, events: AgentEvents): () => AttemptSite['emit'] {
  let attempts = 0
  let revision = 0
  return () => {
    const attemptId = `${sessionId}:${++attempts}`
    return (frame) => events.emit('agent/assistant-stream', { frame: { ...frame, attemptId, revision: ++revision } })
  }
}

/** Writes one turn. Opening a step closes the one before, and so does closing the turn. */
export class TurnLog {
  readonly turn: number
  readonly #session: Session
  readonly #frames: () => AttemptSite['emit']
  #steps = 0
  #closed = false
  #step: StepLog | undefined

  constructor(session: Session, turn: number, frames: () => AttemptSite['emit']) {
    this.#session = session
    this.turn = turn
    this.#frames = frames
    session.append('turn/start', { turn })
  }

  /** How many steps have been opened. */
  get steps(): number {
    return this.#steps
  }

  get inStep(): boolean {
    return this.#step !== undefined
  }

  get step(): StepLog {
    if (!this.#step) throw new Error('No step is open.')
    return this.#step
  }

  openStep(): void {
    if (this.#closed) throw new Error('The turn is over.')
    this.closeStep()
    this.#step = new StepLog(this.#session, { turn: this.turn, step: ++this.#steps }, this.#frames)
  }

  closeStep(): void {
    const step = this.#step
    this.#step = undefined
    step?.close()
  }

  /** Ends the open step's attempt and calls, so that other messages may follow them. */
  settle(reason: TurnEnd): void {
    this.#step?.settle(reason.kind === 'error' ? reason.error : undefined)
  }

  close(reason: TurnEnd): void {
    this.settle(reason)
    this.closeStep()
    this.#closed = true
    this.#session.append('turn/end', { turn: this.turn, reason })
  }
}
