import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text as readText } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Json } from '../json.ts'
import { Changes } from '../wait.ts'
import { apiOf, type ModelRequest, readRequest } from './request.ts'
import { type Answer, encoders, errorBody, overflowBody } from './wire.ts'

export interface ReplyOptions {
  /** A list is sent as one delta per item. */
  reasoning?: string | string[]
  text?: string | string[]
  calls?: { name: string; args?: Json; rawArgs?: string; id?: string }[]
  /** `input` leaves out the cached tokens. */
  usage?: Partial<Answer['usage']>
  finish?: 'length'
  /** Silence before the first byte. */
  delayMs?: number
  /** A pause after each delta. */
  intervalMs?: number
  /** Stall after the content, until the client goes away or `release()` is called. */
  hold?: boolean
  /** End the stream without a finish. */
  cut?: boolean
  /** Fail with this HTTP status (400 if only `error` is given) and message. */
  status?: number
  error?: string
}

export type Reply = string | ReplyOptions | ((request: ModelRequest) => Reply | Promise<Reply>)

const TITLE = 'Scripted title'
const SUMMARY = 'Scripted summary'

/** A model server on loopback that says what it is told to, and records what it was asked. */
export class ScriptedModel {
  origin = ''
  /** Every request, titles and summaries included. */
  all: ModelRequest[] = []
  /** The chat requests. */
  requests: ModelRequest[] = []
  title: Reply = TITLE
  summary: Reply = SUMMARY
  /** Chat requests of more tokens than this are refused as the API would refuse them. */
  contextWindow: number | undefined
  /** Added to a failed wait. */
  explain = () => ''

  #queue: Reply[] = []
  #standing: Reply = 'ok'
  #cursor = 0
  #serial = 0
  #released = Promise.withResolvers<void>()
  #changes = new Changes()
  #server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    this.#serve(incoming, response).catch((error) => {
      if (response.destroyed) return
      if (response.headersSent) response.destroy(error)
      else sendJson(response, 400, errorBody('chat', 400, `The scripted model failed: ${error.stack}`))
    })
  })

  static async start() {
    const model = new ScriptedModel()
    await once(model.#server.listen(0, '127.0.0.1'), 'listening')
    model.origin = `http://127.0.0.1:${(model.#server.address() as AddressInfo).port}`
    return model
  }

  get last(): ModelRequest {
    const request = this.requests.at(-1)
    if (!request) throw new Error(`The model has had no chat request.\n${this.explain()}`)
    return request
  }

  /** Queues replies, one for each chat request. */
  script(...replies: Reply[]) {
    if (this.#queue.length === 0) this.#cursor = this.requests.length
    this.#queue.push(...replies)
  }

  /** Sets what answers while the queue is empty. */
  respond(reply: Reply) {
    this.#standing = reply
  }

  /** The chat requests one by one, from the first that the latest script answers, whether or not it has arrived. */
  next(): Promise<ModelRequest> {
    const index = this.#cursor++
    return this.until('a model request', () => this.requests[index])
  }

  /** Looks again whenever a request arrives or closes. */
  until<T>(what: string, probe: () => T, timeoutMs?: number) {
    return this.#changes.until(what, probe, { timeoutMs, explain: this.explain })
  }

  /** Lets the held replies of all requests received so far finish. */
  release() {
    this.#released.resolve()
    this.#released = Promise.withResolvers()
  }

  reset() {
    this.release()
    this.all = []
    this.requests = []
    this.title = TITLE
    this.summary = SUMMARY
    this.contextWindow = undefined
    this.#queue = []
    this.#standing = 'ok'
    this.#cursor = 0
  }

  async close() {
    this.#server.close().closeAllConnections()
    await once(this.#server, 'close')
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse) {
    const path = new URL(incoming.url ?? '/', this.origin).pathname
    const raw = await readText(incoming)
    const api = apiOf(path)
    if (!api) return sendJson(response, 404, errorBody('chat', 404, `Nothing is served at ${path}`))

    const request = readRequest(api, path, incoming.headers, raw)
    const gone = new AbortController()
    const closed = once(response, 'close').then(() => {
      request.closedEarly = !response.writableEnded
      gone.abort()
      this.#changes.notify()
    })
    const released = Promise.race([this.#released.promise, closed])
    this.all.push(request)
    if (request.kind === 'chat') this.requests.push(request)
    this.#changes.notify()

    const tokens = Math.ceil(request.text.length / 4)
    if (request.kind === 'chat' && this.contextWindow && tokens > this.contextWindow) {
      return sendJson(response, 400, overflowBody(api, request.provider, tokens, this.contextWindow))
    }
    const reply = await this.#replyTo(request)
    if (reply.delayMs) await sleep(reply.delayMs, undefined, gone)
    if (reply.status || reply.error) {
      const status = reply.status ?? 400
      return sendJson(response, status, errorBody(api, status, reply.error ?? 'Scripted failure'))
    }

    const { content, ending } = encoders[api](answerOf(reply, ++this.#serial, request.model, tokens))
    response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' })
    for (const part of reply.intervalMs ? content : [content.join('')]) {
      response.write(part)
      if (reply.intervalMs) await sleep(reply.intervalMs, undefined, gone)
    }
    if (reply.hold) await released
    if (!gone.signal.aborted) response.end(reply.cut ? '' : ending.join(''))
  }

  async #replyTo(request: ModelRequest): Promise<ReplyOptions> {
    let reply = request.kind === 'chat' ? (this.#queue.shift() ?? this.#standing) : this[request.kind]
    while (typeof reply === 'function') reply = await reply(request)
    return typeof reply === 'string' ? { text: reply } : reply
  }
}

function answerOf(reply: ReplyOptions, serial: number, model: string, input: number): Answer {
  const reasoning = [reply.reasoning ?? []].flat()
  const text = [reply.text ?? []].flat()
  const calls = (reply.calls ?? []).map(({ id, name, args = {}, rawArgs }, index) => ({
    // Serials repeat across servers, and a resumed session must not meet an id twice.
    id: id ?? `call_${Date.now().toString(36)}_${serial}_${index}`,
    name,
    args: rawArgs ?? JSON.stringify(args),
  }))
  const output = Math.ceil([...reasoning, ...text, ...calls.map((call) => call.args)].join('').length / 4)
  const usage = { input, output, cached: 0, ...reply.usage }
  return { serial, model, reasoning, text, calls, usage, length: reply.finish === 'length' }
}

function sendJson(response: ServerResponse, status: number, body: Json) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
}
