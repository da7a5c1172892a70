import { hash } from 'node:crypto'
import type { Stats } from 'node:fs'
import { constants, readdir, readFile, realpath, stat } from 'node:fs/promises'
import { isAbsolute, relative, sep } from 'node:path'

/** The most files and folders that one fingerprint covers. */
export const MAX_PROJECT_FILES = 50_000
/** The most bytes that one fingerprint covers. */
export const MAX_PROJECT_BYTES = 500 * 2 ** 20

export interface Entry {
  /** The real path, which is what imports are resolved from. */
  path: string
  stats: Stats
}

/** Reads a project's files within the limits, and remembers what it saw as one hash. */
export class FileLedger {
  readonly #root: string
  readonly #facts = new Set<string>()
  readonly #listings = new Map<string, Promise<string[]>>()
  readonly #counted = new Set<string>()
  #bytes = 0

  constructor(root: string) {
    this.#root = root
  }

  digest(): string {
    return hash('sha256', [...this.#facts].sort().join('\n'))
  }

  /** The path from the project's root, so that the hash does not depend on where the project is. */
  name(path: string): string {
    return relative(this.#root, path).replaceAll(sep, '/') || '.'
  }

  contains(path: string): boolean {
    const name = this.name(path)
    return name.split('/')[0] !== '..' && !isAbsolute(name)
  }

  note(path: string, fact: unknown): void {
    this.#facts.add(JSON.stringify([this.name(path), fact]))
  }

  /** The file or folder at a path. Pipes and devices hold no code, and reading one may never end. */
  async find(path: string): Promise<Entry | undefined> {
    // Missing, looping or out of reach: pi cannot load it either.
    const stats = await stat(path).catch(() => undefined)
    if (!stats?.isFile() && !stats?.isDirectory()) return undefined
    const real = await realpath(path)
    if (real !== path) this.note(path, { link: this.name(real) })
    if (!this.#counted.has(real)) this.#count(real, stats)
    return { path: real, stats }
  }

  /** Rejects when the folder cannot be listed, since pi may still load a file in it by name. */
  async list(folder: string): Promise<string[]> {
    const listing = this.#listings.get(folder) ?? readdir(folder)
    this.#listings.set(folder, listing)
    const names = await listing
    if (names.length > MAX_PROJECT_FILES) throw this.#tooLarge(`${MAX_PROJECT_FILES} files`, folder)
    return names
  }

  /** Reads a file into the hash. */
  async record(path: string): Promise<Buffer> {
    const content = await read(path)
    this.note(path, hash('sha256', content))
    return content
  }

  /** Parses a JSON file as pi does, without adding its content to the hash. */
  async peekJson(path: string): Promise<unknown> {
    const entry = await this.find(path)
    if (!entry?.stats.isFile()) return undefined
    const text = (await read(entry.path)).toString()
    try {
      return JSON.parse(text.replace(/^\uFEFF/, ''))
    } catch {
      // pi loads nothing through a file that it cannot parse.
      return undefined
    }
  }

  #count(path: string, stats: Stats): void {
    this.#counted.add(path)
    if (stats.isFile()) this.#bytes += stats.size
    if (this.#counted.size > MAX_PROJECT_FILES) throw this.#tooLarge(`${MAX_PROJECT_FILES} files`, path)
    if (this.#bytes > MAX_PROJECT_BYTES) throw this.#tooLarge(`${MAX_PROJECT_BYTES / 2 ** 20} MiB`, path)
  }

  #tooLarge(limit: string, path: string): Error {
    return new Error(
      `This project's .pi files and what they load exceed ${limit} (reached at ${this.name(path)}), ` +
        "too much to check for changes. Move data out of them, or install them in pi's user folder instead.",
    )
  }
}

function read(path: string): Promise<Buffer> {
  // The file may have been replaced by a pipe since it was found.
  return readFile(path, { flag: constants.O_RDONLY | constants.O_NONBLOCK })
}
