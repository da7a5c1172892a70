import type { AgentMessage } from '@earendil-works/pi-agent-core'
import type { AgentSession } from '@earendil-works/pi-coding-agent'
import type { Delivery, RunOutcome, StepPlan } from '../protocol/companion-api.ts'
import type { Entries } from './entries.ts'
import { Hold } from './hold.ts'
import type { Host } from './host.ts'
import { adopt, asPrompt, prepare, preparePast } from './input.ts'
import { errorTextOf } from './session.ts'

interface Stage {
  /** Sets the step's briefing, tools and model. True if the system prompt may have changed. */
  apply(plan: StepPlan): Promise<boolean>
  /** Whether a tool of this step asked to end the turn. */
  concluded(): boolean
}

/**
 * Keeps pi's loop in step with the host. pi sends a request only inside a step that the host has opened,
 * and only while the host attends. What pi starts by itself waits until the host has opened a turn for it.
 */
export class Loop {
  readonly #session: AgentSession
  readonly #host: Host
  readonly #entries: Entries
  readonly #stage: Stage
  readonly #hold = new Hold()
  #attended = false
  #runs = 0
  #stepOpen = false
  #stopped = false
  #outcome: RunOutcome = { aborted: false }
  /** Input of the open step that is not in pi's session yet. */
  #input: AgentMessage[] = []
  /** Set from the moment a prompt is handed to pi until its run begins. */
  #opening: { lead: Delivery; before: AgentMessage[] } | undefined
  /** Extensions' prompts. pi counts as idle while one is still in its input hooks. */
  readonly #sending = new Set<Promise<void>>()

  constructor(session: AgentSession, host: Host, entries: Entries, stage: Stage) {
    this.#session = session
    this.#host = host
    this.#entries = entries
    this.#stage = stage
    this.#holdSteps()
    this.#watch()
  }

  async run(plan: StepPlan, start: boolean): Promise<RunOutcome> {
    this.#runs++
    this.#stopped = false
    this.#outcome = { aborted: false }
    await this.#stage.apply(plan)
    await this.#catchUp(plan.past)
    this.#stepOpen = true
    await this.attended(async () => {
      try {
        await this.#deliver(plan.input, start)
        await this.#settled()
      } finally {
        // If the prompt never ran, the host logs it and what follows it.
        this.#entries.append(this.#opening?.before ?? this.#input)
        this.#input = []
        this.#opening = undefined
        this.#stepOpen = false
      }
    })
    return this.#outcome
  }

  /** Runs `work` with the host listening, and reports all that it added to the session. */
  async attended(work: () => Promise<unknown>): Promise<void> {
    this.#attended = true
    try {
      await work()
    } finally {
      this.report()
      this.#attended = false
      this.#hold.close()
      if (!this.#session.isIdle) this.#wake()
    }
  }

  get isAttended(): boolean {
    return this.#attended
  }

  abort(): void {
    this.#stopped = true
    this.#session.clearQueue()
    void this.#session.abort()
  }

  /** A compaction may have removed what DSH told the model, so the next request needs a fresh step. */
  endStep(): void {
    this.#stepOpen = false
  }

  report(): void {
    if (!this.#attended && this.#entries.needTurn()) {
      this.#wake()
      return
    }
    const entries = this.#entries.take()
    if (entries.length > 0) this.#host.notify('entries', entries)
  }

  #wake(): void {
    this.#host.notify('wake', { runs: this.#runs })
  }

  #prepare(deliveries: Delivery[]): Promise<AgentMessage[]> {
    return prepare(this.#session, this.#entries, deliveries)
  }

