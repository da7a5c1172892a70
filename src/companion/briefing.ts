import { readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import {
  type AgentSession,
  createSyntheticSourceInfo,
  type ExtensionAPI,
  type Skill,
} from '@earendil-works/pi-coding-agent'
import type { Briefing } from '../protocol/companion-api.ts'
import { sameJson } from '../protocol/content.ts'

/**
 * Leaves out of pi's prompt the instruction files and skills that DSH already gives the model.
 * It acts on pi's loader, because a run that an extension starts passes no prompt hook.
 */
export class ResourceFilter {
  readonly #pi: ExtensionAPI
  #briefing: Briefing = { prompt: '', instructionFiles: [], skills: [], extraSkills: [] }

  constructor(pi: ExtensionAPI, { resourceLoader: loader }: AgentSession) {
    this.#pi = pi
    const agentsFiles = loader.getAgentsFiles.bind(loader)
    const skills = loader.getSkills.bind(loader)
    loader.getAgentsFiles = () => {
      // By text, since people link or copy one file into each agent's folder. A file that is gone has none.
      const given = new Set([undefined, ...this.#briefing.instructionFiles.map(textAt)])
      return { agentsFiles: agentsFiles().agentsFiles.filter(({ path }) => !given.has(textAt(path))) }
    }
    loader.getSkills = () => {
      const own = skills()
      return { ...own, skills: this.#merge(own.skills) }
    }
  }

  get briefing(): Briefing {
    return this.#briefing
  }

  set briefing(briefing: Briefing) {
    const changed = !sameJson(briefing, this.#briefing)
    this.#briefing = briefing
    // This is what makes pi build its prompt again.
    if (changed) this.#pi.setActiveTools(this.#pi.getActiveTools())
  }

  /** A skill that DSH lists stays in pi, unlisted, so that its command still works. */
  #merge(own: Skill[]): Skill[] {
    const { skills, extraSkills } = this.#briefing
    const extra = extraSkills.map((skill) => ({
      ...skill,
      baseDir: dirname(skill.filePath),
      sourceInfo: createSyntheticSourceInfo(skill.filePath, { source: 'dsh' }),
      disableModelInvocation: false,
    }))
    const kept = own.filter(({ name }) => !extra.some((skill) => skill.name === name))
    return [
      ...kept.map((skill) => (skills.includes(skill.name) ? { ...skill, disableModelInvocation: true } : skill)),
      ...extra,
    ]
  }
}

function textAt(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').replaceAll('\r\n', '\n').trim()
  } catch {
    return undefined
  }
}
