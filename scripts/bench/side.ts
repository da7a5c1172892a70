// What the benchmark needs of each thing that it compares.
import type { Content } from '../../test/support/session.ts'
import type { World } from '../../test/support/world.ts'

/** A local model may take minutes over one request. */
export const TURN_LIMIT_MS = 20 * 60_000

/** A completed turn. Its times are those of `performance.now()`. */
export interface Exchange {
  sent: number
  firstToken: number
  ended: number
  text: string
  /** The text of the live deltas. */
  streamed: string
  results: { text: string; isError: boolean }[]
  /** Of the turn's last request, as the server counted them. `input` includes `cached`. */
  tokens: { input: number; cached: number }
}

export interface Chat {
  prompt(content: Content): Promise<Exchange>
}

export interface Side {
  name: string
  world: World
  /** Until then, a timer may still start background work. */
  busyUntil: number
  start(): Promise<void>
  /** A new session. */
  chat(): Promise<Chat>
  /** A stored session with that many turns, not yet opened. Gives the function that opens it. */
  history(turns: number): Promise<() => Promise<Chat>>
  /** Every process, and of those the host's and pi's. */
  pids(): { all: number[]; host: number[]; pi: number[] }
  destroy(): Promise<void>
}
