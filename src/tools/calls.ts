import { resolve } from 'node:path'
import { readLangHintForPath } from '@deepseek-ai/dsh-util-code-language'
import type { Agent } from '../dsh/context.ts'
import type { LoggedResult, StepLog } from '../dsh/log/step.ts'
import type { Port } from '../dsh/port.ts'
import type { Message, ToolExecution, ToolResult } from '../dsh/types.ts'
import { expandPath } from '../pi/paths.ts'
import type { PiProcess } from '../pi/process.ts'
import { messageOf } from '../protocol/errors.ts'
import type { ExecRequest, RunApi, ToolRequest, WriteRequest } from '../protocol/host-api.ts'
import * as pi from '../protocol/messages.ts'
import { contentToDsh, contentToPi, type Media, plain } from '../translate/content.ts'
import { type Call, callToDsh, parseCall } from '../translate/tool-calls.ts'
import { type Change, cardFor, type Outcome } from '../translate/tool-results.ts'
import { Approvals } from './approvals.ts'
import type { Consent } from './consent.ts'
import type { RunningCall } from './running-call.ts'
import { Shadows, type ShadowValue } from './shadows.ts'
import { exec } from './shell.ts'
import { writeFile } from './write.ts'

interface Parts {
  agent: Agent
  port: Port
  media: Media
  consent: Consent
  /** Queues context that a hook wants the model to see at the next step. */
  addContext(message: Message): void
}

interface Site {
  step: StepLog
  process: PiProcess
  cwd: string
  /** pi's built-ins that the preset does not allow. */
  disabled: string[]
}

const UNCHECKED: Outcome['content'] = [
  { type: 'text', text: "The call finished, but its output is left out: pi's extensions could not check it." },
]

interface OpenCall {
  request: ToolRequest
  process: PiProcess
  cwd: string
  shown?: pi.Arguments
  running?: RunningCall
  /** The body, if it was started ahead of its place in the pipeline. */
  early?: Promise<ShadowValue>
  result?: ToolResult
  change?: Change
}

/** Runs a step's tool calls through DSH's pipeline, and works out how to log their results. */
export class ToolCalls {
  readonly #parts: Parts
  readonly #approvals: Approvals
  readonly #shadows: Shadows
  readonly #calls = new Map<string, OpenCall>()

  constructor(parts: Parts) {
    this.#parts = parts
    this.#approvals = new Approvals(parts.agent)
    this.#shadows = new Shadows(parts.agent, (execution) => this.#body(execution))
    const headStart = (execution: ToolExecution, next: () => unknown): unknown => {
      this.#startRead(execution)
      return next()
    }
    parts.agent.ctx.on('tools/execute', headStart, { prepend: true })
  }

