import { stripVTControlCharacters } from 'node:util'
import type { Agent } from '../dsh/context.ts'
import { logNotice } from '../dsh/log/notice.ts'
import type { Session, SessionEvent, TurnEnd } from '../dsh/types.ts'

/** Shows an agent's notices where its user will see them. */
export class Notices {
  /** How many there have been. */
  count = 0
  readonly #session: Session
  readonly #hasChat: boolean
  /** The open turn's notices, each with whether it is an error. */
  #turn: { shown: Map<string, boolean>; answered: boolean } | undefined

  constructor({ ctx, session }: Agent) {
    this.#session = session
    this.#hasChat = ctx.get('sessionController') !== undefined
    ctx.on('session/event', (owner: Session, { type, data }: SessionEvent) => {
      if (owner !== session || !this.#hasChat) return
      if (type === 'turn/start') this.#turn = { shown: new Map(), answered: false }
      else if (type === 'assistant/message' && this.#turn) this.#turn.answered = true
      else if (type === 'turn/end') this.#unfold(data.reason as TurnEnd)
    })
  }

  show(styled: string, error = false): void {
    // Extensions colour their notices for a terminal.
    const text = stripVTControlCharacters(styled)
    if (!text.trim()) return
    logNotice(this.#session, text, error)
    this.count++
    this.#turn?.shown.set(text, error)
    this.print(text)
  }

  /** Only the web chat shows notices and the results of commands. Elsewhere they go to the console. */
  print(text: string): void {
    if (!this.#hasChat) console.error(`pi-agent: ${text.trimEnd()}`)
  }

  /** The chat folds a completed turn's rows away. Its errors, or all of them if it has no reply, follow it again. */
  #unfold({ kind }: TurnEnd): void {
    const { shown = [], answered } = this.#turn ?? {}
    this.#turn = undefined
    if (kind !== 'completed') return
    // The log takes no event while it announces one.
    queueMicrotask(() => {
      for (const [text, error] of shown) if (error || !answered) logNotice(this.#session, text, error)
    })
  }
}
