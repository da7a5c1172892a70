/** pi's own RPC commands, on its stdin and stdout. */
import type { Readable, Writable } from 'node:stream'
import { z } from 'zod'
import { splitLines } from '../protocol/lines.ts'

export const piModel = z.object({
  provider: z.string(),
  id: z.string(),
  name: z.string(),
  reasoning: z.boolean(),
  input: z.array(z.string()),
  contextWindow: z.number(),
  thinkingLevelMap: z.record(z.string(), z.unknown()).optional(),
})
export const piCommand = z.object({
  name: z.string(),
  description: z.string().optional(),
  source: z.string(),
  sourceInfo: z.object({ path: z.string() }),
})
export type PiModel = z.infer<typeof piModel>
export type PiCommand = z.infer<typeof piCommand>

const answers = {
  get_available_models: z.object({ models: z.array(piModel) }),
  get_commands: z.object({ commands: z.array(piCommand) }),
  get_state: z.object({
    thinkingLevel: z.string(),
    model: z.object({ provider: z.string(), id: z.string() }).optional(),
  }),
  get_session_stats: z.object({
    contextUsage: z.object({ tokens: z.number().nullable(), contextWindow: z.number() }).optional(),
  }),
}
export type Query = keyof typeof answers
export type Answer<Q extends Query> = z.infer<(typeof answers)[Q]>

const response = z.object({ success: z.boolean(), data: z.unknown().optional(), error: z.string().optional() })
const ANSWER_MS = 30_000

export class Rpc {
  readonly #stdin: Writable
  readonly #pending = new Map<string, PromiseWithResolvers<string>>()
  #lastId = 0
  #closed: Error | undefined

  /** pi stalls if its stdout is not read. Its events are skipped: the companion reports them, in order. */
  constructor(stdin: Writable, stdout: Readable, onFault: (error: Error) => void) {
    this.#stdin = stdin
    const feed = splitLines((line) => {
      for (const [id, answer] of this.#pending) {
        // An extension's stray output may be glued to the front.
        const start = line.indexOf(`{"id":"${id}","type":"response"`)
        if (start !== -1) answer.resolve(line.slice(start))
      }
    })
    stdout.on('data', (chunk: Buffer) => {
      try {
        if (this.#pending.size > 0) feed(chunk)
      } catch (error) {
        onFault(error as Error)
      }
    })
  }

  async query<Q extends Query>(type: Q): Promise<Answer<Q>> {
    if (this.#closed) throw this.#closed
    const id = `dsh-${++this.#lastId}`
    const answer = Promise.withResolvers<string>()
    const timer = setTimeout(() => answer.reject(new Error(`pi did not answer ${type}.`)), ANSWER_MS)
    this.#pending.set(id, answer)
    this.#stdin.write(`${JSON.stringify({ id, type })}\n`)
    try {
      const { success, data, error } = response.parse(JSON.parse(await answer.promise))
      if (!success) throw new Error(`pi refused ${type}: ${error}`)
      return answers[type].parse(data) as Answer<Q>
    } finally {
      clearTimeout(timer)
      this.#pending.delete(id)
    }
  }

  close(reason: Error): void {
    this.#closed ??= reason
    for (const answer of this.#pending.values()) answer.reject(reason)
  }
}
