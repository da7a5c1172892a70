import type { Config } from '../config.ts'
import type { Agent } from '../dsh/context.ts'
import type { Assembly, Section, Source } from '../dsh/types.ts'
import type { HostTool, Loadout } from '../protocol/companion-api.ts'

/** pi's built-ins, each with the DSH tool whose presence allows it. */
const COUNTERPARTS = {
  bash: 'bash',
  powershell: 'pwsh',
  read: 'read',
  write: 'write',
  edit: 'edit',
  grep: 'grep',
  find: 'glob',
  ls: 'glob',
}
/** DSH's tools whose job pi's own do. */
const REPLACED = ['bash', 'pwsh', 'read', 'write', 'edit']
/** The tool that carries the guidance for a family of tools. */
const FAMILIES: Record<string, string> = { jobs: 'job_output', goal: 'create_goal' }

const JOB_TOOLS = ['job_output', 'job_kill']
const AGENT_TOOLS = ['send_message', 'interrupt_agent', 'list_agents', 'wait_agent']
const GOAL_TOOLS = ['get_goal', 'update_goal']

/** The name of the tool that a prompt section describes, if it describes one. */
export function toolOfSection({ name }: Section): string | undefined {
  const subject = /^tool:(.+)/.exec(name)?.[1]
  return subject && (FAMILIES[subject] ?? subject)
}

/** Decides which of DSH's tools pi gets, and which of them DSH's own messages now expect the model to have. */
export class HostTools {
  readonly #agent: Agent
  readonly #mode: Config['hostTools']
  readonly #expected = new Set(['structured_output'])
  #described: { key: string; tools: HostTool[] } | undefined

  constructor(agent: Agent, mode: Config['hostTools']) {
    this.#agent = agent
    this.#mode = mode
    // A subagent cannot ask the user, and is told to report to its parent.
    this.#expected.add(agent.session.header.origin === 'subagent' ? 'send_message' : 'ask_user_question')
  }

  /** A call's result may tell the model to use other tools. */
  noteCall(name: string, args: Record<string, unknown>): void {
    if (args.run_in_background === true) this.#expect(JOB_TOOLS)
    if (name.startsWith('subagent')) this.#expect(AGENT_TOOLS)
    if (name === 'create_goal') this.#expect(GOAL_TOOLS)
  }

  loadout(assembly: Assembly, sources: Source[]): Required<Loadout> {
    const present = new Set(assembly.tools.map(({ name }) => name))
    const disabled = Object.entries(COUNTERPARTS).flatMap(([own, theirs]) => (present.has(theirs) ? [] : [own]))
    const jobs = this.#mode !== 'off' && present.has('job_output')
    if (assembly.sections.some(({ name, text }) => name === 'plan:policy' && text)) this.#expect(['exit_plan_mode'])
    for (const source of sources) {
      if (source.kind === 'skill-catalog') this.#expect(['skill'])
      if (source.kind === 'goal') this.#expect(GOAL_TOOLS)
    }
    const replaced = present.has('read') ? [...REPLACED, 'read_image'] : REPLACED
    // A subagent that must answer through structured_output cannot finish without it.
    const offered = assembly.tools.filter(({ name }) =>
      this.#mode === 'off' ? name === 'structured_output' : !replaced.includes(name),
    )
    const tools = this.#describe(offered, assembly.sections.filter(toolOfSection))
    const load = this.#mode === 'direct' ? tools.map(({ name }) => name) : [...this.#expected]
    return { tools, load, disabled, jobs }
  }

  /** Gives the same list for as long as nothing changes. DSH goes through all its tools to look up one. */
  #describe(offered: Assembly['tools'], guidance: Section[]): HostTool[] {
    const key = JSON.stringify([offered, guidance])
    if (key === this.#described?.key) return this.#described.tools
    const tools = offered.map(({ name, description, parameters }) => {
      // Guidance travels with its tool, so that loading one does not change the system prompt.
      const own = guidance.filter((section) => toolOfSection(section) === name).map(({ text }) => text)
      const sequential = !this.#agent.ctx.tools.get(name, this.#agent)?.isConcurrencySafe
      return { name, description: [description, ...own].filter(Boolean).join('\n\n'), parameters, sequential }
    })
    this.#described = { key, tools }
    return tools
  }

  #expect(names: string[]): void {
    for (const name of names) this.#expected.add(name)
  }
}
