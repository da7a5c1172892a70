import { dirname } from 'node:path'
import { createSyntheticSourceInfo, type ExtensionAPI } from '@earendil-works/pi-coding-agent'
import type { Briefing } from '../protocol/companion-api.ts'

/** Leaves out of pi's prompt the instruction files and skills that DSH already gives the model. */
export class Briefer {
  briefing: Briefing | undefined

  constructor(pi: ExtensionAPI, _session?: unknown) {
    pi.on('before_agent_start', ({ systemPromptOptions: options }) => {
      if (!this.briefing) return
      const { instructionFiles, skills, extraSkills } = this.briefing
      options.contextFiles = options.contextFiles?.filter(({ path }) => !instructionFiles.includes(path))
      const own = (options.skills ?? []).filter(({ name }) => !skills.includes(name))
      const extra = extraSkills.map((skill) => ({
        ...skill,
        baseDir: dirname(skill.filePath),
        sourceInfo: createSyntheticSourceInfo(skill.filePath, { source: 'dsh' }),
        disableModelInvocation: false,
      }))
      options.skills = [...own, ...extra]
    })
  }
}
