import { BlockAssembler, markAgentLoopRequest } from '@deepseek-ai/dsh-llm'
import type { Config } from '../config.ts'
import type { Agent, AgentEvents, Context } from '../dsh/context.ts'
import type { LoggedReply } from '../dsh/log/attempt.ts'
import { logNotice } from '../dsh/log/notice.ts'
import { RequestLog } from '../dsh/log/request.ts'
import type { StepLog } from '../dsh/log/step.ts'
import { SurfaceView } from '../dsh/surface.ts'
import type { Failure, Message, RetryPolicy } from '../dsh/types.ts'
import { ERROR_TEXT } from '../protocol/companion-api.ts'
import type { Reply, ToolSchema } from '../protocol/messages.ts'
import { failureOf, OVERFLOW } from '../translate/errors.ts'
import { asModelSees } from '../translate/messages.ts'
import { deltaOf, keepOriginal, replyToDsh, streamedToPi } from '../translate/replies.ts'
import type { ContextItem } from '../translate/rewrite.ts'
import { callToDsh, convertBlock } from '../translate/tool-calls.ts'
import type { Route } from './router.ts'

export interface Outgoing {
  step: StepLog
  route: Route
  tools: ToolSchema[]
  startsSeries: boolean
  sessionId: string
  /** Applies what pi's hooks changed for this request. */
  rewrite?(context: readonly ContextItem[]): Promise<Message[]>
  signal: AbortSignal
}

/** An agent's requests to the model. DSH sends and retries those on its own routes, and pi those on its own. */
export class Requests {
  /** Why the last attempt failed. A good reply clears it. */
  failure: Failure | undefined
  /** The last reply reached the output limit. */
  cutOff = false
  readonly log: RequestLog
  readonly #ctx: Context
  readonly #agent: Agent
  readonly #events: AgentEvents
  readonly #config: Config
  readonly #context: SurfaceView<ContextItem>
  /** The reply as DSH's adapter gave it, until pi reports what its hooks made of it. */
  #streamed: LoggedReply | undefined

  constructor(ctx: Context, agent: Agent, events: AgentEvents, config: Config) {
    this.#ctx = ctx
    this.#agent = agent
    this.#events = events
    this.#config = config
    this.log = new RequestLog(agent.session)
    this.#context = new SurfaceView(agent.session, (node) => ({ seq: node.event.seq, message: asModelSees(node) }))
  }

  /** Logs the request. On a DSH route, sends it and gives the reply; on a pi route, lets pi send it. */
  async send(request: Outgoing): Promise<Reply | null> {
    const { step, route, signal } = request
    this.#streamed = undefined
    for (let first = true; ; first = false) {
      if (this.#config.requestHeader) this.log.header(step, route.facts, request.tools, first && request.startsSeries)
      this.log.sent()
      await this.#ctx.sessions.flush(this.#agent.session)
      signal.throwIfAborted()
      if (!route.pi.served) {
        step.begin(route.source)
        return null
      }
      const reply = await this.#stream(request)
      if (!('failure' in reply.finish)) {
        this.#streamed = reply
        return streamedToPi(reply, route.source)
      }
      const { failure } = reply.finish
      const { retryPolicy } = route.facts
      step.attempt?.fail(failure, reply.usage)
      // DSH logs its retries, which the loader accepts only under a header. Without one, pi retries instead.
      if (await this.#recover(step, route, failure, signal, this.#config.requestHeader ? retryPolicy : undefined))
        continue
      const retryable = !this.#config.requestHeader && (retryPolicy?.retryableCodes?.includes(failure.code) ?? true)
      const errorMessage = ERROR_TEXT[failure.code === OVERFLOW ? 'overflow' : retryable ? 'retry' : 'final']
      return { ...streamedToPi({ ...reply, content: [] }, route.source), stopReason: 'error', errorMessage }
    }
  }

  /** A request on a pi route failed. True if a plugin asks for it to be sent again. */
  failed(step: StepLog, route: Route, failure: Failure, signal: AbortSignal): Promise<boolean> {
    step.attempt?.fail(failure)
    return this.#recover(step, route, failure, signal)
  }

  retrying(step: StepLog, schedule: { maxRetries: number; delayMs: number }): void {
    const failure = this.failure ?? failureOf('The request failed.')
    step.attempt?.fail(failure)
    if (this.#config.requestHeader) step.retry(failure, schedule)
    else logNotice(step.session, `Retrying in ${Math.ceil(schedule.delayMs / 1000)} s: ${failure.message}`)
  }

  /** Logs a reply as pi's hooks left it, and gives its seq. */
  commit(step: StepLog, reply: Reply): number {
    const own = replyToDsh(reply)
    const streamed = this.#streamed
    const logged = streamed ? { ...own, ...keepOriginal(own, streamed), usage: streamed.usage } : own
    const content = logged.content.map((block) => (block.type === 'tool-call' ? convertBlock(block, callToDsh) : block))
    this.failure = undefined
    this.cutOff = reply.stopReason === 'length'
    this.#streamed = undefined
    return step.reply({ ...logged, content })
  }

  async #stream({ step, route, tools, sessionId, rewrite, signal }: Outgoing): Promise<LoggedReply> {
    const context = this.#context.items
    const messages = rewrite ? await rewrite(context) : context.map(({ message }) => message)
    const call = route.unsent ?? (await this.#ctx.llm.prepareCall(route.facts.config, signal))
    route.unsent = undefined
    const toolHistory = this.#config.requestHeader ? this.#agent.session.toolHistory() : undefined
    const request = { ...call.config, messages, toolHistory, ...(tools.length > 0 && { tools }), sessionId, signal }
    signal.throwIfAborted()
    const attempt = step.begin(route.source)
    const assembler = new BlockAssembler()
    for await (const chunk of call.stream(markAgentLoopRequest(request))) {
      signal.throwIfAborted()
      assembler.push(chunk)
      const delta = deltaOf(chunk)
      if (delta) attempt.push(delta)
    }
    signal.throwIfAborted()
    const { finish, usage, replayState } = assembler
    return { content: assembler.blocks(), finish, usage, replayState }
  }

  async #recover(
    step: StepLog,
    route: Route,
    failure: Failure,
    signal: AbortSignal,
    retryPolicy?: RetryPolicy,
  ): Promise<boolean> {
    this.failure = failure
    const payload = { ...step.position, provider: route.facts.config.provider, failure, retryPolicy, signal }
    const action = await this.#events.waterfall<{ kind: string } | undefined>(
      'agent/request-error',
      payload,
      async () => undefined,
    )
    signal.throwIfAborted()
    return action?.kind === 'retry'
  }
}
