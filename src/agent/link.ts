import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { directoryOf } from '../dsh/directory.ts'
import type { Verdict } from '../extensions/trust.ts'
import { type Exposure, openExposure } from '../models/privacy.ts'
import { PiError, type PiProcess } from '../pi/process.ts'
import { SideFile } from '../pi/side-file.ts'
import type { HostTool } from '../protocol/companion-api.ts'
import type { Entry, Ready } from '../protocol/host-api.ts'
import type { ToolSchema } from '../protocol/messages.ts'
import { serial } from '../protocol/serial.ts'
import { buildSessionFile } from '../translate/session-file.ts'
import { orAbort } from './abort.ts'
import type { PiAgent } from './agent.ts'
import { handlersOf } from './handlers.ts'
import { historyOf, usedTools, withoutUnanswered } from './history.ts'
import { Mirror } from './mirror.ts'

/** One pi process, with what the host knows of it. All of this ends with the process. */
export interface Live extends Omit<Ready, 'entries'> {
  pi: PiProcess
  mirror: Mirror
  cwd: string
  file: string
  /** How many `run` calls it has had. */
  runs: number
  /** Entries that came while no step was open. The next step logs them. */
  backlog: Entry[]
  /** pi's prompt and tools, which it sends only when they change. */
  prompt: string
  tools: ToolSchema[]
  /** DSH's tools as it last got them. */
  hostTools?: HostTool[]
  /** The tools to load again because the model has used them, where no header says which were loaded. */
  used: string[]
}

/** A session's pi. The process is a cache of the log: it starts on demand, and is rebuilt if it dies or drifts. */
export class Link {
  readonly exposure: Exposure
  readonly sideFile: SideFile
  /** What was decided about the project's `.pi` files when pi last started. */
  verdict: Verdict | undefined
  readonly #agent: PiAgent
  #live: Live | undefined
  /** Starts and ends, one at a time. */
  readonly #change = serial()
  #users = 0
  #leaveIdle: (() => void) | undefined

  constructor(agent: PiAgent) {
    this.#agent = agent
    this.sideFile = new SideFile(agent.runtime.store, agent.id)
    this.exposure = openExposure(agent.session, this.sideFile)
  }

  /** From pi's launch until it dies or is told to exit. */
  get live(): Live | undefined {
    return this.#live?.pi.signal.aborted ? undefined : this.#live
  }

  /** Keeps pi from being ended as idle while `work` runs. */
  async inUse<T>(work: () => Promise<T>): Promise<T> {
    this.#users++
    this.#leaveIdle?.()
    try {
      return await work()
    } finally {
      if (--this.#users === 0 && this.live) this.#leaveIdle = this.#agent.runtime.pool.idle(() => void this.end())
    }
  }

  /** Gives a pi that holds this session and runs in its current folder. With `keep`, any live one will do. */
  ensure(signal: AbortSignal, keep = false): Promise<Live> {
    const ensured = this.#change(async () => {
      const { problem } = this.#agent.runtime
      if (problem) throw new Error(problem)
      const cwd = await directoryOf(this.#agent, signal)
      signal.throwIfAborted()
      const { live } = this
      if (live && keep) return live
      const current = live?.cwd === cwd && !live.mirror.drifted && existsSync(live.file)
      if (current && (await live.pi.answers(this.#agent.interruption))) return live
      await this.#end()
      return this.#start(cwd, signal)
    })
    return orAbort(ensured, signal)
  }

  /** Resolves when pi has exited. */
  end(): Promise<void> {
    return this.#change(() => this.#end())
  }

  async #end(): Promise<void> {
    const live = this.#live
    this.#live = undefined
    this.#leaveIdle?.()
    await live?.pi.end()
    if (live) await discard(live.file)
  }

  async #start(cwd: string, signal: AbortSignal): Promise<Live> {
    const agent = this.#agent
    const { pool, store, media, config, trust, catalog } = agent.runtime
    const [verdict, state] = await Promise.all([trust.decide(agent, cwd, signal), this.sideFile.read()])
    signal.throwIfAborted()
    this.verdict = verdict
    if (verdict.skipped) agent.notices.show(verdict.skipped, true)

    const history = withoutUnanswered(historyOf(agent.session, cwd, state ?? []))
    const mirror = new Mirror(agent.session, history.nodes)
    const lines = await buildSessionFile(history, media)
    const file = store.writeLive(lines)
    let pi: PiProcess | undefined
    try {
      pi = await pool.start({ cwd, args: ['--session', file, ...verdict.args] }, handlersOf(agent))
      const used = config.requestHeader ? [] : usedTools(history)
      const unheard = { extensions: [], hooksInput: false, runs: 0, backlog: [], prompt: '', tools: [] }
      const live: Live = { pi, mirror, cwd, file, used, ...unheard }
      this.#live = live
      const { entries, ...loaded } = await orAbort(pi.ready, signal)
      // pi takes a missing or damaged file for a shorter session, without a word.
      if (entries < lines.length - 1)
        throw new PiError('pi did not load the whole conversation. Send the prompt again.')
      Object.assign(live, loaded)

      if (loaded.extensions.length > 0 && !state) await this.sideFile.append([])
      await trust.started(cwd, verdict)
      catalog.setProject(cwd, verdict.sourceHash ? (await pi.rpc.query('get_available_models')).models : [])
      // The menu can follow later. If this fails, pi has died, and the turn says so.
      agent.commands.refresh(live).catch(() => {})
      return live
    } catch (error) {
      await pi?.kill('pi was stopped while it was starting.')
      await discard(file)
      throw error
    }
  }
}

/** A file that cannot be removed now is swept up after the next restart. */
function discard(file: string): Promise<void> {
  return rm(file, { force: true }).catch(() => {})
}
