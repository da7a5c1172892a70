import { setTimeout as delay } from 'node:timers/promises'
import { errorChain, LlmError } from '@deepseek-ai/dsh-llm'
import type { StepLog } from '../dsh/log/step.ts'
import { TurnLog } from '../dsh/log/turn.ts'
import type { CancelCause, TurnEnd } from '../dsh/types.ts'
import { PiError } from '../pi/process.ts'
import type { RunOutcome } from '../protocol/companion-api.ts'
import { messageOf } from '../protocol/errors.ts'
import type { RunApi } from '../protocol/host-api.ts'
import type { Handlers } from '../protocol/peer.ts'
import { failureOf } from '../translate/errors.ts'
import { orAbort } from './abort.ts'
import type { PiAgent } from './agent.ts'
import { admit, Blocked, type OpenStep, openStep, sendRequest } from './steps.ts'

/** How long tools and streams have to notice that the turn has ended. */
const DRAIN_MS = 600
const DISK_FAULT = /^(ENOSPC|EDQUOT|EROFS):/

/**
 * One DSH turn. The host opens a step and hands it to pi. pi runs until it is idle, and calls back
 * for each further step, each request and each tool call. Input that is left then starts another run.
 */
export class Turn {
  readonly #agent: PiAgent
  readonly #log: TurnLog
  readonly #stop: AbortSignal
  /** Aborts, with the error, when the turn cannot go on. */
  readonly #failed = new AbortController()
  readonly #signal: AbortSignal
  readonly #serving = new Set<Promise<unknown>>()
  #step: OpenStep | undefined

  constructor(agent: PiAgent, stop: AbortSignal) {
    this.#agent = agent
    this.#stop = stop
    this.#signal = AbortSignal.any([stop, this.#failed.signal])
    // A stopped /compact may still be winding down, and no turn can start inside a compaction.
    agent.compactions.abandon()
    this.#log = new TurnLog(agent.session, agent.runtime.port.lastTurn(agent.session) + 1, agent.frames)
  }

