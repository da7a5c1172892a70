import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { dshExecutable } from '../../scripts/setup/paths.mjs'
import { descendantsOf, folderOf, type ProcessInfo, stillRunning } from './processes.ts'
import { Changes, until, within } from './wait.ts'

/** pi renames its process once it runs; before that it shows the script that Node was given. */
const PI_COMMAND = /^pi(-rpc)?(\s|$)|pi-coding-agent|[\\/]bundle[\\/]/

// A web host does not notice that its parent has crashed, and would run on for ever.
const running = new Set<ChildProcessWithoutNullStreams>()
process.on('exit', () => {
  for (const child of running) child.kill()
})

/** One run of the DSH executable, with its output and every descendant that it was seen to have. */
export class DshProcess {
  child: ChildProcessWithoutNullStreams
  stdout = ''
  stderr = ''
  /** Both streams, in order of arrival. */
  output = ''
  exit: { code: number | null; signal: string | null } | undefined
  changes = new Changes()
  #seen: ProcessInfo[] = []
  #closed: Promise<unknown>

  constructor(args: string[], cwd: string, env: NodeJS.ProcessEnv, { detached = false } = {}) {
    this.child = spawn(dshExecutable, args, { cwd, env, detached })
    running.add(this.child)
    for (const name of ['stdout', 'stderr'] as const) {
      this.child[name].setEncoding('utf8').on('data', (text) => {
        this[name] += text
        this.output += text
        this.changes.notify()
      })
    }
    const ended = (code: number | null, signal: string | null) => {
      running.delete(this.child)
      this.exit = { code, signal }
      this.changes.notify()
    }
    const note = (error: Error) => {
      this.output += `${error.message}\n`
    }
    this.child.stdin.on('error', note)
    this.child.on('error', (error) => {
      note(error)
      ended(null, null)
    })
    this.child.on('exit', ended)
    this.#closed = new Promise((resolve) => this.child.on('close', resolve))
  }

  explain = () => `--- output of DSH${this.exit ? ' (exited)' : ''} ---\n${this.output.slice(-8000)}`

  /** Like `Changes.until`, but gives up as soon as DSH has exited. */
  until<T>(what: string, probe: () => T, timeoutMs?: number, explain = this.explain) {
    const check = () => {
      const found = probe()
      if (!found && this.exit) throw new Error(`DSH exited during the wait for ${what}.\n${explain()}`)
      return found
    }
    return this.changes.until(what, check, { timeoutMs, explain })
  }

  processes(): ProcessInfo[] {
    if (this.exit || !this.child.pid) return []
    const found = descendantsOf(this.child.pid)
    this.#seen.push(...found)
    return found
  }

  /** The pi processes, or those at work in `folder`, which leaves out a parked one. */
  pi(folder?: string): ProcessInfo[] {
    const all = this.processes().filter(({ ppid, command }) => ppid === this.child.pid && PI_COMMAND.test(command))
    return folder ? all.filter(({ pid }) => folderOf(pid) === folder) : all
  }

  /** Resolves when the output is complete too, which a descendant holding the pipes would prevent. */
  async finished(timeoutMs?: number) {
    await within('DSH to exit and close its output', this.#closed, { timeoutMs, explain: this.explain })
    return this.exit?.code ?? null
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.processes()
    this.child.kill(signal)
    await this.until('DSH to exit', () => this.exit)
  }

  /** The descendants that are still there after DSH has exited and they have had time to follow. */
  async survivors(graceMs = 5000): Promise<ProcessInfo[]> {
    const deadline = Date.now() + graceMs
    const settled = () => stillRunning(this.#seen).length === 0 || Date.now() > deadline
    await until('the descendants of DSH to end', settled)
    return stillRunning(this.#seen)
  }

  /** Leaves nothing behind, whatever state the test ended in. */
  async destroy() {
    await this.stop('SIGKILL')
    for (const { pid } of stillRunning(this.#seen)) {
      try {
        process.kill(pid, 'SIGKILL')
      } catch {
        // It followed its parent after it was listed.
      }
    }
  }
}
