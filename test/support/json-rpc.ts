import type { DshProcess } from './dsh-process.ts'
import type { Json } from './json.ts'

/** JSON-RPC with one message per line, on a DSH's stdin and stdout. */
export class JsonRpc {
  dsh: DshProcess
  /** Everything that DSH sent unasked, requests included, as `{ method, params }`. */
  received: Json[] = []
  /** Lines on stdout that were not JSON. */
  noise: string[] = []
  #replies = new Map<number, Json>()
  #nextId = 1

  constructor(dsh: DshProcess, answer?: (method: string, params: Json) => Json) {
    this.dsh = dsh
    let partial = ''
    dsh.child.stdout.on('data', (text: string) => {
      const lines = (partial + text).split('\n')
      partial = lines.pop() ?? ''
      for (const line of lines) this.#receive(line, answer)
      dsh.changes.notify()
    })
  }

  async call(method: string, params: Json = {}, timeoutMs?: number): Promise<Json> {
    const id = this.#nextId++
    this.#send({ id, method, params })
    const { result, error } = await this.dsh.until(`the answer to ${method}`, () => this.#replies.get(id), timeoutMs)
    if (!error) return result
    const detail = error.data === undefined ? '' : ` ${JSON.stringify(error.data)}`
    const message = `${method} failed: ${error.message}${detail}\n--- stderr of DSH ---\n${this.dsh.stderr}`
    throw Object.assign(new Error(message), { code: error.code, data: error.data })
  }

  notify(method: string, params: Json) {
    this.#send({ method, params })
  }

  /** The parameters of each message received with this method. */
  paramsOf(method: string): Json[] {
    return this.received.filter((message) => message.method === method).map((message) => message.params)
  }

  /** Closes stdin, and resolves with the exit code. */
  close() {
    this.dsh.processes()
    this.dsh.child.stdin.end()
    return this.dsh.finished()
  }

  #receive(line: string, answer?: (method: string, params: Json) => Json) {
    let message: Json
    try {
      message = JSON.parse(line)
    } catch {
      this.noise.push(line)
      return
    }
    const { id, method, params } = message
    if (method === undefined) {
      this.#replies.set(id, message)
      return
    }
    this.received.push(message)
    if (id === undefined) return
    void Promise.resolve(answer?.(method, params)).then((result) => result !== undefined && this.#send({ id, result }))
  }

  #send(message: Json) {
    this.dsh.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  }
}
