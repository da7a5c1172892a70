import { z } from 'zod'
import type { CompanionApi } from '../protocol/companion-api.ts'
import { type HostApi, hostParams, type Ready } from '../protocol/host-api.ts'
import { type Handlers, Peer } from '../protocol/peer.ts'
import type { Child } from './child.ts'
import { TESTED_VERSION } from './locate.ts'
import { Rpc } from './rpc.ts'

/** pi may install the user's packages while it starts. Time spent on a question does not count. */
const START_MS = 120_000
/** An extension may block pi for a long command, so only a very long silence counts as frozen. */
const FROZEN_MS = 600_000
const HANDSHAKE_MS = 3000
const STOP_MS = 2000

export type PiHandlers = Handlers<Omit<HostApi, 'ready'>>

/** pi is gone or unusable. The conversation is safe in the log. */
export class PiError extends Error {}

/** A running pi with the companion in it. */
export class PiProcess {
  readonly peer: Peer<HostApi, CompanionApi>
  readonly rpc: Rpc
  /** The companion's handshake. Nothing is sent before it. */
  readonly ready: Promise<Ready>
  /** Aborts, with the reason, as soon as this process can no longer be used. */
  readonly signal: AbortSignal
  readonly #child: Child
  readonly #over = new AbortController()

  constructor(child: Child, handlers: PiHandlers, trace?: (line: string) => void) {
    this.#child = child
    this.signal = this.#over.signal
    const ready = Promise.withResolvers<Ready>()
    this.ready = ready.promise
    this.signal.addEventListener('abort', () => ready.reject(this.signal.reason))

    let started = false
    let asking = 0
    const deadline = setTimeout(() => {
      if (asking > 0) deadline.refresh()
      else
        void this.kill(`pi did not start within ${START_MS / 1000} s. Check that "pi --mode rpc" starts in a terminal.`)
    }, START_MS)
    const stopClock = (): void => clearTimeout(deadline)
    this.ready.then(() => {
      started = true
      stopClock()
    }, stopClock)
    const dialog: PiHandlers['dialog'] = async (params, signal) => {
      asking++
      try {
        return await handlers.dialog(params, signal)
      } finally {
        asking--
        if (!started) deadline.refresh()
      }
    }

    const onFault = (error: Error): void => void this.kill(`pi broke the protocol: ${error.message}`)
    this.rpc = new Rpc(child.process.stdin, child.process.stdout, onFault)
    this.peer = new Peer<HostApi, CompanionApi>(child.pipe, {
      handlers: { ...handlers, ready: ready.resolve, dialog },
      validate,
      onFault,
      trace,
    })
    // pi reads its stdin only after its extensions have started, so the handshake should be well ahead of this.
    const unguarded = (): void => {
      if (!started)
        void this.kill(`pi started without the plugin's extension. Install pi ${TESTED_VERSION}, or correct piPath.`)
    }
    this.rpc.query('get_state').then(
      () => setTimeout(unguarded, HANDSHAKE_MS).unref(),
      () => {},
    )
    void child.exited.then(async (ending) => {
      await this.peer.drained()
      trace?.(ending.split('\n', 1)[0] as string)
      // pi's hint names a flag that a user of DSH cannot pass.
      const said = ending.replace(/\nHint: Start without extensions.*/, '')
      this.#close(`${said}\n${started ? 'The next prompt starts it again.' : startAdvice(ending)}`)
    })
  }

  /** False if pi has died. Its exit is reported a moment later, and a prompt sent meanwhile would fail. */
  answers(signal: AbortSignal): Promise<boolean> {
    return this.stoppable(this.peer.call('ping', null), signal).then(
      () => true,
      () => false,
    )
  }

  /** Runs `work`, and ends pi if it stops answering meanwhile. */
  async watched<T>(work: Promise<T>): Promise<T> {
    let answered = true
    const timer = setInterval(() => {
      if (!answered) return void this.kill('pi stopped responding and was ended. The next prompt starts it again.')
      answered = false
      const alive = (): void => {
        answered = true
      }
      this.peer.call('ping', null).then(alive, alive)
    }, FROZEN_MS / 2)
    return work.finally(() => clearInterval(timer))
  }

  /** Waits for a run or a compaction. On `signal`, pi is told to stop, and is killed if it does not. */
  async stoppable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
    let deadline: NodeJS.Timeout | undefined
    const abort = (): void => {
      this.peer.notify('abort', null)
      deadline = setTimeout(() => void this.kill('pi did not stop in time and was ended.'), STOP_MS)
    }
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    try {
      return await this.watched(work)
    } finally {
      signal.removeEventListener('abort', abort)
      clearTimeout(deadline)
    }
  }

  /** Resolves when pi has exited. It gets time to run its shutdown hooks, and what they store is still heard. */
  async end(): Promise<void> {
    await this.#child.end()
    await this.peer.drained()
    this.#close('pi was ended.')
  }

  /** Ends pi at once. Nothing more that it has sent is acted on. */
  kill(reason: string): Promise<void> {
    this.#close(reason)
    return this.#child.kill()
  }

  #close(reason: string): void {
    const error = new PiError(reason)
    this.#over.abort(error)
    this.peer.close(error)
    this.rpc.close(error)
  }
}

function validate(method: string, params: unknown): void {
  const { error } = hostParams[method as keyof typeof hostParams].safeParse(params)
  if (error) throw new Error(`its "${method}" message is malformed: ${z.prettifyError(error)}`)
}

function startAdvice(ending: string): string {
  if (!/extension/i.test(ending)) return 'Check that "pi --mode rpc" starts in a terminal, then send the prompt again.'
  return 'To switch that extension off, run "pi config" or move its file away. Then send the prompt again.'
}