  async run(request: ToolRequest, site: Site, signal: AbortSignal): Promise<ReturnType<RunApi['tool']>> {
    const { agent, port, media, addContext } = this.#parts
    const { step, process } = site
    // An earlier call of this step may have changed it.
    const cwd = agent.ctx.get('workingDirectory')?.get(agent.session) ?? site.cwd
    const { id, name, arguments: args, owner } = request
    // A shadow would get round the restriction, and an extension can switch a tool back on within a step.
    if (owner.kind === 'pi' && site.disabled.includes(name)) {
      return {
        content: [{ type: 'text', text: `${name} is not allowed in this session.` }],
        isError: true,
        concludes: false,
      }
    }
    const shaped = owner.kind === 'host' ? { name, arguments: args } : forHooks({ name, arguments: args })
    const parent = request.parent === undefined ? undefined : this.#running(request.parent).execution
    const logNested = parent && step.nested({ rootCallId: parent.rootCallId, ...shaped })
    const shown = parent ? undefined : parseCall(step.call(id).block)?.arguments
    const entry: OpenCall = { request, process, cwd, shown }
    this.#calls.set(id, entry)
    if (owner.kind !== 'host') this.#shadows.cover(shaped.name)

    const result = await port.executeTool(agent, { id, ...shaped, parent, signal })
    const stopped = signal.aborted && result.error && { ...result.error, info: { name: 'AbortError', code: 'ABORTED' } }
    entry.result = stopped && !result.error?.info ? { ...result, error: stopped } : result
    if (logNested) logNested(result)
    else step.finished(id, request.hooked ? { content: [...UNCHECKED], isError: true } : this.#logged(entry, result))
    for (const message of result.additionalContexts ?? []) addContext(message)
    return {
      content: await contentToPi(result.content, media),
      isError: result.isError,
      concludes: result.concludesTurn === true,
    }
  }

  exec(request: ExecRequest, signal: AbortSignal): Promise<number> {
    const { id } = request
    const { peer } = (this.#calls.get(id) as OpenCall).process
    return exec(this.#running(id), request, {
      signal,
      output: (data) => peer.call('output', { id, data: data.toString('base64') }),
    })
  }

  async write(request: WriteRequest): Promise<null> {
    const change = await writeFile(this.#running(request.id), request)
    Object.assign(this.#calls.get(request.id) ?? {}, { change })
    return null
  }

  /** A result as pi's hooks left it, in the form for the log. */
  async toLog(message: pi.ToolResult): Promise<LoggedResult> {
    const outcome = { content: await contentToDsh(message.content, this.#parts.media), isError: message.isError }
    const entry = this.#calls.get(message.toolCallId)
    return entry ? this.#logged(entry, outcome, message.details) : outcome
  }

  endStep(): Promise<void> {
    this.#calls.clear()
    return this.#shadows.clear()
  }

  #running(id: string): RunningCall {
    const running = this.#calls.get(id)?.running
    if (!running) throw new Error(`The call ${id} is not running.`)
    return running
  }

  /** DSH flushes the log between allowing a call and running it. A read changes nothing, so it need not wait. */
  #startRead(execution: ToolExecution): void {
    const entry = this.#calls.get(execution.callId)
    if (execution.agent !== this.#parts.agent || entry?.request.owner.kind !== 'pi' || execution.name !== 'read') return
    entry.early = this.#body(execution)
    entry.early.catch(() => {})
  }

  async #body(execution: ToolExecution): Promise<ShadowValue> {
    const { agent, consent, media } = this.#parts
    const entry = this.#calls.get(execution.callId)
    if (!entry) throw new Error(`${execution.name} is pi's tool here, and only the model can call it.`)
    const { request, process, cwd, shown, early } = entry
    entry.early = undefined
    if (early) return early
    const call = { agent, approvals: this.#approvals, execution, arguments: request.arguments, cwd, shown }
    try {
      if (request.owner.kind !== 'pi') await consent.require(call, request)
    } catch (error) {
      return { content: [{ type: 'text', text: messageOf(error) }], isError: true }
    }
    entry.running = call
    try {
      const output = await process.peer.call('invoke', { id: request.id, cwd }, execution.signal)
      return { content: await contentToDsh(pi.content.parse(output.content), media), isError: output.isError }
    } finally {
      entry.running = undefined
    }
  }

  #logged({ request, cwd, result, change }: OpenCall, outcome: Outcome, details?: unknown): LoggedResult {
    const base = { content: [...outcome.content], isError: outcome.isError, error: result?.error?.info }
    if (request.owner.kind === 'host') return { ...base, meta: result?.meta }
    if (request.owner.kind === 'extension') {
      return details === undefined ? base : { ...base, meta: { pi: { details, toolName: request.name } } }
    }
    const place = { cwd, resolve: (path: string) => resolve(cwd, expandPath(path)), language: readLangHintForPath }
    const {
      content = base.content,
      isError = base.isError,
      meta,
      shape,
    } = request.owner.kind === 'pi' ? cardFor(request, outcome, place, change) : {}
    return { ...base, content: [...content], isError, meta: meta && plain({ ...meta, pi: shape && { shape } }) }
  }
}

/** A call in DSH's shape. DSH's hooks take `~` and `file://` literally, so they get the path that pi means. */
function forHooks(call: Call): Call {
  const shaped = callToDsh(call)
  const { path } = call.arguments
  if (typeof path !== 'string' || shaped === call || shaped.arguments.file_path !== path) return shaped
  return { ...shaped, arguments: { ...shaped.arguments, file_path: expandPath(path) } }
}
