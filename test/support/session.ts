import { randomUUID } from 'node:crypto'
import type { ApprovalHandler, QuestionHandler } from './dialogs.ts'
import type { Host } from './host.ts'
import type { Json } from './json.ts'
import { parseRoute } from './rows.ts'
import { readTurn, streamedText, type Turn } from './turn.ts'
import { until } from './wait.ts'
import type { WebClient } from './web-client.ts'

/** Text, or the parts of a prompt. */
export type Content = string | Json[]

export const partsOf = (content: Content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content)

export function addressOf(id: string, parentId?: string) {
  return parentId
    ? { kind: 'subagent', parentSessionId: parentId, childSessionId: id, mode: 'unknown' }
    : { kind: 'session', sessionId: id }
}

/** A session as the browser has it: driven through the web API, and followed live. */
export class Session {
  host: Host
  id: string
  /** The events received so far. */
  log: Json[] = []
  /** The live frames received from the present host. */
  frames: Json[] = []
  /** How much of the past to ask for when following starts. */
  page: Json = { maxMessages: 100_000 }
  onApproval: ApprovalHandler | undefined
  onQuestion: QuestionHandler | undefined
  #address: Json
  #following: { client: WebClient; opened: Promise<() => void> } | undefined
  #lastTurn = 0

  constructor(host: Host, id: string, parentId?: string) {
    this.host = host
    this.id = id
    this.#address = addressOf(id, parentId)
  }

  get approvals() {
    return this.host.approvals.filter(({ sessionId }) => sessionId === this.id)
  }

  get questions() {
    return this.host.questions.filter(({ sessionId }) => sessionId === this.id)
  }

  /** Queues a prompt, and resolves with the turn that starts next. */
  async prompt(content: Content, timeoutMs?: number): Promise<Turn> {
    const requestId = await this.send(content)
    const queued = await this.waitFor(
      ({ type, data }) =>
        type === 'agent/inbox/spliced' && data.inserted.some((m: Json) => m.source.rpcId === requestId),
    )
    const start = await this.waitFor(({ type, seq }) => type === 'turn/start' && seq > queued.seq, timeoutMs)
    return this.turn(start.data.turn, timeoutMs)
  }

  /** Resolves with the request's id as soon as the host has accepted it. */
  async send(content: Content, mode = 'queue') {
    const requestId = randomUUID()
    await this.#call('session/prompt', { requestId, mode, content: partsOf(content) })
    return requestId
  }

  steer(content: Content) {
    return this.send(content, 'steer')
  }

  stop() {
    return this.#call('session/cancel')
  }

  /** Waits for the end of a turn: by default, the one after the last that this object gave or found finished. */
  async turn(wanted?: number, timeoutMs?: number): Promise<Turn> {
    await this.follow()
    const number = wanted ?? this.#lastTurn + 1
    const turn = await this.until(`the end of turn ${number}`, () => readTurn(this.log, this.frames, number), timeoutMs)
    this.#lastTurn = Math.max(this.#lastTurn, number)
    return turn
  }

  /** The first event, past or future, of a type or that a function accepts. */
  waitFor(match: string | ((event: Json) => unknown), timeoutMs?: number): Promise<Json> {
    const accepts = typeof match === 'string' ? (event: Json) => event.type === match : match
    return this.until(`the event ${match}`, () => this.log.find(accepts), timeoutMs)
  }

  /** Waits until the live deltas hold `text`. */
  async streamed(text: string) {
    await this.until(`"${text}" to be streamed`, () => streamedText(this.frames).includes(text))
  }

  async idle() {
    const isIdle = async () => !(await this.host.list()).find(({ sessionId }) => sessionId === this.id).running
    await until('the session to be idle', isIdle, { explain: this.#explain })
  }

  async until<T>(what: string, probe: () => T, timeoutMs?: number) {
    const assertHealthy = await this.follow()
    const check = () => probe() || (assertHealthy() as undefined)
    return this.host.client.dsh.until(what, check, timeoutMs, this.#explain)
  }

  /** The whole log as the host has it now, or its events of one type. */
  async events(type?: string): Promise<Json[]> {
    const events = await this.host.client.events(this.id, this.#address)
    return type ? events.filter((event) => event.type === type) : events
  }

  async projections(): Promise<Json> {
    return (await this.host.call('session/projections', { request: { sessionId: this.id } })).values
  }

  /** `action` is `{ kind: 'edit', content }`, `{ kind: 'remove' }` or `{ kind: 'steer' }`. */
  updateQueue(itemId: string, action: Json) {
    const content = action.content && partsOf(action.content)
    return this.#call('session/updateQueue', { itemId, action: { ...action, content } })
  }

  async fork(atSeq?: number) {
    return this.host.open((await this.#call('session/fork', { atSeq })).sessionId)
  }

  /** The pick also becomes the default, unless it is a DSH route and the world has a `defaultModel`. */
  async selectModel(route: string, reasoningEffort?: string) {
    // On the first boot of a home, pi's models arrive a moment after the host.
    const listed = async () =>
      (await this.host.call('session/modelCatalog')).routableProviders.some((id: string) => id.startsWith('pi-'))
    if (route.startsWith('pi-')) await until("pi's models", listed, { explain: this.#explain })
    return this.#call('session/selectModel', { ...parseRoute(route), reasoningEffort })
  }

  /** Runs a line such as `/compact`. Gives `{ kind, text }`, or undefined for an unknown command. */
  async command(line: string): Promise<Json> {
    await this.follow()
    return (await this.host.call('commands/execute', { agentId: this.id, line, submittedAttachments: [] }))?.result
  }

  commands(): Promise<Json[]> {
    return this.host.call('commands/list', { agentId: this.id })
  }

  /** Its subagents so far. */
  async children() {
    const all = await this.host.list()
    const own = all.filter(({ parentSessionId, origin }) => origin === 'subagent' && parentSessionId === this.id)
    return Promise.all(own.map(({ sessionId }) => this.host.open(sessionId, this.id)))
  }

  /** Follows the session on the present host, once. Whatever needs it calls this. */
  follow() {
    const { client } = this.host
    if (this.#following?.client !== client) this.#following = { client, opened: this.#open(client) }
    return this.#following.opened
  }

  async #open(client: WebClient) {
    const request = { address: this.#address, assistantStream: true, ...this.page }
    this.frames = []
    return client.open('session/follow', { request }, (item) => {
      if (item.type === 'event') this.log.push(item.event)
      else if (item.type === 'assistant-stream') this.frames.push({ ...item.frame, at: performance.now() })
      else if (item.type === 'snapshot') {
        this.log = item.records.map((record: Json) => record.event)
        this.#lastTurn = this.log.findLast(({ type }) => type === 'turn/end')?.data.turn ?? 0
      }
    })
  }

  async #call(method: string, request: Json = {}) {
    await this.follow()
    return this.host.call(method, { request: { sessionId: this.id, ...request } })
  }

  #explain = () => {
    const lines = this.log
      .slice(-15)
      .map(({ seq, type, data }) => `${seq} ${type} ${JSON.stringify(data).slice(0, 200)}`)
    return `--- last events of ${this.id} ---\n${lines.join('\n')}\n${this.host.client.dsh.explain()}`
  }
}
