import { randomUUID } from 'node:crypto'
import { createMessage } from '@deepseek-ai/dsh-llm'
import { EXTENSION_SOURCE } from '../../translate/messages.ts'
import type { Block, Failure, Message, Session, SessionEvent, ToolCallBlock } from '../types.ts'
import { Attempt, type AttemptSite, type LoggedReply } from './attempt.ts'

export interface LoggedResult {
  content: Block[]
  isError: boolean
  error?: { name: string; code: string }
  meta?: unknown
}

const unfinished = (text: string, code: string): LoggedResult => ({
  content: [{ type: 'text', text }],
  isError: true,
  error: { name: 'AbortError', code },
})
const NEVER_STARTED = unfinished('The call was cancelled before it started.', 'ABORTED_BEFORE_DISPATCH')
const NEVER_FINISHED = unfinished(
  'The call was cut off and may have had some effect. Check before you repeat it.',
  'TOOL_OUTCOME_UNKNOWN',
)

function replacing(seq: number) {
  return { surfaceOp: { op: 'replace' as const, startSeq: seq, endSeq: seq }, sourceEventSeqs: [seq] }
}

/** Writes one step. Closing it settles its attempt and gives every call a result, so the log always loads. */
export class StepLog {
  readonly session: Session
  readonly position: { turn: number; step: number }
  readonly #frames: () => AttemptSite['emit']
  readonly #calls = new Map<string, { block: ToolCallBlock; seq?: number; fallback?: LoggedResult }>()
  #attempt: Attempt | undefined
  readonly #retries = new Map<string, { retryId: string; retry: number }>()
  #scheduled: object | undefined
  #closed = false

  /** `frames` gives the publisher of a new attempt's live frames. */
  constructor(session: Session, position: StepLog['position'], frames: () => AttemptSite['emit']) {
    this.session = session
    this.position = position
    this.#frames = frames
    session.append('step/start', position)
  }

  /** Work that outlasts its step fails here, instead of writing what the loader would refuse. */
  append(...event: Parameters<Session['append']>): SessionEvent {
    if (this.#closed) throw new Error('The step is over.')
    return this.session.append(...event)
  }

  /** The attempt that has not ended yet. */
  get attempt(): Attempt | undefined {
    return this.#attempt?.ended ? undefined : this.#attempt
  }

  /** Appends a system message, or puts it in the place of the node `seq`. An empty one only holds a place. */
  system(text: string, seq?: number): number {
    const content: Block[] = text ? [{ type: 'text', text }] : []
    const message = { id: `pi-${randomUUID()}`, role: 'system', content, source: { kind: 'system-prompt' } }
    const intent = seq === undefined ? { surfaceOp: 'append' as const } : replacing(seq)
    return this.append('system/message', { ...this.position, message }, intent).seq
  }

  user(message: Message): number {
    // A log whose surface starts with anything else can never take a system message.
    if (this.session.surface.nodes.length === 0) this.system('')
    return this.append('user/message', message, { surfaceOp: 'append' }).seq
  }

  /** Gives the user message or tool result at `seq` other content for the model. The chat keeps the original. */
  rewrite(seq: number, content: Block[]): number {
    const { type, data } = this.session.eventAt(seq) as { type: string; data: { message?: Message } }
    const { source } = data.message ?? (data as Message)
    // Only a compaction may write a checkpoint.
    const own = source.kind === 'compact-checkpoint' ? { kind: EXTENSION_SOURCE } : source
    const replacement = data.message
      ? { ...data, message: { ...data.message, content } }
      : createMessage({ role: 'user', content, source: own })
    return this.append(type, replacement, replacing(seq)).seq
  }

  begin(source: AttemptSite['source']): Attempt {
    if (this.#closed) throw new Error('The step is over.')
    this.attempt?.interrupt()
    if (this.#scheduled) this.append('llm/retry-started', this.#scheduled)
    this.#scheduled = undefined
    this.#attempt = new Attempt({ session: this.session, position: this.position, source, emit: this.#frames() })
    return this.#attempt
  }

  /** Logs that pi will send a failed request again. The loader accepts that only under a request header. */
  retry(failure: Failure, schedule: { maxRetries: number; delayMs: number }): void {
    const { provider = '' } = this.session.requestHeader()?.config ?? {}
    const { retryId = randomUUID(), retry = 0 } = this.#retries.get(provider) ?? {}
    const next = { retryId, retry: retry + 1 }
    this.#retries.set(provider, next)
    this.#scheduled = { ...next, ...this.position }
    const policy = { provider, mode: 'normal', policyKey: 'pi', maxRetries: Math.max(schedule.maxRetries, next.retry) }
    this.append('llm/retry', { ...this.#scheduled, ...policy, delayMs: schedule.delayMs, failure })
  }

  reply(reply: LoggedReply): number {
    const calls = reply.content.filter((block) => block.type === 'tool-call')
    if (new Set(calls.map(({ id }) => id).filter(Boolean)).size < calls.length) {
      throw new Error('The reply has tool calls with missing or repeated ids.')
    }
    if (!this.attempt) throw new Error('pi reported a reply that it had not requested.')
    const seq = this.attempt.commit(reply)
    for (const block of calls) this.#calls.set(block.id, { block })
    return seq
  }

  /** Logs that a call of the reply has started, unless that is logged already. */
  call(callId: string): { block: ToolCallBlock; seq: number } {
    const call = this.#calls.get(callId)
    if (!call) throw new Error(`pi reported the call "${callId}", which the model did not make.`)
    const { name, arguments: args } = call.block
    call.seq ??= this.append('tool/call', { ...this.position, callId, name, arguments: args }).seq
    return { block: call.block, seq: call.seq }
  }

  /** Keeps the outcome of a finished call, in case pi never reports it. */
  finished(callId: string, fallback: LoggedResult): void {
    const call = this.#calls.get(callId)
    if (call) call.fallback = fallback
  }

  result(callId: string, { content, isError, error, meta }: LoggedResult): number {
    const sourceEventSeqs = [this.call(callId).seq]
    const source = { kind: 'tool', callId }
    const message = createMessage({ role: 'tool', source, toolCallId: callId, content, isError })
    const data = { ...this.position, message, ...(isError && error && { error }), ...(meta !== undefined && { meta }) }
    const { seq } = this.append('tool/result', data, { surfaceOp: 'append', sourceEventSeqs })
    this.#calls.delete(callId)
    return seq
  }

  /** Logs a call that another call made, and gives the function that logs its result. */
  nested(call: {
    rootCallId: string
    name: string
    arguments: object
  }): (result: Pick<LoggedResult, 'content' | 'isError'>) => void {
    // Models reuse their ids, and the loader wants this one unique in the whole log.
    const subCallId = `${call.rootCallId}/${this.session.seq}`
    const data = { ...call, parentCallId: call.rootCallId, subCallId }
    this.append('tool/ptc-dispatch-start', data)
    return ({ isError, content }) => {
      if (!this.#closed) this.append('tool/ptc-dispatch', { ...data, isError, content })
    }
  }

  /** Ends what is still under way: the attempt, as `failure` or else as an interruption, and the calls. */
  settle(failure?: Failure): void {
    if (failure) this.attempt?.fail(failure)
    else this.attempt?.interrupt()
    for (const [id, { seq, fallback }] of this.#calls) {
      this.result(id, fallback ?? (seq === undefined ? NEVER_STARTED : NEVER_FINISHED))
    }
  }

  close(): void {
    this.settle()
    this.append('step/end', this.position)
    this.#closed = true
  }
}
