import { resolve } from 'node:path'
import { expandHomePath } from '@deepseek-ai/dsh-home-paths'
import { createMessage } from '@deepseek-ai/dsh-llm'
import { joinContextSections, renderContextSections, renderPrompt } from '@deepseek-ai/dsh-system-prompt'
import type { Config } from '../config.ts'
import type { Agent } from '../dsh/context.ts'
import { SurfaceView } from '../dsh/surface.ts'
import type { Assembly, Message, Section, Source } from '../dsh/types.ts'
import type { Briefing } from '../protocol/companion-api.ts'
import { sameJson } from '../protocol/content.ts'
import { toolOfSection } from './host-tools.ts'

/** Sections about DSH itself or its own versions of pi's tools. pi's prompt takes their place. */
const REPLACED = /^(harness:|app:web-surface$|tool:(bash|pwsh|read|write|edit)$)/
const STOCK_PERSONA =
  /^You are a (coding agent powered by the \{\{model\}\} model|helpful software engineer assistant)\.$/
/** Shorter words for sections that would be a tenth of the request. */
const SHORTENED: Record<string, string> = {
  'ui:deliverable-file-references':
    'In replies, link files as [name](</absolute/path>), adding #L24 for a line. Show images as ![name](</absolute/path>).',
}
/** The sources of the messages in which DSH briefs the model. */
export const DSH_CONTEXT = ['runtime-context', 'agent-instructions', 'skill-catalog']

/** DSH's context for the model: what is added to pi's prompt, and what pi can leave out because DSH says it. */
export class Briefer {
  readonly #agent: Agent
  readonly #hostTools: Config['hostTools']
  readonly #told: SurfaceView<Source>

  constructor(agent: Agent, hostTools: Config['hostTools']) {
    this.#agent = agent
    this.#hostTools = hostTools
    this.#told = new SurfaceView(agent.session, ({ message }) =>
      DSH_CONTEXT.includes(message.source.kind) ? message.source : undefined,
    )
  }

  /** The folder, permissions and the like, as a message, unless the model already has them as they are now. */
  runtimeContext(assembly: Assembly): Message[] {
    const sections = renderContextSections(assembly)
    const last = this.#told.items.findLast(({ kind }) => kind === 'runtime-context')
    if (sameJson(last?.sections ?? [], sections)) return []
    const text = joinContextSections(sections) || 'The earlier runtime context no longer applies.'
    const source = { kind: 'runtime-context', ...(sections.length > 0 && { form: 'snapshot', sections }) }
    return [createMessage({ role: 'user', content: [{ type: 'text', text }], source })]
  }

  /** DSH's skill catalog tells the model to call a tool. Without that tool, pi lists the skills instead. */
  admits({ source }: Message): boolean {
    return this.#hostTools !== 'off' || source.kind !== 'skill-catalog'
  }

  /** The sources of DSH's context messages, those of this step included. */
  sources(input: readonly Message[]): Source[] {
    return [...this.#told.items, ...input.map(({ source }) => source)]
  }

  async briefing(assembly: Assembly, sources: Source[], cwd: string, signal: AbortSignal): Promise<Briefing> {
    const forwarded = assembly.sections.flatMap((section) => this.#forward(section, assembly))
    const catalog = sources.findLast(({ kind }) => kind === 'skill-catalog')?.entries as { name: string }[] | undefined
    const unlisted =
      this.#hostTools === 'off' && !catalog
        ? await this.#agent.ctx.get('skills')?.list({ cwd, scope: this.#agent, signal })
        : []
    const extraSkills = (unlisted ?? []).flatMap(({ name, description, path, invocation }) =>
      path && invocation.modelInvocable ? { name, description, filePath: path } : [],
    )
    return {
      prompt: renderPrompt({ ...assembly, sections: forwarded }),
      instructionFiles: instructionFiles(sources, cwd),
      skills: (catalog ?? extraSkills).map(({ name }) => name),
      extraSkills,
    }
  }

  #forward(section: Section, { tools }: Assembly): Section[] {
    const tool = toolOfSection(section)
    const travelsWithTool = tools.some(({ name }) => name === tool)
    const aboutMissingTools = this.#hostTools === 'off' && /^(tool:|mcp[:-])/.test(section.name)
    if (!section.text || travelsWithTool || aboutMissingTools) return []
    if (REPLACED.test(section.name) || STOCK_PERSONA.test(section.text)) return []
    return [{ ...section, text: SHORTENED[section.name] ?? section.text }]
  }
}

/** DSH names its instruction files from the project's root, or from a home: `~/.dsh` or `$DSH_HOME`, say. */
function instructionFiles(sources: Source[], cwd: string): string[] {
  let root = cwd
  return sources.flatMap(({ kind, baselineIdentity, changes }) => {
    if (kind !== 'agent-instructions') return []
    if (typeof baselineIdentity === 'string') root = resolve(cwd, JSON.parse(baselineIdentity).projectRoot ?? '')
    return (changes as { path: string }[]).map(({ path }) =>
      resolve(
        root,
        expandHomePath(path.replace(/^\$(DSH_\w*HOME)(?=\/)/, (whole, name) => process.env[name] ?? whole)),
      ),
    )
  })
}
