// Edits a DSH profile as `dsh plugin add link:...` and `remove` would, without the second that pnpm takes.
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { basename, join } from 'node:path'
import { writeFile } from './files.ts'

export const PLUGIN = 'dsh-inline-pi-agent'

const APPS = {
  web: ['@deepseek-ai/dsh-web-app'],
  headless: ['@deepseek-ai/dsh-headless'],
  acp: ['@deepseek-ai/dsh-acp-app'],
  sdk: ['@deepseek-ai/dsh-sdk-app'],
  /** No front end: a row of ours drives the agents. */
  direct: [],
}

export type ProfileName = keyof typeof APPS

export class Profile {
  folder: string
  #manifest: string

  constructor(folder: string, app: ProfileName) {
    this.folder = folder
    this.#manifest = join(folder, 'package.json')
    if (existsSync(this.#manifest)) return
    writeFile(this.#manifest, {
      name: `dsh-profile-${basename(folder)}`,
      private: true,
      dependencies: {},
      dsh: { profile: { bundles: ['@deepseek-ai/dsh-base', ...APPS[app]] } },
    })
    writeFile(join(folder, 'pnpm-workspace.yaml'), { packages: ['.'], nodeLinker: 'hoisted', autoInstallPeers: false })
    const patch = join(folder, 'cordis.patch.yml')
    if (!existsSync(patch)) writeFile(patch, [])
  }

  /** Adds the bundle in `target` after those already there. */
  link(name: string, target: string) {
    this.unlink(name)
    mkdirSync(join(this.folder, 'node_modules'), { recursive: true })
    symlinkSync(target, join(this.folder, 'node_modules', name), 'junction')
    const manifest = this.#read()
    manifest.dependencies = { ...manifest.dependencies, [name]: `link:${target}` }
    manifest.dsh.profile.bundles.push(name)
    writeFile(this.#manifest, manifest)
  }

  unlink(name: string) {
    rmSync(join(this.folder, 'node_modules', name), { recursive: true, force: true })
    const manifest = this.#read()
    delete manifest.dependencies?.[name]
    manifest.dsh.profile.bundles = manifest.dsh.profile.bundles.filter((bundle: string) => bundle !== name)
    writeFile(this.#manifest, manifest)
  }

  #read() {
    return JSON.parse(readFileSync(this.#manifest, 'utf8'))
  }
}
