import type { AgentSession, ExtensionAPI, ToolDefinition } from '@earendil-works/pi-coding-agent'
import type { HostTool, Loadout } from '../protocol/companion-api.ts'
import { offerShellParameters } from './builtins.ts'
import { isBuiltin, isCompanion } from './session.ts'

const SEARCH = 'tool_search'
const CHARACTERS_PER_TOKEN = 4
/** The most of a model's window that tools nobody asked for may take. */
const WINDOW_SHARE = 0.1

/** Registers DSH's tools in pi, and decides which of them the model is shown. */
export class Loadouts {
  /** The prompt's list of the tools that wait for a search. It does not change when one is loaded. */
  listing = ''
  readonly #pi: ExtensionAPI
  readonly #session: AgentSession
  /** The definitions registered so far, as JSON. */
  readonly #registered = new Map<string, string>()
  /** Loaded once. An extension that unloads one afterwards has the last word. */
  readonly #loaded = new Set<string>()
  /** pi's tools that DSH has taken away. A plugin may lift its restriction again. */
  #withheld: string[] = []
  /** The tools of the last step. */
  #shown: string[] | undefined

  constructor(pi: ExtensionAPI, session: AgentSession) {
    this.#pi = pi
    this.#session = session
    const { missingToolError } = session.agent
    session.agent.missingToolError = (call) => {
      if (!this.#registered.has(call.name) || this.#loaded.has(call.name)) return missingToolError?.(call)
      pi.setActiveTools([...new Set([...pi.getActiveTools(), call.name])])
      return `${call.name} was not loaded, so nothing ran. It is loaded now: call it again, with its parameters.`
    }
    const search = session.getToolDefinition(SEARCH)
    if (search) search.execute = this.#byName(search.execute.bind(search))
  }

  /** True if the active tools changed. */
  apply({ tools, load, disabled, jobs }: Loadout): boolean {
    const before = this.#pi.getActiveTools()
    if (tools) {
      offerShellParameters(this.#session, jobs)
      this.#register(tools)
    }
    const wanted = load.filter((name) => this.#registered.has(name))
    const waiting = this.#registered.size > wanted.length
    if (tools) this.listing = waiting ? listingOf([...this.#registered.keys()]) : ''
    const fresh = [...(waiting ? [SEARCH] : []), ...wanted].filter((name) => !this.#loaded.has(name))
    for (const name of fresh) this.#loaded.add(name)

    let active = [...new Set([...this.#pi.getActiveTools(), ...this.#withheld, ...fresh])]
    // DSH's presets have PowerShell in place of bash on Windows.
    if (active.includes('bash') && disabled.includes('bash') && !active.includes('powershell'))
      active.push('powershell')
    this.#withheld = active.filter((name) => disabled.includes(name))
    active = active.filter((name) => !disabled.includes(name))
    if (this.#shown && active.some((name) => !this.#shown?.includes(name)))
      active.push(...this.#worthLoadingToo(active))
    this.#shown = active
    if (!tools && active.join() === before.join()) return false
    this.#pi.setActiveTools(active)
    return true
  }

  /**
   * Most providers drop their cache when the tools change. Once that costs more than all the remaining
   * schemas would, they come along with this change, and so there is no further one.
   */
  #worthLoadingToo(active: string[]): string[] {
    const rest = [...this.#registered].filter(([name]) => !active.includes(name) && !this.#loaded.has(name))
    const restTokens = rest.reduce((sum, [, json]) => sum + json.length / CHARACTERS_PER_TOKEN, 0)
    const { tokens, contextWindow = 0 } = this.#session.getContextUsage() ?? {}
    return restTokens < (tokens ?? 0) && restTokens < contextWindow * WINDOW_SHARE ? rest.map(([name]) => name) : []
  }

  /** A query that only names tools loads just those. pi's search would add all whose text mentions them. */
  #byName(search: ToolDefinition['execute']): ToolDefinition['execute'] {
    return async (id, params, ...rest) => {
      const names = [...new Set((params as { query: string }).query.trim().split(/[\s,]+/))]
      if (!names.every((name) => this.#registered.has(name))) return search(id, params, ...rest)
      this.#pi.setActiveTools([...new Set([...this.#pi.getActiveTools(), ...names])])
      return {
        content: [{ type: 'text', text: `Loaded, for your next call: ${names.join(', ')}` }],
        details: undefined,
      }
    }
  }

  #register(tools: HostTool[]): void {
    // DSH's grep needs no download, so it stands in unless the user has switched pi's on. The active tools do not
    // tell: a rebuilt pi takes the logged name for its own.
    const ownGrep = this.#session.settingsManager.getDefaultTools()?.includes('grep')
    const taken = this.#pi
      .getAllTools()
      .filter(({ sourceInfo }) => !isCompanion(this.#session, sourceInfo))
      .filter(({ name, sourceInfo }) => !isBuiltin(sourceInfo) || name !== 'grep' || ownGrep)
    const offered = tools.filter((tool) => !taken.some(({ name }) => name === tool.name))
    for (const name of this.#registered.keys()) {
      if (offered.some((tool) => tool.name === name)) continue
      // pi cannot unregister a tool.
      this.#pi.registerTool({
        ...define({ name, description: '', parameters: {}, sequential: false }),
        exposure: 'hidden',
      })
      this.#registered.delete(name)
      this.#loaded.delete(name)
    }
    for (const tool of offered) {
      const json = JSON.stringify(tool)
      if (this.#registered.get(tool.name) !== json) this.#pi.registerTool(define(tool))
      this.#registered.set(tool.name, json)
    }
  }
}

function define({ sequential, parameters, ...tool }: HostTool): ToolDefinition {
  return {
    ...tool,
    label: tool.name,
    parameters: { type: 'object', ...parameters } as ToolDefinition['parameters'],
    exposure: 'deferred',
    executionMode: sequential ? 'sequential' : 'parallel',
    execute: () => Promise.reject(new Error(`${tool.name} runs in DSH, and only as a tool call.`)),
  }
}

function listingOf(names: string[]): string {
  return `<more_tools>\nIf you lack one of these, load it with ${SEARCH}: ${names.sort().join(', ')}\n</more_tools>`
}
