// The transport of DSH's web API: calls over HTTP, and streams that share one WebSocket.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import type { DshProcess } from './dsh-process.ts'
import type { Json } from './json.ts'
import { within } from './wait.ts'

export class WebClient {
  /** The address with its login token, as DSH printed it. */
  url: string
  dsh: DshProcess
  #cookie: string
  #socket: WebSocket
  #streams = new Map<string, (message: Json) => void>()

  private constructor(dsh: DshProcess, url: string, cookie: string) {
    this.dsh = dsh
    this.url = url
    this.#cookie = cookie
    this.#socket = new WebSocket(new URL('/api/remote.mux', url), { headers: { cookie } } as Json)
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data)
      this.#streams.get(message.streamId)?.(message)
      dsh.changes.notify()
    }
  }

  static async connect(dsh: DshProcess) {
    const [, url = ''] = await dsh.until('the web address', () => dsh.stdout.match(/dsh web: (http\S+)\s/))
    const login = await within('the login', fetch(url, { redirect: 'manual' }), dsh)
    const cookies = login.headers.getSetCookie().map((line) => line.split(';')[0])
    const client = new WebClient(dsh, url, cookies.join('; '))
    await within('the WebSocket', once(client.#socket, 'open'), dsh)
    return client
  }

  /** Rejects with an error that carries the host's `code` and `details`. */
  async call(method: string, args: Json = {}): Promise<Json> {
    const exchange = async () => {
      const response = await fetch(new URL(`/api/${method}`, this.url), {
        method: 'POST',
        headers: { cookie: this.#cookie, 'content-type': 'application/json' },
        body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload: { args } }),
      })
      if (!response.ok) throw new Error(`HTTP ${response.status} ${await response.text()}`)
      return ((await response.json()) as Json).result
    }
    const explained = exchange().catch((cause) => {
      throw new Error(`${method} failed: ${cause.message}\n${this.dsh.explain()}`, { cause })
    })
    const { ok, value, error } = await within(`the answer to ${method}`, explained, this.dsh)
    if (ok) return value
    const message = `${method} failed: ${error.code}: ${error.message}\n${this.dsh.explain()}`
    throw Object.assign(new Error(message), { code: error.code, details: error.details })
  }

  /** Opens a stream and waits for its first item. The result throws if the stream has failed since. */
  async open(endpoint: string, args: Json, onItem: (item: Json) => void): Promise<() => void> {
    const streamId = randomUUID()
    let started = false
    let failure: Json
    this.#streams.set(streamId, (message) => {
      if (message.type === 'error') failure = message.error
      if (message.type !== 'item') return
      started = true
      onItem(message.value)
    })
    const assertHealthy = () => {
      if (failure) throw new Error(`${endpoint} failed: ${JSON.stringify(failure)}\n${this.dsh.explain()}`)
    }
    this.#socket.send(JSON.stringify({ type: 'open', streamId, endpoint, payload: { args } }))
    await this.dsh.until(`the start of ${endpoint}`, () => started || failure)
    if (!started) assertHealthy()
    return assertHealthy
  }

  /** Every event of a session, without resuming its agent. */
  async events(sessionId: string, address: Json = { kind: 'session', sessionId }): Promise<Json[]> {
    const projections = await this.call('session/projections', { request: { sessionId } })
    if (!projections) throw new Error(`DSH does not know the session ${sessionId}`)
    let events: Json[] = []
    for (let more = true; more; ) {
      const request = { address, throughSeq: projections.asOfSeq, beforeSeq: events[0]?.seq, maxMessages: 500 }
      const page = await this.call('session/page', { request })
      events = page.records.map((record: Json) => record.event).concat(events)
      more = page.hasMore
    }
    return events
  }

  close() {
    this.#socket.close()
  }
}
