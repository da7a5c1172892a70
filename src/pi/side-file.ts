import { existsSync } from 'node:fs'
import { appendFile, readFile } from 'node:fs/promises'
import { z } from 'zod'
import type { StateRecord } from '../translate/session-file.ts'
import { PRIVATE, type Store } from './store.ts'

const record = z.object({
  version: z.literal(1),
  seq: z.number(),
  customType: z.string(),
  data: z.unknown().optional(),
})

/**
 * What a session's extensions have stored, which the model never sees: one JSON record a line.
 * The file exists, if only empty, for every session that has run with the user's extensions.
 */
export class SideFile {
  readonly #store: Store
  readonly #path: string

  constructor(store: Store, sessionId: string) {
    this.#store = store
    this.#path = store.path('state', encodeURIComponent(sessionId))
  }

  get exists(): boolean {
    return existsSync(this.#path)
  }

  /** Undefined if there is no file. A damaged line is skipped. */
  async read(): Promise<StateRecord[] | undefined> {
    if (!this.exists) return undefined
    const text = await readFile(this.#path, 'utf8').catch(() => undefined)
    return text?.split('\n').flatMap((line) => {
      try {
        return line ? [record.parse(JSON.parse(line))] : []
      } catch {
        return []
      }
    })
  }

  async append(records: StateRecord[]): Promise<void> {
    this.#store.folder('state')
    // The line break comes first, so that a write cut short spoils only its own record.
    await appendFile(
      this.#path,
      records.map((each) => `\n${JSON.stringify({ version: 1, ...each })}`).join(''),
      PRIVATE,
    )
  }

  /** Takes over what `parent` had stored when its log was `length` events long. */
  async inherit(parent: SideFile, length: number): Promise<void> {
    const records = await parent.read()
    if (records) await this.append(records.filter(({ seq }) => seq <= length))
  }
}
