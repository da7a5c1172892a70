import { isBuiltin } from 'node:module'
import { basename, dirname, isAbsolute, join, resolve } from 'node:path'
import { z } from 'zod'
import { fromFileUrl } from '../pi/paths.ts'
import type { FileLedger } from './file-ledger.ts'
import { answersTo, mappedTargets, packageName, scanImports } from './import-scan.ts'

const PARALLEL_READS = 32
const SOURCE_FILE = /(?<!\.d)\.[cm]?[jt]sx?$|^[^.]+$/i
/** pi serves these itself to TypeScript. Node may load JavaScript directly, and then finds the project's copy. */
const SERVED_BY_PI = new Set([
  ...['typebox', '@sinclair/typebox'].flatMap((name) => [name, `${name}/compile`, `${name}/value`]),
  ...['coding-agent', 'agent-core', 'tui', 'ai', 'ai/compat', 'ai/models', 'ai/oauth', 'ai/providers/all'].flatMap(
    (name) => [`@earendil-works/pi-${name}`, `@mariozechner/pi-${name}`],
  ),
])

export const Strings = z.array(z.string().catch('')).catch([])
const Names = z.record(z.string(), z.unknown()).transform(Object.keys).catch([])
const Manifest = z.object({
  name: z.unknown().optional(),
  main: z.string().catch(''),
  imports: z.unknown().optional(),
  exports: z.unknown().optional(),
  dependencies: Names,
  optionalDependencies: Names,
  pi: z.object({ extensions: Strings, prompts: Strings }).catch({ extensions: [], prompts: [] }),
})

/**
 * Follows everything that may be loaded from the given paths into a ledger. It takes every candidate for
 * an import, not only today's winner, so a new file that would win changes the hash.
 * The public methods only queue work; `finish` does it.
 */
export class ProjectWalk {
  readonly #ledger: FileLedger
  readonly #skipped: string
  readonly #seen = new Set<string>()
  readonly #queue: (() => Promise<void>)[] = []

  /** `skipped` is a folder that is left out of any folder that holds it. */
  constructor(ledger: FileLedger, skipped: string) {
    this.#ledger = ledger
    this.#skipped = skipped
  }

