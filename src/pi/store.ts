import { randomUUID } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { readdir, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../protocol/errors.ts'

const DAY_MS = 24 * 60 * 60_000
export const PRIVATE = { mode: 0o600 }

type Folder = 'live' | 'state' | 'tmp' | 'empty' | 'exports' | 'settings'

/**
 * The plugin's own folder, `piSessionDir`. Nothing in it is needed to continue a conversation.
 * Writes are synchronous: each wait would queue behind DSH's work on the first step, which pi's start should overlap.
 */
export class Store {
  readonly #root: string

  constructor(root: string) {
    this.#root = root
  }

  path(folder: Folder, name = ''): string {
    return join(this.#root, folder, name)
  }

  /** Makes the folder if it is missing. */
  folder(folder: Folder): string {
    const path = this.path(folder)
    try {
      mkdirSync(path, { recursive: true, mode: 0o700 })
      return path
    } catch (error) {
      throw this.cannotWrite(error)
    }
  }

  write(folder: Folder, name: string, lines: string[]): string {
    const path = join(this.folder(folder), name)
    try {
      writeFileSync(path, `${lines.join('\n')}\n`, PRIVATE)
      return path
    } catch (error) {
      rm(path, { force: true }).catch(() => {})
      throw this.cannotWrite(error)
    }
  }

  /** Writes the session file of a pi that is about to start. */
  writeLive(lines: string[]): string {
    return this.write('live', `${process.pid}-${randomUUID()}.jsonl`, lines)
  }

  /** Removes what a killed host left behind, old command output, and the state of sessions that are long gone. */
  async sweep(sessionExists: (id: string) => Promise<boolean>): Promise<void> {
    await this.#remove('live', (name) => !isRunning(Number.parseInt(name, 10)))
    await this.#remove('tmp', (_name, age) => age > 7 * DAY_MS)
    await this.#remove(
      'state',
      async (name, age) => age > 30 * DAY_MS && !(await sessionExists(decodeURIComponent(name))),
    )
  }

  async #remove(folder: Folder, stale: (name: string, age: number) => boolean | Promise<boolean>): Promise<void> {
    for (const name of await readdir(this.path(folder)).catch(() => [])) {
      const path = this.path(folder, name)
      // A pi that ends meanwhile takes its files away.
      const found = await stat(path).catch(() => undefined)
      if (found && (await stale(name, Date.now() - found.mtimeMs))) await rm(path, { recursive: true, force: true })
    }
  }

  cannotWrite(error: unknown): Error {
    const advice = 'Make that folder writable and free some space, or set piSessionDir. The conversation is safe.'
    return new Error(`Cannot write to ${this.#root}: ${messageOf(error)}. ${advice}`)
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH'
  }
}
