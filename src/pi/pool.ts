import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Launch } from '../protocol/companion-api.ts'
import { Child } from './child.ts'
import { type LocateOptions, locatePi, type PiInstall } from './locate.ts'
import { type PiHandlers, PiProcess } from './process.ts'
import type { Store } from './store.ts'

/** Running sessions never wait for a slot. Only idle processes are bounded. */
export const MAX_IDLE = 8
const IDLE_MS = 30 * 60_000
/** Lets the first request go out before the next process loads. */
const REPARK_MS = 400

interface PoolOptions extends Omit<LocateOptions, 'pluginDir'> {
  /** The folder of the built plugin. */
  bundleDir: string
  store: Store
  debug?: (line: string) => void
}

/** Starts and ends pi processes. One is kept parked, with pi's code loaded and nothing of the user's. */
export class Pool {
  readonly #options: PoolOptions
  readonly #children = new Set<Child>()
  /** In the order of their last use. */
  readonly #idle = new Map<() => void, NodeJS.Timeout>()
  #install: Promise<PiInstall> | undefined
  #parked: Child | undefined
  #disposed = false

  constructor(options: PoolOptions) {
    this.#options = options
  }

  /** A failure is not kept, so a prompt after the fix works. */
  install(): Promise<PiInstall> {
    this.#install ??= locatePi({ ...this.#options, pluginDir: this.#options.bundleDir }).catch((error) => {
      this.#install = undefined
      throw error
    })
    return this.#install
  }

  async park(): Promise<void> {
    const [install, env] = await this.#prepare()
    if (install.packageDir && !this.#parked?.alive && !this.#disposed) this.#parked = this.#spawnLauncher(install, env)
  }

  /** `spare: false` leaves the parked process to a session. */
  async start({ cwd, args }: Launch, handlers: PiHandlers, spare = true): Promise<PiProcess> {
    const [install, env] = await this.#prepare()
    if (this.#disposed) throw new Error('The pi plugin has been switched off.')
    const launch = { cwd, args: ['--mode', 'rpc', '--extension', this.#bundled('companion.ts'), ...args] }
    let child = spare && this.#parked?.alive ? this.#parked : undefined
    if (child) this.#parked = undefined
    if (install.packageDir) {
      child ??= this.#spawnLauncher(install, env)
      child.pipe.write(`${JSON.stringify(launch)}\n`)
    } else child = this.#spawn(install.command, [...install.args, ...launch.args], cwd, env)

    const { debug } = this.#options
    const { pid } = child.process
    debug?.(`pi ${pid} starts in ${cwd}`)
    const pi = new PiProcess(child, handlers, debug && ((line) => debug(`pi ${pid} ${line}`)))
    // The next start reports a failure to park.
    const repark = () => setTimeout(() => this.park().catch(() => {}), REPARK_MS).unref()
    pi.ready.then(repark, () => {})
    return pi
  }

  /** Looks for pi afresh, and drops the parked process, which may hold an older one. */
  async reset(): Promise<void> {
    const parked = this.#parked
    this.#install = undefined
    this.#parked = undefined
    await parked?.kill()
  }

  /** Calls `evict` if this stays idle too long or is the oldest of too many. Gives the function that withdraws it. */
  idle(evict: () => void): () => void {
    this.#idle.set(evict, setTimeout(() => this.#evict(evict), IDLE_MS).unref())
    const [oldest] = this.#idle.keys()
    if (oldest && this.#idle.size > MAX_IDLE) this.#evict(oldest)
    return () => this.#withdraw(evict)
  }

  async dispose(): Promise<void> {
    this.#disposed = true
    await this.reset()
    await Promise.all([...this.#children].map((child) => child.end()))
  }

  #evict(evict: () => void): void {
    this.#withdraw(evict)
    evict()
  }

  #withdraw(evict: () => void): void {
    clearTimeout(this.#idle.get(evict))
    this.#idle.delete(evict)
  }

  async #prepare(): Promise<[PiInstall, NodeJS.ProcessEnv]> {
    // pi caches compiled extensions in its temporary folder, so that must be one the sandbox cannot write.
    const temp = this.#options.store.folder('tmp')
    return [await this.install(), { ...process.env, TMPDIR: temp, TEMP: temp, TMP: temp }]
  }

  #bundled(name: string): string {
    return join(this.#options.bundleDir, name)
  }

  #spawnLauncher({ command, packageDir = '' }: PiInstall, env: NodeJS.ProcessEnv): Child {
    return this.#spawn(command, [this.#bundled('park.js'), packageDir, this.#bundled('companion.ts')], homedir(), env)
  }

  #spawn(command: string, args: string[], cwd: string, env: NodeJS.ProcessEnv): Child {
    const child = new Child(command, args, { cwd, env })
    this.#children.add(child)
    void child.exited.then(() => this.#children.delete(child))
    return child
  }
}
