import { agentEvents } from '@deepseek-ai/dsh-agent'
import { createScope } from '@deepseek-ai/dsh-scope'
import { Compactions } from '../compaction/compactions.ts'
import { carrierWithoutCompaction } from '../compaction/exclusive.ts'
import type { Agent, AgentEvents, Context } from '../dsh/context.ts'
import { liveFrames } from '../dsh/log/turn.ts'
import type { CancelCause, InboxTarget, Message, Session } from '../dsh/types.ts'
import { Notices } from '../extensions/notices.ts'
import { Requests } from '../models/requests.ts'
import { Router } from '../models/router.ts'
import { Briefer } from '../tools/briefing.ts'
import { ToolCalls } from '../tools/calls.ts'
import { HostTools } from '../tools/host-tools.ts'
import { Commands } from './commands.ts'
import { Inbox } from './inbox.ts'
import { Input } from './input.ts'
import { Link } from './link.ts'
import { Recorder } from './recorder.ts'
import type { Runtime } from './runtime.ts'
import { Turn } from './turn.ts'

type Phase =
  | { kind: 'idle' }
  | { kind: 'maintenance'; stop: AbortController }
  | { kind: 'running'; stop: AbortController; turn?: Turn }

/** DSH's agent interface for one session: its queue, and the driver that turns the queue into turns. */
export class PiAgent implements Agent {
  readonly id: string
  readonly session: Session
  readonly options: Agent['options']
  readonly model: Agent['model']
  readonly ctx: Context
  readonly inbox: Inbox

  readonly runtime: Runtime
  readonly scope: ReturnType<typeof createScope>
  readonly events: AgentEvents
  readonly frames: ReturnType<typeof liveFrames>
  readonly link: Link
  readonly input: Input
  readonly recorder: Recorder
  readonly notices: Notices
  readonly router: Router
  readonly requests: Requests
  readonly briefer: Briefer
  readonly hostTools: HostTools
  readonly calls: ToolCalls
  readonly compactions: Compactions
  readonly commands: Commands

  #phase: Phase = { kind: 'idle' }
  #activity: Promise<unknown> = Promise.resolve()
  #interruption = new AbortController()
  /** Input has come that should start a turn. */
  #woken = false
  /** pi has work of its own that needs a turn. */
  #piWaits = false
  #disposed = false

  constructor(runtime: Runtime, session: Session, options: Agent['options']) {
    const { ctx, config, port, catalog, media, consent } = runtime
    this.id = session.id
    this.session = session
    this.options = options
    this.runtime = runtime
    this.model = port.modelFor(session, options)
    this.scope = createScope(ctx, this)
    this.ctx = this.scope.ctx
    this.events = agentEvents(ctx, this, carrierWithoutCompaction(this))
    this.frames = liveFrames(this.id, this.events)
    this.inbox = new Inbox(session, this.events, () => port.inboxOf(session))
    this.link = new Link(this)
    this.input = new Input(this)
    this.recorder = new Recorder(this)
    this.notices = new Notices(this)
    this.router = new Router(ctx, this, config, catalog)
    this.requests = new Requests(ctx, this, this.events, config)
    this.briefer = new Briefer(this, config.hostTools)
    this.hostTools = new HostTools(this, config.hostTools)
    this.calls = new ToolCalls({ agent: this, port, media, consent, addContext: (message) => this.inject(message) })
    this.compactions = new Compactions(this)
    this.commands = new Commands(this)
  }

  get status(): 'idle' | 'running' {
    return this.#phase.kind === 'running' ? 'running' : 'idle'
  }

  get busy(): boolean {
    return this.#phase.kind !== 'idle'
  }

  get turn(): Turn | undefined {
    return this.#phase.kind === 'running' ? this.#phase.turn : undefined
  }

  /** Aborts at the next Stop, also one that comes while no turn runs. */
  get interruption(): AbortSignal {
    return this.#interruption.signal
  }