  async finish(): Promise<void> {
    while (this.#queue.length > 0) {
      await Promise.all(this.#queue.splice(-PARALLEL_READS).map((task) => task()))
    }
  }

  /** A file and its imports. */
  file(path: string): void {
    this.#once('file', path, async () => {
      const entry = await this.#ledger.find(path)
      if (entry?.stats.isFile()) this.#read(entry.path)
    })
  }

  /** A file, or a whole folder. Its `node_modules` counts only as far as it is imported or depended on. */
  tree(path: string): void {
    this.#once('tree', path, async () => {
      const entry = await this.#ledger.find(path)
      if (!entry) return
      if (entry.stats.isFile()) return this.#read(entry.path)
      if (entry.path !== path) return this.tree(entry.path)
      for (const name of await this.#ledger.list(path)) {
        const child = join(path, name)
        if (name === 'package.json') this.piPackage(path)
        if (name !== 'node_modules' && name !== '.git' && child !== this.#skipped) this.tree(child)
      }
    })
  }

  /** Every file that an import of this path could load. */
  module(path: string): void {
    this.#once('module', path, async () => {
      await this.#candidates(dirname(path), basename(path))
      await this.#candidates(path, 'index')
      const main = (await this.#manifest(path))?.main
      if (!main) return
      this.#ledger.note(path, { main })
      const folder = await this.#ledger.find(path)
      if (folder) this.module(resolve(folder.path, main))
    })
  }

  /** What pi loads from a local package, less its skills and themes. The package may be the project itself. */
  piPackage(path: string): void {
    this.#once('pi package', path, async () => {
      const entry = await this.#ledger.find(path)
      if (!entry?.stats.isDirectory()) return this.file(path)
      const manifest = await this.#manifest(path)
      const { extensions = [], prompts = [] } = manifest?.pi ?? {}
      this.file(join(path, 'package.json'))
      for (const pattern of ['extensions', 'prompts', ...extensions, ...prompts]) {
        // A glob stands for the whole folder before its first wildcard.
        if (!/^[!+-]/.test(pattern)) this.tree(resolve(path, pattern.replace(/[^/]*[*?{[].*/, '')))
        this.file(resolve(path, pattern))
      }
      if (extensions.length === 0) this.module(path)
      // Native builds are loaded by computed names, which only the manifest reveals.
      for (const name of [...(manifest?.dependencies ?? []), ...(manifest?.optionalDependencies ?? [])]) {
        this.dependency(name, entry.path)
      }
    })
  }

  /** Each copy of a package, inside the project, that code in `folder` could load. */
  dependency(specifier: string, folder: string): void {
    const name = packageName(specifier)
    if (name === undefined) return
    for (const parent of this.#foldersAbove(folder)) {
      const path = join(parent, 'node_modules', name)
      this.tree(path)
      this.#once('single-file package', path, () => this.#candidates(dirname(path), basename(path)))
    }
  }

  #read(path: string): void {
    this.#once('read', path, async () => {
      const content = await this.#ledger.record(path)
      if (!SOURCE_FILE.test(basename(path))) return
      for (const specifier of scanImports(content.toString())) {
        if (!(/\.[cm]?tsx?$/.test(path) && SERVED_BY_PI.has(specifier))) this.#import(specifier, dirname(path))
      }
    })
  }

  #import(specifier: string, folder: string): void {
    if (isBuiltin(specifier)) return
    const path = fromFileUrl(specifier)
    if (/^\.\.?(?:$|[\\/])/.test(path)) {
      this.module(resolve(folder, path))
    } else if (isAbsolute(path)) {
      if (this.#ledger.contains(path)) this.module(resolve(path))
    } else {
      this.dependency(specifier, folder)
      for (const parent of this.#foldersAbove(folder)) this.#remap(specifier, parent)
    }
  }

  /** A manifest above the importer can redirect `#names`, and the package's own name. */
  #remap(specifier: string, folder: string): void {
    this.#once(`remap ${specifier}`, folder, async () => {
      const manifest = await this.#manifest(folder)
      const name = packageName(specifier)
      let targets: string[] = []
      if (specifier.startsWith('#')) targets = mappedTargets(manifest?.imports, specifier)
      else if (name && manifest?.name === name)
        targets = mappedTargets(manifest.exports, `.${specifier.slice(name.length)}`)
      if (targets.length === 0) return
      this.#ledger.note(folder, { specifier, map: specifier.startsWith('#') ? manifest?.imports : manifest?.exports })
      for (const target of targets) {
        if (target.startsWith('.')) this.module(resolve(folder, target))
        else this.dependency(target, folder)
      }
    })
  }

  async #candidates(folder: string, wanted: string): Promise<void> {
    const entry = await this.#ledger.find(folder)
    if (!entry?.stats.isDirectory()) return
    for (const name of await this.#ledger.list(entry.path)) {
      if (answersTo(name, wanted)) this.file(join(folder, name))
    }
  }

  async #manifest(folder: string) {
    return Manifest.safeParse(await this.#ledger.peekJson(join(folder, 'package.json'))).data
  }

  /** The folder and its ancestors, as far as they are in the project. */
  #foldersAbove(folder: string): string[] {
    if (!this.#ledger.contains(folder)) return []
    return dirname(folder) === folder ? [folder] : [folder, ...this.#foldersAbove(dirname(folder))]
  }

  #once(kind: string, path: string, task: () => Promise<void>): void {
    const key = `${kind}\0${path}`
    if (this.#seen.has(key)) return
    this.#seen.add(key)
    this.#queue.push(task)
  }
}