  /** `forPi`: the turn is for work that pi began by itself, and takes no prompt from the queue. */
  async run(forPi: boolean): Promise<TurnEnd> {
    const agent = this.#agent
    let end: TurnEnd = { kind: 'completed' }
    agent.requests.cutOff = false
    try {
      await agent.link.inUse(() => this.#steps(forPi))
      if (agent.requests.cutOff) end = { kind: 'max-tokens' }
    } catch (error) {
      this.#failed.abort(error)
      end = this.#endOf(this.#failed.signal.reason)
    }
    if (this.#serving.size > 0)
      await Promise.race([Promise.allSettled(this.#serving), delay(DRAIN_MS, 0, { ref: false })])
    this.#failed.abort(new Error('The turn is over.'))
    await agent.calls.endStep()
    agent.compactions.abandon()
    try {
      this.#log.settle(end)
      agent.input.endTurn(this.#log)
    } finally {
      this.#log.close(end)
    }
    return end
  }

  async #steps(forPi: boolean): Promise<void> {
    const agent = this.#agent
    const signal = this.#signal
    // pi starts while DSH's plugins prepare the step. Its failure is met where it is awaited.
    const starting = agent.link.ensure(signal, forPi)
    starting.catch(() => {})
    for (let first = true; first || agent.inbox.nextStep.length > 0; first = false) {
      const adopting = first && forPi
      const admitted = await orAbort(admit(agent, this.#log, first && !forPi, signal), signal)
      if (admitted.messages.length === 0 && !adopting) return
      const start = !adopting || admitted.messages.some(({ source }) => source.kind === 'user')
      this.#step = await openStep(agent, this.#log, admitted, await starting)
      await this.#runPi(this.#step, start)
      await this.#closeStep()
      if (agent.inbox.nextStep.length === 0) {
        await orAbort(agent.events.serial('agent/turn-stopping', { turn: this.#log.turn, signal }), signal)
      }
    }
  }

  async #closeStep(): Promise<void> {
    this.#log.closeStep()
    await this.#agent.calls.endStep()
  }

  async #runPi({ plan, live }: OpenStep, start: boolean): Promise<void> {
    const { pi } = live
    this.#signal.throwIfAborted()
    this.#agent.attendPi()
    this.#agent.requests.failure = undefined
    live.runs++
    try {
      this.#check(await pi.stoppable(pi.peer.call('run', { plan, start }), this.#signal))
    } catch (error) {
      if (error instanceof PiError) this.#agent.input.piDiedOn(plan)
      if (this.#agent.requests.failure || !DISK_FAULT.test(messageOf(error))) throw error
      // pi could not add to its session file, and may have lost its place.
      live.mirror.drift()
      throw this.#agent.runtime.store.cannotWrite(error)
    }
  }

  /** What pi calls while it runs. */
  readonly handlers: Handlers<RunApi> = {
    step: () =>
      this.#serve(async () => {
        const { live } = this.#current
        await this.#closeStep()
        const admitted = await admit(this.#agent, this.#log, false, this.#signal)
        this.#step = await openStep(this.#agent, this.#log, admitted, live)
        return this.#step.plan
      }),
    request: async (request, cancelled) => {
      // pi says each of these only once, so they count even if the request goes no further.
      const { live } = this.#current
      live.prompt = request.prompt ?? live.prompt
      live.tools = request.tools ?? live.tools
      try {
        return await this.#serve(
          (signal) => sendRequest(this.#agent, this.#log.step, this.#current, request, signal),
          cancelled,
        )
      } finally {
        await this.#agent.recorder.record(request.entries.splice(0))
      }
    },
    deltas: (deltas) => {
      for (const delta of deltas) this.#log.step.attempt?.push(delta)
    },
    failed: ({ message, overflow }) =>
      this.#serve((signal) =>
        this.#agent.requests.failed(this.#log.step, this.#current.route, failureOf(message, overflow), signal),
      ),
    retrying: (schedule) => this.#agent.requests.retrying(this.#log.step, schedule),
    tool: (request, cancelled) =>
      this.#serve((signal) => {
        const { live, cwd, plan } = this.#current
        this.#agent.hostTools.noteCall(request.name, request.arguments)
        return this.#agent.calls.run(
          request,
          { step: this.#log.step, process: live.pi, cwd, disabled: plan.loadout.disabled },
          signal,
        )
      }, cancelled),
    exec: (request, cancelled) => this.#agent.calls.exec(request, AbortSignal.any([this.#signal, cancelled])),
    write: (request) => this.#agent.calls.write(request),
  }

  /** Fails closed: whatever goes wrong in a hold stops the run, unless pi itself has given up the wait. */
  #serve<T>(work: (signal: AbortSignal) => Promise<T>, cancelled?: AbortSignal): Promise<T> {
    const signal = cancelled ? AbortSignal.any([this.#signal, cancelled]) : this.#signal
    const served = (async () => {
      this.#signal.throwIfAborted()
      // A callback from pi's pipe has no initiator, and the goal tools refuse a call without one.
      return this.#agent.runtime.ctx.agents.withInitiator(this.#agent, () => work(signal))
    })()
    this.#serving.add(served)
    return served
      .catch((error) => {
        if (!cancelled?.aborted) this.#failed.abort(error)
        throw error
      })
      .finally(() => this.#serving.delete(served))
  }

  #check({ error, aborted }: RunOutcome): void {
    this.#signal.throwIfAborted()
    if (aborted) throw new StoppedByExtension()
    if (error === undefined) return
    const known = this.#agent.requests.failure
    // An error that no request explains came from pi itself, whose state is then in doubt.
    if (!known && !this.#log.step.attempt) this.#current.live.mirror.drift()
    const failure = known ?? failureOf(error)
    const message = [failure.message, this.#agent.compactions.problem].filter(Boolean).join('\n')
    throw new LlmError(message, failure.code, failure)
  }

  #endOf(error: unknown): TurnEnd {
    if (this.#stop.aborted) {
      // `fetch` adds a stack to an abort reason, which the log would refuse.
      const cause: CancelCause = this.#stop.reason
      return {
        kind: 'aborted',
        reason: cause.kind === 'hook' ? { kind: 'hook', reason: cause.reason } : { kind: cause.kind },
      }
    }
    if (error instanceof Blocked) return { kind: 'blocked' }
    if (error instanceof StoppedByExtension)
      return { kind: 'aborted', reason: { kind: 'hook', reason: 'A pi extension stopped the run.' } }
    this.#agent.events.emit('agent/error', { turn: this.#log.turn, step: this.#log.steps, error })
    return {
      kind: 'error',
      error: error instanceof LlmError ? error.failure : { message: errorChain(error), code: 'PI_ERROR' },
    }
  }

  get #current() {
    if (!this.#step) throw new Error('pi spoke before its first step.')
    return this.#step
  }

  get openStep(): StepLog | undefined {
    return this.#log.inStep ? this.#log.step : undefined
  }

  get number(): number {
    return this.#log.turn
  }
}

class StoppedByExtension extends Error {}
