import { mkdir, readFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { withFileLock, writeFileAtomic } from '@deepseek-ai/dsh-atomic-write'
import type { z } from 'zod'
import { messageOf } from '../protocol/errors.ts'
import { serial } from '../protocol/serial.ts'

const PRIVATE = { mode: 0o600, dirMode: 0o700 }

/** A small JSON file, which the user may edit and which several DSH processes share. */
export class SettingsFile<T> {
  readonly #path: string
  readonly #schema: z.ZodType<T>
  readonly #inOrder = serial()

  constructor(path: string, schema: z.ZodType<T>) {
    this.#path = path
    this.#schema = schema
  }

  /** Undefined if there is no file. A damaged one is an error, so that it is never taken for an empty one. */
  async read(): Promise<T | undefined> {
    try {
      return this.#schema.parse(JSON.parse(new TextDecoder().decode(await readFile(this.#path))))
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException
      if (code === 'ENOENT' || code === 'ENOTDIR') return undefined
      const problem = code ? `cannot be read (${code})` : 'is damaged'
      throw new Error(`${this.#path} ${problem}. Correct it or delete it.`, { cause })
    }
  }

  write(value: T): Promise<void> {
    return this.#inOrder(() => this.#replace(value))
  }

  update(change: (current: T | undefined) => T): Promise<void> {
    return this.#inOrder(async () => {
      await mkdir(dirname(this.#path), { recursive: true, mode: PRIVATE.dirMode })
      await withFileLock(this.#path, async () => this.#replace(change(await this.read())))
    }).catch((cause) => {
      throw new Error(`Cannot save ${this.#path}: ${messageOf(cause)}`, { cause })
    })
  }

  #replace(value: T): Promise<void> {
    return writeFileAtomic(this.#path, `${JSON.stringify(value, null, 2)}\n`, PRIVATE)
  }
}