  async #catchUp(past: Delivery[]): Promise<void> {
    this.#entries.append(await preparePast(this.#session, this.#entries, past))
  }

  /** An extension may start another run as one settles, or in the place of a prompt that it took. */
  async #settled(): Promise<void> {
    while (this.#sending.size > 0 || !this.#session.isIdle) {
      await Promise.allSettled(this.#sending)
      await this.#session.waitForIdle()
    }
  }

  async #deliver(input: Delivery[], start: boolean): Promise<void> {
    const session = this.#session
    // The last thing that the user typed is pi's prompt. Without one, the first message stands in.
    const position = Math.max(
      0,
      input.findLastIndex((delivery) => delivery.typed),
    )
    const lead = input[position]
    if (!lead || !start || session.isStreaming) {
      this.#input = await this.#prepare(input)
      this.#hold.open()
      return
    }
    this.#hold.open()
    await session.waitForIdle()
    this.#opening = { lead, before: await this.#prepare(input.slice(0, position)) }
    this.#input = await this.#prepare(input.slice(position + 1))
    if (!this.#stopped) await this.#prompt(lead)
  }

  async #prompt(lead: Delivery): Promise<void> {
    const { text, images } = asPrompt(lead)
    const opening = this.#opening
    await this.#session.prompt(text, {
      images,
      source: lead.typed ? 'rpc' : 'extension',
      expandPromptTemplates: lead.typed,
      streamingBehavior: 'steer',
      preflightResult: (disposition) => {
        // A command that has awaited a prompt of its own has had that take this one's place.
        if (disposition === 'started' || this.#opening !== opening) return
        // An extension took the prompt. A run that it starts instead is not the prompt's.
        this.#entries.markConsumed(lead.ref)
        this.#input.unshift(...(opening?.before ?? []))
        this.#opening = undefined
      },
    })
  }

  async #openStep(): Promise<boolean> {
    this.report()
    const plan = await this.#host.call('step', null)
    const changed = await this.#stage.apply(plan)
    this.#stepOpen = true
    await this.#catchUp(plan.past)
    this.#input.push(...(await this.#prepare(plan.input)))
    return changed
  }

  #holdSteps(): void {
    const { agent } = this.#session
    const { prepareNextTurnWithContext, prepareRequest, finishTurn } = agent
    const prompt = agent.prompt.bind(agent) as (messages: AgentMessage[]) => Promise<void>

    agent.prompt = ((messages: AgentMessage[]) => prompt(this.#withInput(messages))) as typeof agent.prompt

    agent.prepareNextTurnWithContext = async (turn, signal) => {
      // pi's own preparation comes first, so that a compaction is over before the step opens.
      let update = await prepareNextTurnWithContext?.(turn, signal)
      if (signal?.aborted) return update
      if (await this.#openStep()) update = await prepareNextTurnWithContext?.(turn, signal)
      return { ...update, messages: [...(update?.messages ?? []), ...this.#input.splice(0)] }
    }

    // Also reached by a retry, after a compaction, and by a run that an extension started.
    agent.prepareRequest = async (request, signal) => {
      if (!this.#attended) this.#wake()
      await this.#hold.pass(signal)
      if (!this.#stepOpen && !signal?.aborted) await this.#openStep()
      this.#entries.append(this.#input.splice(0))
      return (await prepareRequest?.(request, signal)) ?? undefined
    }

    agent.finishTurn = async (turn, signal) => {
      const decision = await finishTurn?.(turn, signal)
      return this.#stage.concluded() ? { action: 'end' } : (decision ?? undefined)
    }
  }

  /** Puts the rest of the step's input around the prompt, in the order that DSH gave it. */
  #withInput(messages: AgentMessage[]): AgentMessage[] {
    const opening = this.#opening
    const position = messages.findIndex((message) => message.role !== 'system')
    const built = messages[position]
    if (!opening || built?.role !== 'user') return messages
    this.#opening = undefined
    adopt(built, opening.lead, this.#entries)
    return [...messages.toSpliced(position, 0, ...opening.before), ...this.#input.splice(0)]
  }

  #watch(): void {
    const session = this.#session
    const sendUserMessage = session.sendUserMessage.bind(session)
    session.sendUserMessage = (...args) => {
      const sent = sendUserMessage(...args).finally(() => this.#sending.delete(sent))
      this.#sending.add(sent)
      return sent
    }
    // The session subscribed first, so a message is stored by the time this runs.
    session.agent.subscribe((event) => {
      if (event.type === 'agent_start' && this.#stopped && this.#attended) void session.abort()
      if (event.type !== 'message_end') return
      const { message } = event
      if (message.role === 'assistant') {
        const failed = message.stopReason === 'error'
        const aborted = message.stopReason === 'aborted'
        this.#outcome = { aborted, error: failed ? errorTextOf(message) : undefined }
        if (!failed) this.#stepOpen = false
      }
      if (message.role === 'assistant' || message.role === 'toolResult') this.report()
    })
    session.subscribe((event) => {
      if (event.type === 'auto_retry_start') {
        this.#host.notify('retrying', { maxRetries: event.maxAttempts, delayMs: event.delayMs })
      } else if (event.type === 'entry_appended' || (event.type === 'message_end' && !session.isStreaming)) {
        if (!this.#attended || !this.#entries.needTurn()) this.report()
      }
    })
  }
}
