import type { Duplex } from 'node:stream'
import { messageOf } from './errors.ts'
import { splitLines } from './lines.ts'

/** Methods by name. One that returns `void` is a notification; any other is a call. */
export type Api<T> = { [K in keyof T]: (params: never) => unknown }
type Params<F> = F extends (params: infer P) => unknown ? P : never
type Result<F> = F extends (params: never) => infer R ? R : never

/** A handler's signal aborts when the caller cancels or the pipe closes. */
export type Handlers<T> = {
  [K in keyof T]: (params: Params<T[K]>, signal: AbortSignal) => Result<T[K]> | Promise<Result<T[K]>>
}

interface Frame {
  id?: number
  method?: string
  params?: unknown
  result?: unknown
  error?: string
  cancel?: number
}

interface PeerOptions<Local> {
  handlers: Handlers<Local>
  /** Checks incoming parameters, and throws if they are malformed. */
  validate?: (method: string, params: unknown) => void
  /** The other side broke the protocol, or a notification's handler threw. The peer is unusable afterwards. */
  onFault: (error: Error) => void
  trace?: (line: string) => void
}

/**
 * One end of the private pipe between the host and the companion: JSON lines, in both directions.
 * Nothing that arrives is acted on until every earlier notification has been handled.
 */
export class Peer<Local extends Api<Local>, Remote extends Api<Remote>> {
  readonly #pipe: Duplex
  readonly #options: PeerOptions<Local>
  readonly #pending = new Map<number, PromiseWithResolvers<unknown>>()
  readonly #serving = new Map<number, AbortController>()
  readonly #closed = new AbortController()
  #inbound: Promise<void> = Promise.resolve()
  #lastId = 0

  constructor(pipe: Duplex, options: PeerOptions<Local>) {
    this.#pipe = pipe
    this.#options = options
    const feed = splitLines((line) => this.#enqueue(line))
    pipe.on('data', (chunk: Buffer) => {
      try {
        feed(chunk)
      } catch (error) {
        this.#fault(error)
      }
    })
  }

  notify<K extends keyof Remote & string>(method: K, params: Params<Remote[K]>): void {
    this.#send({ method, params })
  }

  /** Aborting `signal` asks the other side to stop. The call still waits for its answer. */
  async call<K extends keyof Remote & string>(
    method: K,
    params: Params<Remote[K]>,
    signal?: AbortSignal,
  ): Promise<Result<Remote[K]>> {
    this.#closed.signal.throwIfAborted()
    const id = ++this.#lastId
    const answer = Promise.withResolvers<unknown>()
    const cancel = (): void => this.#send({ cancel: id })
    this.#send({ id, method, params })
    this.#pending.set(id, answer)
    if (signal?.aborted) cancel()
    signal?.addEventListener('abort', cancel)
    try {
      return (await answer.promise) as Result<Remote[K]>
    } finally {
      this.#pending.delete(id)
      signal?.removeEventListener('abort', cancel)
    }
  }

  /** Resolves once all that has arrived so far is handled. */
  drained(): Promise<void> {
    return this.#inbound
  }

  /** Fails every open call with `reason`, and ignores whatever still arrives. */
  close(reason: Error): void {
    this.#closed.abort(reason)
    for (const answer of this.#pending.values()) answer.reject(this.#closed.signal.reason)
    for (const serving of this.#serving.values()) serving.abort(reason)
  }

  #send(frame: Frame): void {
    if (this.#closed.signal.aborted) return
    const line = `${JSON.stringify(frame)}\n`
    this.#options.trace?.(`> ${describe(frame, line)}`)
    this.#pipe.write(line)
  }

  #enqueue(line: string): void {
    this.#inbound = this.#inbound.then(() => this.#receive(line)).catch((error) => this.#fault(error))
  }

  async #receive(line: string): Promise<void> {
    if (this.#closed.signal.aborted) return
    const frame: Frame = JSON.parse(line)
    this.#options.trace?.(`< ${describe(frame, line)}`)
    const { id, method } = frame
    if (frame.cancel !== undefined) this.#serving.get(frame.cancel)?.abort()
    else if (method !== undefined) {
      if (!Object.hasOwn(this.#options.handlers, method)) throw new Error(`unknown message "${method}"`)
      this.#options.validate?.(method, frame.params)
      const handler = this.#options.handlers[method as keyof Local]
      const handle = async (signal: AbortSignal): Promise<unknown> => handler(frame.params as never, signal)
      if (id === undefined) await handle(this.#closed.signal)
      else void this.#serve(id, handle)
    } else if (id !== undefined) {
      if (frame.error === undefined) this.#pending.get(id)?.resolve(frame.result)
      else this.#pending.get(id)?.reject(new Error(frame.error))
    }
  }

  async #serve(id: number, handle: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const serving = new AbortController()
    this.#serving.set(id, serving)
    try {
      this.#send({ id, result: await handle(serving.signal) })
    } catch (error) {
      this.#send({ id, error: messageOf(error) })
    } finally {
      this.#serving.delete(id)
    }
  }

  #fault(error: unknown): void {
    if (!this.#closed.signal.aborted) this.#options.onFault(new Error(messageOf(error), { cause: error }))
  }
}

/** Names and sizes only: the parameters hold the user's text. */
function describe(frame: Frame, line: string): string {
  const kind = frame.method ?? (frame.cancel ? 'cancel' : frame.error === undefined ? 'result' : 'error')
  return `${kind} #${frame.id ?? frame.cancel ?? '-'} (${line.length} characters)`
}
