import type { AgentToolResult } from '@earendil-works/pi-agent-core'
import type { AgentSession, ExtensionAPI, ToolDefinition, ToolInfo } from '@earendil-works/pi-coding-agent'
import { sameJson, textOf } from '../protocol/content.ts'
import { messageOf } from '../protocol/errors.ts'
import type { ToolOutput, ToolRequest } from '../protocol/host-api.ts'
import { type CallContext, confined } from './builtins.ts'
import type { Host } from './host.ts'
import { hookedBy, isBuiltin, isCompanion } from './session.ts'

type Execute = ToolDefinition['execute']
type Result = AgentToolResult<unknown>

/** The built-ins that are confined or change nothing. One that a later pi adds needs consent, like an extension's. */
const KNOWN = ['bash', 'powershell', 'write', 'edit', 'read', 'grep', 'find', 'ls', 'tool_search', 'codemode']

interface Call extends CallContext {
  body(cwd: string, signal: AbortSignal): Promise<Result>
  result?: Result
}

/**
 * Sends every tool call through DSH's pipeline. The gate sits inside each tool's `execute`, after all
 * `tool_call` hooks, and works on a copy of the arguments: what is approved is what runs.
 */
export class Gate {
  readonly #session: AgentSession
  readonly #host: Host
  readonly #guarded = new WeakSet<ToolDefinition>()
  /** Calls that pi is about to execute, each with the call it is nested in. */
  readonly #announced = new Map<string, string | undefined>()
  readonly #calls = new Map<string, Call>()
  #concluded = false

  constructor(pi: ExtensionAPI, session: AgentSession, host: Host) {
    this.#session = session
    this.#host = host
    // pi's edit repairs its arguments in place, which would change a reply that is already logged.
    for (const edit of [session.getToolDefinition('edit'), session.state.tools.find(({ name }) => name === 'edit')]) {
      const prepare = edit?.prepareArguments
      if (edit && prepare) edit.prepareArguments = (args: unknown) => prepare(structuredClone(args))
    }
    // pi blocks the call if this throws.
    pi.on('tool_call', ({ toolCallId, parentToolCallId }) => {
      this.guardAll()
      this.#announced.set(toolCallId, parentToolCallId)
    })
    pi.on('agent_settled', () => this.#announced.clear())
  }

  /** Tools can be registered at any time, so this runs before each request and each call. */
  guardAll(): void {
    for (const info of this.#session.getAllTools()) {
      const definition = this.#session.getToolDefinition(info.name)
      if (!definition || this.#guarded.has(definition)) continue
      definition.execute = this.#guard(info, definition.execute.bind(definition))
      this.#guarded.add(definition)
    }
  }

  takeConclusion(): boolean {
    const concluded = this.#concluded
    this.#concluded = false
    return concluded
  }

  async invoke(id: string, signal: AbortSignal, cwd: string): Promise<ToolOutput> {
    const call = this.#calls.get(id)
    if (!call) throw new Error(`pi has no open call ${id}`)
    const failed = (error: unknown): Result => ({
      content: [{ type: 'text', text: messageOf(error) }],
      details: undefined,
      isError: true,
    })
    call.result = await call.body(cwd, signal).catch(failed)
    return { content: call.result.content ?? [], isError: call.result.isError === true }
  }

  output(id: string, data: string): null {
    this.#calls.get(id)?.onOutput?.(Buffer.from(data, 'base64'))
    return null
  }

  #guard(info: ToolInfo, original: Execute): Execute {
    const owner = this.#ownerOf(info)
    return async (id, params, signal, onUpdate, ctx) => {
      const parent = this.#announced.get(id)
      // Not a call of the model's: an extension is using its own function.
      if (!this.#announced.delete(id)) return original(id, params, signal, onUpdate, ctx)
      const args = JSON.parse(JSON.stringify(params))
      const call: Call = {
        id,
        body: async (cwd, cancelled) => {
          const execute = (owner.kind === 'pi' && confined(info.name, call, cwd, this.#session, this.#host)) || original
          const here = Object.create(ctx, { cwd: { value: cwd } })
          const result = await execute(
            id,
            args,
            signal ? AbortSignal.any([signal, cancelled]) : cancelled,
            onUpdate,
            here,
          )
          // DSH's read refuses these too. One of them, /proc/self/environ, holds the API keys.
          if (owner.kind === 'pi' && info.name === 'read' && textOf(result.content).includes('\0')) {
            throw new Error('That is a binary file, which read cannot show. Use bash to inspect it.')
          }
          return result
        },
      }
      this.#calls.set(id, call)
      try {
        const hooked = hookedBy(this.#session, 'tool_result', 'message_end').length > 0
        const request = { id, parent, name: info.name, arguments: args, owner, hooked }
        const { content, isError, concludes } = await this.#host.call('tool', request, signal)
        this.#concluded ||= concludes
        if (call.result && sameJson(call.result.content, content)) return { ...call.result, isError }
        return { ...call.result, details: call.result?.details, structuredContent: undefined, content, isError }
      } finally {
        this.#calls.delete(id)
      }
    }
  }

  #ownerOf({ name, sourceInfo, namespace }: ToolInfo): ToolRequest['owner'] {
    const { path } = sourceInfo
    if (isCompanion(this.#session, sourceInfo)) return { kind: 'host', name: 'DSH', path }
    if (path === 'builtin:mcp') return { kind: 'mcp', name: namespace?.name.replace(/^mcp__/, '') ?? 'resources', path }
    if (isBuiltin(sourceInfo) && KNOWN.includes(name)) return { kind: 'pi', name: 'pi', path }
    return { kind: 'extension', name: sourceInfo.origin === 'package' ? sourceInfo.source : path, path }
  }
}
