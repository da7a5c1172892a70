import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import type { Agent } from '../dsh/context.ts'
import { logNotice } from '../dsh/log/notice.ts'
import { type Exposure, openExposure } from '../models/privacy.ts'
import { PiError, type PiHandlers, type PiProcess } from '../pi/process.ts'
import { SideFile } from '../pi/side-file.ts'
import type { HostTool } from '../protocol/companion-api.ts'
import type { Ready } from '../protocol/host-api.ts'
import type { ToolSchema } from '../protocol/messages.ts'
import { serial } from '../protocol/serial.ts'
import { buildSessionFile, type StateRecord } from '../translate/session-file.ts'
import { orAbort } from './abort.ts'
import { historyOf, usedTools, withoutUnanswered } from './history.ts'
import { Mirror } from './mirror.ts'
import type { Runtime } from './runtime.ts'

/** One pi process, with what the host knows of it. All of this ends with the process. */
export interface Live {
  pi: PiProcess
  mirror: Mirror
  cwd: string
  file: string
  extensions: Ready['extensions']
  /** How many `run` calls it has had. */
  runs: number
  /** pi's prompt and tools, which it sends only when they change. */
  prompt: string
  tools: ToolSchema[]
  /** DSH's tools as it last got them. */
  hostTools?: HostTool[]
  /** The tools to load again because the model has used them, where no header says which were loaded. */
  used: string[]
}

interface LinkHooks {
  projectArguments(cwd: string, signal: AbortSignal): Promise<string[]>
  handlers(): PiHandlers
  started(live: Live): Promise<void>
}

/** A session's pi. The process is a cache of the log: it starts on demand, and is rebuilt if it dies or drifts. */
export class Link {
  readonly exposure: Exposure
  readonly sideFile: SideFile
  /** Messages that pi died on. They skip its input hooks from then on, or every later prompt could die on them too. */
  readonly fatal = new Set<string>()
  /** Messages that have passed those hooks. */
  readonly delivered = new Set<string>()
  readonly #runtime: Runtime
  readonly #agent: Agent
  readonly #hooks: LinkHooks
  #live: Live | undefined
  /** Starts and ends, one at a time. */
  readonly #change = serial()
  #users = 0
  #leaveIdle: (() => void) | undefined

  constructor(runtime: Runtime, agent: Agent, hooks: LinkHooks) {
    this.#runtime = runtime
    this.#agent = agent
    this.#hooks = hooks
    this.sideFile = new SideFile(runtime.store, agent.id)
    this.exposure = openExposure(agent.session, this.sideFile)
  }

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
      if (--this.#users === 0 && this.live) this.#leaveIdle = this.#runtime.pool.idle(() => void this.end())
    }
  }

  /** Gives a pi that holds this session and runs in its current folder. With `keep`, any live one will do. */
  ensure(signal: AbortSignal, keep = false): Promise<Live> {
    const ensured = this.#change(async () => {
      const { problem } = this.#runtime
      if (problem) throw new Error(problem)
      const cwd = await directoryOf(this.#agent, signal)
      const { live } = this
      if (live && (keep || (live.cwd === cwd && !live.mirror.drifted && existsSync(live.file)))) return live
      await this.#end()
      return this.#start(cwd, signal)
    })
    return orAbort(ensured, signal)
  }

  /** Resolves when pi has exited. */
  end(): Promise<void> {
    return this.#change(() => this.#end())
  }

  async saveState(records: StateRecord[]): Promise<void> {
    await this.sideFile.append(records).catch((error) => {
      logNotice(this.#agent.session, `An extension's state will not survive a restart. ${error.message}`, true)
    })
  }

  async #end(): Promise<void> {
    const live = this.#live
    this.#leaveIdle?.()
    await live?.pi.end()
    this.#live = undefined
    if (live) await discard(live.file)
  }

  async #start(cwd: string, signal: AbortSignal): Promise<Live> {
    const { pool, store, media, config } = this.#runtime
    const [project, state] = await Promise.all([this.#hooks.projectArguments(cwd, signal), this.sideFile.read()])
    const history = withoutUnanswered(historyOf(this.#agent.session, cwd, state ?? []))
    const mirror = new Mirror(this.#agent.session, history.nodes)
    const lines = await buildSessionFile(history, media)
    const file = await store.writeLive(lines)
    let pi: PiProcess | undefined
    try {
      pi = await pool.start({ cwd, args: ['--session', file, ...project] }, this.#hooks.handlers())
      const used = config.requestHeader ? [] : usedTools(history)
      const live: Live = { pi, mirror, cwd, file, used, extensions: [], runs: 0, prompt: '', tools: [] }
      this.#live = live
      const { entries, extensions } = await orAbort(pi.ready, signal)
      // pi takes a missing or damaged file for a shorter session, without a word.
      if (entries < lines.length - 1)
        throw new PiError('pi did not load the whole conversation. Send the prompt again.')
      live.extensions = extensions
      if (extensions.length > 0 && !state) await this.sideFile.append([])
      await this.#hooks.started(live)
      return live
    } catch (error) {
      await pi?.kill('pi was stopped while it was starting.')
      await discard(file)
      throw error
    }
  }
}

/** The session's folder, which may change between steps. Fails if it is gone. */
export async function directoryOf(agent: Agent, signal: AbortSignal): Promise<string> {
  const directories = agent.ctx.get('workingDirectory')
  const current = directories?.get(agent.session) ?? agent.session.header.cwd ?? process.cwd()
  // DSH's own check is slow, and queues behind the one that it makes for each step.
  if (existsSync(`${current}/.`)) return current
  const cwd = (await directories?.ensure(agent, signal)) ?? current
  if (!existsSync(cwd))
    throw new Error(`The session's folder ${cwd} is gone. Restore it, or start a session elsewhere.`)
  return cwd
}

/** A file that cannot be removed now is swept up after the next restart. */
function discard(file: string): Promise<void> {
  return rm(file, { force: true }).catch(() => {})
}
