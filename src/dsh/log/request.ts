import { createMessage } from '@deepseek-ai/dsh-llm'
import { canonicalHeader, headerEquals } from '@deepseek-ai/dsh-session'
import { sameJson, textOf } from '../../protocol/content.ts'
import type { ToolSchema } from '../../protocol/messages.ts'
import { SurfaceView } from '../surface.ts'
import type { Block, Message, PreparedCall, Session } from '../types.ts'
import type { StepLog } from './step.ts'

/** Whether this plugin wrote a system message, rather than the built-in loop. */
export const isPiPrompt = (message: Message): boolean => message.id.startsWith('pi-')

export type RouteFacts = Omit<PreparedCall, 'stream'>

/** Logs what a request carries besides the conversation: pi's real prompt, its tools and the route. */
export class RequestLog {
  readonly #session: Session
  readonly #prompts: SurfaceView<{ seq: number; message: Message }>
  #anchored = false
  #generation: number

  constructor(session: Session) {
    this.#session = session
    this.#generation = session.surface.contentGeneration
    this.#prompts = new SurfaceView(session, ({ event, message }) =>
      message.role === 'system' ? { seq: event.seq, message } : undefined,
    )
  }

  /** A changed prompt follows the history with `inHistory`, which keeps its cache. Otherwise it is the head. */
  prompt(step: StepLog, text: string, inHistory: boolean): void {
    const { nodes } = this.#session.surface
    const prompts = [...this.#prompts.items]
    const latest = prompts.at(-1)?.message
    const [head] = nodes
    const appendable = inHistory && latest && isPiPrompt(latest) && !this.#replaced
    if (latest && textOf(latest.content) === text && (prompts.length === 1 || appendable)) return
    if (head === undefined || appendable) step.system(text)
    else if (this.#session.eventAt(head)?.type === 'system/message') {
      for (const { seq } of prompts) if (seq !== head) step.system('', seq)
      step.system(text, head)
    }
  }

  header(step: StepLog, route: RouteFacts, tools: ToolSchema[], startsSeries: boolean): void {
    const session = this.#session
    const previous = session.requestHeader()
    const header = canonicalHeader({ config: route.config, adapterDefaults: route.adapterDefaults, tools })
    const series = startsSeries || this.#replaced
    const changed = !previous || !headerEquals(previous, header)
    if (!this.#anchored || changed || series) {
      const opening = previous ? 'resume' : 'initial'
      const reason = this.#anchored ? (changed ? 'change' : 'series') : opening
      const marks = series && reason !== 'series' && { startsSeries: true }
      const { seq } = step.append('request/header', { header, reason, ...marks })
      if (previous) this.#toolChanges(step, previous.tools ?? [], tools, seq)
    }
    this.#anchored = true

    const { provider, model } = route.config
    const { systemPromptUpdate } = route
    const context = { provider, model, ...route.context, ...(systemPromptUpdate && { systemPromptUpdate }) }
    if (!sameJson(session.requestContext(), context)) step.append('request/context', context)
  }

  /** The request has gone out on the surface as it is now. */
  sent(): void {
    this.#generation = this.#session.surface.contentGeneration
  }

  get #replaced(): boolean {
    return this.#generation !== this.#session.surface.contentGeneration
  }

  #toolChanges(step: StepLog, before: ToolSchema[], after: ToolSchema[], headerSeq: number): void {
    const only = (tools: ToolSchema[], others: ToolSchema[], type: 'tool-addition' | 'tool-removal'): Block[] =>
      tools
        .filter(({ name }) => !others.some((other) => other.name === name))
        .map(({ name }) => ({ type, toolName: name }))
    const additions = only(after, before, 'tool-addition')
    const content = [...additions, ...only(before, after, 'tool-removal')]
    if (content.length === 0) return
    const message = createMessage({ role: 'developer', source: { kind: 'tool-registry' }, content })
    const data = { ...step.position, message, ...(additions.length > 0 && { headerSeq }) }
    step.append('developer/message', data, { surfaceOp: 'append' })
  }
}
