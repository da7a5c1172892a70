import { existsSync } from 'node:fs'
import { join, sep } from 'node:path'
import { z } from 'zod'
import type { Agent } from '../dsh/context.ts'
import { askUser, codeBlock } from '../dsh/questions.ts'
import { SettingsFile } from '../dsh/settings-file.ts'
import { errand } from '../pi/errand.ts'
import type { Pool } from '../pi/pool.ts'
import type { Store } from '../pi/store.ts'
import { messageOf } from '../protocol/errors.ts'
import { fingerprintProject } from './project-hash.ts'

const decisions = z.record(z.string(), z.object({ hash: z.string(), trusted: z.boolean() }))
type Decision = z.infer<typeof decisions>[string]

/** Marks a folder that was first seen with no `.pi` code, so that code written later is not taken for the user's. */
const NOTHING: Decision = { hash: '', trusted: false }
const SKILL_FOLDERS = ['.pi/skills', '.agents/skills']
const [TRUST, SKIP] = ['Trust and load', 'Do not load']

export interface Verdict {
  /** For pi's command line. Left to itself, pi trusts a folder that is empty at the moment it looks. */
  args: string[]
  /** Why the project's files are left out. */
  skipped?: string
  /** What was agreed to, apart from the packages that pi installs afterwards. */
  sourceHash?: string
}

/** A project's `.pi` code runs outside the sandbox, and the model can write it. Consent is tied to its hash. */
export class ProjectTrust {
  readonly #store: Store
  readonly #pool: Pool
  readonly #file: SettingsFile<Record<string, Decision>>

  constructor(store: Store, pool: Pool) {
    this.#store = store
    this.#pool = pool
    this.#file = new SettingsFile(store.path('settings', 'trusted-projects.json'), decisions)
  }

  async decide(agent: Agent, cwd: string, signal: AbortSignal): Promise<Verdict> {
    // Skills are text that the model could read anyway, so they need no consent.
    const skills = SKILL_FOLDERS.map((folder) => join(cwd, folder)).filter((folder) => existsSync(folder))
    const args = ['--no-approve', ...skills.flatMap((folder) => ['--skill', folder])]
    const skip = (why: string): Verdict => ({ args, skipped: `The project's .pi files were not loaded: ${why}` })
    const project = await fingerprintProject(cwd).catch((error) => messageOf(error))
    if (typeof project === 'string') return skip(project)
    if (!project) return { args }
    const { hash, sourceHash, files } = project
    const all = (await this.#file.read().catch(messageOf)) ?? {}
    if (typeof all === 'string') return skip(all)
    const known = all[cwd]
    // pi's own decision counts for the first content seen.
    const saved = known
      ? null
      : await errand(this.#pool, this.#store, ({ peer }) => peer.call('savedTrust', { cwd }), signal)
    // It covers subfolders too, which the model may have made in a session further up.
    const reachable = Object.keys(all).some((folder) => cwd.startsWith(join(folder, sep)))
    const inherited = saved && reachable ? null : saved
    let trusted = known ? (known.hash === hash ? known.trusted : null) : inherited
    if (trusted === null) {
      const question = {
        header: 'Project trust',
        question: `Load this project's ${known?.hash ? 'changed ' : ''}pi files? They run outside the sandbox, with all your rights.`,
        detail: codeBlock([cwd, ...files].join('\n  ')),
        options: [{ label: TRUST }, { label: SKIP }],
      }
      const answer = await askUser(agent, question, signal)
      if (answer.kind === 'nobody')
        return skip('they need your consent, and nobody can be asked here. Give it once in the web chat.')
      if (answer.kind !== 'answered') return skip('the question was skipped. Run /pi reload to be asked again.')
      trusted = answer.text === TRUST
      // The files may have been changed while the question was open.
      if (trusted && (await fingerprintProject(cwd))?.hash !== hash) {
        await this.#save(cwd, NOTHING)
        return this.decide(agent, cwd, signal)
      }
    }
    if (known?.hash !== hash) await this.#save(cwd, { hash, trusted })
    return trusted
      ? { args: ['--approve'], sourceHash }
      : skip('they are not trusted. Run /pi reload to be asked again.')
  }

  /** Called once pi has started, and before the model can write anything. */
  async started(cwd: string, verdict: Verdict): Promise<void> {
    const all = await this.#file.read().catch(() => null)
    // While the file is damaged, no project is trusted.
    if (all === null) return
    const known = all?.[cwd]
    if (!known && !verdict.skipped) return this.#save(cwd, NOTHING)
    if (!verdict.sourceHash) return
    // pi has now installed the packages that the trusted settings name.
    const project = await fingerprintProject(cwd)
    if (project?.sourceHash === verdict.sourceHash && project.hash !== known?.hash)
      await this.#save(cwd, { hash: project.hash, trusted: true })
  }

  async forgetRefusal(cwd: string): Promise<void> {
    if ((await this.#file.read().catch(() => undefined))?.[cwd]?.trusted === false) await this.#save(cwd, NOTHING)
  }

  #save(cwd: string, decision: Decision): Promise<void> {
    return this.#file.update((all) => ({ ...all, [cwd]: decision }))
  }
}