  send(message: Message, target: InboxTarget, wake: boolean): void {
    // A stopped turn takes no more steps, so this is for the next one.
    const stopping = this.#phase.kind !== 'idle' && this.#phase.stop.signal.aborted
    this.inbox.append(wake && stopping ? 'next-turn' : target, message)
    if (!wake) return
    // The sender is told that this is accepted, and the running turn may not reach a checkpoint for a long time.
    if (this.busy) this.startFlush()
    this.#woken = true
    this.#drive()
  }

  followup(message: Message): void {
    this.send(message, 'next-turn', true)
  }

  steer(message: Message): void {
    this.send(message, 'next-step', true)
  }

  inject(message: Message): void {
    this.send(message, 'next-step', false)
  }

  /** Lets the disk work while something else does. The next checkpoint waits for this write, and meets its failure. */
  startFlush(): void {
    this.runtime.ctx.sessions.flush(this.session).catch(() => {})
  }

  wakeForPi(): void {
    this.#piWaits = true
    this.#drive()
  }

  /** pi is about to get a run, which sees to whatever it waits for. */
  attendPi(): void {
    this.#piWaits = false
  }

  cancel(cause: CancelCause, { keepInbox = false } = {}): void {
    this.#disposed ||= cause.kind === 'disposed'
    if (!keepInbox) this.inbox.clear()
    // What was queued before the Stop stays parked.
    if (!keepInbox || (this.#phase.kind === 'running' && !this.#phase.stop.signal.aborted)) this.#woken = false
    if (this.#phase.kind !== 'idle') this.#phase.stop.abort(cause)
    this.#interruption.abort()
    this.#interruption = new AbortController()
  }

  async whenIdle(): Promise<void> {
    while (this.busy) await this.#activity
  }

  /** Runs `job` while no turn can start. Input that arrives meanwhile runs afterwards. */
  runMaintenance<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.busy) throw new Error(`The agent "${this.id}" is busy.`)
    const stop = new AbortController()
    return this.#during({ kind: 'maintenance', stop }, () => job(stop.signal))
  }

  async #during<T>(phase: Phase, work: () => Promise<T>): Promise<T> {
    const done = Promise.withResolvers<void>()
    this.#activity = done.promise
    this.#enter(phase)
    try {
      return await work()
    } finally {
      this.#enter({ kind: 'idle' })
      this.#drive()
      done.resolve()
    }
  }

  #enter(phase: Phase): void {
    const before = this.status
    this.#phase = phase
    if (this.status !== before) this.events.emit('agent/status', { status: this.status })
  }

  #hasWork(): boolean {
    this.#woken &&= this.inbox.hasPending
    this.#piWaits &&= this.link.live !== undefined
    return !this.#disposed && (this.#woken || this.#piWaits)
  }

  #drive(): void {
    if (this.busy || !this.#hasWork()) return
    const phase: Phase = { kind: 'running', stop: new AbortController() }
    const turns = () => this.#during(phase, () => this.#turns(phase))
    this.runtime.ctx.agents.withInitiator(this, turns).catch((error) => {
      this.events.emit('agent/error', { turn: this.runtime.port.lastTurn(this.session), step: 0, error })
    })
  }

  async #turns(phase: Extract<Phase, { kind: 'running' }>): Promise<void> {
    while (!phase.stop.signal.aborted && this.#hasWork()) {
      const forPi = !this.#woken
      this.#woken = false
      this.#piWaits = false
      phase.turn = new Turn(this, phase.stop.signal)
      const { kind } = await phase.turn.run(forPi).finally(() => {
        phase.turn = undefined
      })
      // After a failure the queue stays parked, as after Stop.
      if (kind === 'error' || kind === 'blocked') this.#woken = false
      else if (kind !== 'aborted' && !forPi) this.#woken ||= this.inbox.nextTurn.length > 0
    }
  }
}
