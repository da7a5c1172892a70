import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'
import { stripVTControlCharacters } from 'node:util'

const STDERR_CHARACTERS = 4000
/** A healthy pi runs its extensions' shutdown hooks in this time. */
const EXIT_GRACE_MS = 3000
const TERM_GRACE_MS = 1000

/** A pi process as the operating system sees it. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams
  /** The private pipe, which is pi's descriptor 3. */
  readonly pipe: Socket
  /** Resolves when the process is gone, with a sentence on how it ended and what it last wrote. */
  readonly exited: Promise<string>
  #stderr = ''
  #gone = false

  constructor(command: string, args: string[], options: { cwd: string; env: NodeJS.ProcessEnv }) {
    // In a group of its own, pi is not hit by the terminal's Ctrl+C and can be ended with its children.
    const detached = process.platform !== 'win32'
    this.process = spawn(command, args, {
      ...options,
      detached,
      windowsHide: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    })
    if (!this.process.stdio) {
      this.process.on('error', () => {})
      throw new Error('pi could not be started: too many files are open. Close some sessions, or raise "ulimit -n".')
    }
    this.pipe = this.process.stdio[3] as Socket
    // A broken pipe means that pi has died, which `exited` reports with the reason.
    for (const stream of this.process.stdio) stream?.on('error', () => {})
    this.process.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARACTERS)
    })
    this.exited = this.#watch()
  }

  get alive(): boolean {
    return !this.#gone
  }

  /** Asks pi to exit, and insists if it does not. */
  async end(): Promise<void> {
    this.process.stdin.end()
    const terminate = setTimeout(() => this.process.kill('SIGTERM'), EXIT_GRACE_MS)
    const kill = setTimeout(() => void this.kill(), EXIT_GRACE_MS + TERM_GRACE_MS)
    await this.exited
    clearTimeout(terminate)
    clearTimeout(kill)
  }

  async kill(): Promise<void> {
    this.process.kill('SIGKILL')
    await this.exited
  }

  async #watch(): Promise<string> {
    const closed = new Promise((resolve) => this.process.once('close', resolve))
    const ending = await new Promise<string>((resolve) => {
      this.process.on('error', (error) => resolve(`pi could not be started: ${error.message}`))
      this.process.once('exit', (code, signal) =>
        resolve(signal ? `pi was killed by ${signal}` : `pi exited with status ${code}`),
      )
    })
    this.#gone = true
    this.#killGroup()
    // What pi wrote last is still in the pipes. A child of its that escaped may hold them open.
    await Promise.race([closed, delay(250, undefined, { ref: false })])
    for (const stream of this.process.stdio) stream?.destroy()
    const said = stripVTControlCharacters(this.#stderr).trim()
    return said ? `${ending}:\n${said}` : `${ending}.`
  }

  #killGroup(): void {
    if (process.platform === 'win32' || !this.process.pid) return
    try {
      process.kill(-this.process.pid, 'SIGKILL')
    } catch {
      // The group is empty, as it is after a clean exit.
    }
  }
}
