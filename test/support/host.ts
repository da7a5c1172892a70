import { type ApprovalHandler, type Dialog, pickFirstOptions, type QuestionHandler, reject } from './dialogs.ts'
import type { Json } from './json.ts'
import { Session } from './session.ts'
import { until } from './wait.ts'
import { WebClient } from './web-client.ts'
import type { HostOptions, World } from './world.ts'

export interface SessionOptions {
  preset?: string
  /** A route to select, such as `pi-chat/mock`. */
  model?: string
  /** Another folder than the world's workspace. */
  workspace?: string
}

/** A world's web host. It stays the same object, and its sessions stay usable, across restarts. */
export class Host {
  world: World
  approvals: Dialog[] = []
  questions: Dialog[] = []
  /** The host's broadcasts, as `{ event, args }`. */
  emitted: Json[] = []
  /** These answer for every session that has no handler of its own. */
  onApproval = reject
  onQuestion = pickFirstOptions
  #client: WebClient | undefined
  #sessions = new Map<string, Session>()

  constructor(world: World) {
    this.world = world
  }

  get client(): WebClient {
    if (!this.#client) throw new Error('The host has not been started')
    return this.#client
  }

  get running() {
    return this.#client !== undefined && !this.#client.dsh.exit
  }

  /** What the latest run has printed. */
  get output() {
    return this.client.dsh.output
  }

  async start(changes: HostOptions = {}) {
    if (this.running) throw new Error('The host is already running')
    this.world.configure(changes)
    const dsh = this.world.boot('web', ['--no-open', '--port', '0'])
    this.#client = await WebClient.connect(dsh)
    if (dsh.output.includes('did not activate') && !this.world.options.allowBootFailures) {
      throw new Error(`A row failed to start.\n${dsh.explain()}`)
    }
    await this.#listen(this.#client)
    return this
  }

  async stop() {
    this.#client?.close()
    await this.#client?.dsh.stop()
  }

  /** SIGKILL. The turns that this cuts short may stay open. */
  async kill() {
    await this.client.dsh.stop('SIGKILL')
    this.client.close()
    this.world.excuseOpenTurns()
  }

  /** `changes` replace the world's options from here on. */
  async restart(changes?: HostOptions) {
    await this.stop()
    return this.start(changes)
  }

  call(method: string, args?: Json) {
    return this.client.call(method, args)
  }

  processes() {
    return this.client.dsh.processes()
  }

  pi(folder?: string) {
    return this.client.dsh.pi(folder)
  }

  /** Looks again whenever the host prints or sends something. */
  until<T>(what: string, probe: () => T, timeoutMs?: number) {
    return this.client.dsh.until(what, probe, timeoutMs)
  }

  async addWorkspace(path = this.world.workspace): Promise<string> {
    const { workspace } = await this.call('workspace/create', { request: { path } })
    return workspace.workspaceId
  }

  /** Creates a session and follows it. */
  async session({ preset, model, workspace }: SessionOptions = {}) {
    const request = { workspaceId: await this.addWorkspace(workspace), agentPreset: preset }
    const session = await this.open((await this.call('session/create', { request })).sessionId)
    if (model) await session.selectModel(model)
    return session
  }

  /** Follows a stored session, which resumes its agent. A subagent needs its parent's id. */
  async open(id: string, parentId?: string) {
    const session = this.#sessions.get(id) ?? new Session(this, id, parentId)
    this.#sessions.set(id, session)
    await session.follow()
    return session
  }

  /** Summaries of all sessions, subagents included. */
  async list(): Promise<Json[]> {
    return (await this.call('session/list', { _request: {} })).items
  }

  /** Ends what a test left running and forgets what it recorded, so that the next can share the host. */
  async reset() {
    this.world.model.reset()
    // A subagent cannot be stopped from here, and wakes its parent when it ends, so keep looking until all are idle.
    const allIdle = async () => {
      const busy = (await this.list()).filter(({ running }) => running)
      for (const { sessionId, origin } of busy) {
        if (origin !== 'subagent') await this.call('session/cancel', { request: { sessionId } })
      }
      return busy.length === 0
    }
    await until('the sessions that the test left running to end', allIdle, this.client.dsh)
    this.approvals = []
    this.questions = []
    this.emitted = []
    this.onApproval = reject
    this.onQuestion = pickFirstOptions
  }

  async #listen(client: WebClient) {
    let clientId = ''
    const dialogs = new Map<string, Dialog>()
    const answer = async ({ event, eventId, agentId, request }: Json) => {
      const dialog: Dialog = { sessionId: agentId, request }
      dialogs.set(eventId, dialog)
      const session = this.#sessions.get(agentId)
      const isApproval = event === 'approval/request'
      const handler: ApprovalHandler | QuestionHandler = isApproval
        ? (session?.onApproval ?? this.onApproval)
        : (session?.onQuestion ?? this.onQuestion)
      this[isApproval ? 'approvals' : 'questions'].push(dialog)
      dialog.answer = await handler(request)
      if (dialog.answer === undefined || dialog.withdrawn || client.dsh.exit) return
      const value = isApproval ? dialog.answer : { answers: dialog.answer }
      await client.call('$events/result', { clientId, eventId, outcome: { kind: 'result', value } })
    }
    await client.open('$events', {}, (item) => {
      if (item.type === 'ready') clientId = item.clientId
      else if (item.type === 'emit') this.emitted.push(item)
      // Left unhandled on purpose: a handler that throws must fail the run.
      else if (item.type === 'waterfall') void answer(item)
      else if (item.type === 'cancel') Object.assign(dialogs.get(item.eventId) ?? {}, { withdrawn: true })
    })
  }
}
