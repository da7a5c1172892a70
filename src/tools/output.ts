import type { Readable } from 'node:stream'

const TAIL_CHARACTERS = 16_384
/** More than the pipes can hold when a command ends. The rest is from a process that has left its group. */
const LATE_BYTES = 4 * 2 ** 20
/** Such a process may also keep the pipes open for ever. */
const LATE_MS = 1000

/** Passes a command's output to `take`, which pauses the command until it resolves. */
export class Output {
  readonly #streams: Readable[]
  readonly #take: (data: Buffer) => unknown
  readonly #forwarded: Promise<unknown>
  readonly #paused = new Map<Readable, (value?: unknown) => void>()
  #tail = ''
  /** Counts from the command's end. */
  #lateBytes: number | undefined

  constructor(streams: Readable[], take: (data: Buffer) => unknown) {
    this.#streams = streams
    this.#take = take
    this.#forwarded = Promise.allSettled(streams.map((stream) => this.#forward(stream)))
  }

  /** Called when the command has ended. Passes on the rest, however slow `take` is, and gives the last part. */
  async finish(): Promise<string> {
    this.#lateBytes = 0
    for (const resume of this.#paused.values()) resume()
    const giveUp = setTimeout(() => this.#streams.map((stream) => stream.destroy()), LATE_MS)
    await this.#forwarded
    clearTimeout(giveUp)
    return this.#tail
  }

  async #forward(stream: Readable): Promise<void> {
    for await (const data of stream as AsyncIterable<Buffer>) {
      this.#tail = (this.#tail + data.toString()).slice(-TAIL_CHARACTERS)
      const { promise: taken, resolve, reject } = Promise.withResolvers()
      Promise.resolve(this.#take(data)).then(resolve, reject)
      if (this.#lateBytes === undefined) this.#paused.set(stream, resolve)
      else {
        this.#lateBytes += data.length
        if (this.#lateBytes > LATE_BYTES) stream.destroy()
        resolve(null)
      }
      await taken
    }
  }
}
