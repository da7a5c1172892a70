/** Files are read synchronously. While DSH boots, each wait would queue behind it, and pi could not load meanwhile. */
import { readFileSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { z } from 'zod'
import { askVersion, fileNames, findOnPath, isExecutable, isFile } from './executables.ts'
import { findNode } from './node.ts'
import { commandLine } from './shell-quote.ts'
import { isShim, shimTarget } from './windows.ts'

const PACKAGE = '@earendil-works/pi-coding-agent'
const OLD_PACKAGE = '@mariozechner/pi-coding-agent'
export const TESTED_VERSION = '1.11.0'

export interface PiInstall {
  /** What was found, for messages. */
  path: string
  foundBy: 'piPath' | 'plugin' | 'PATH'
  version: string
  /** `spawn(command, [...args, ...piArgs])` starts pi, with no shell. */
  command: string
  args: string[]
  /** Set only when `command` is a Node that runs this package's `dist/bundle/cli.js`, with `index.js` beside it. */
  packageDir?: string
}

export interface LocateOptions {
  piPath?: string
  pluginDir: string
  env?: NodeJS.ProcessEnv
  /** The DSH profile to name in the install command. */
  profile?: string
}

type Found = Pick<PiInstall, 'path' | 'foundBy'>
type Refuse = (problem: string, cause?: unknown) => never

const Manifest = z.object({
  name: z.string(),
  version: z.string(),
  bin: z.object({ pi: z.string() }).optional().catch(undefined),
})

/** Finds pi at `piPath`, else beside the plugin, else on PATH. The first one found must be usable. */
export async function locatePi({
  piPath,
  pluginDir,
  env = process.env,
  profile = 'web',
}: LocateOptions): Promise<PiInstall> {
  const configured = piPath?.trim().replace(/^(["'])(.*)\1$/, '$2')
  const refuse: Refuse = (problem, cause) => {
    const install = ['dsh', 'plugin', '--profile', profile, 'add', '--ignore-scripts', `${PACKAGE}@${TESTED_VERSION}`]
    const fix = configured ? 'Correct piPath, or remove it and run' : 'To install it, run'
    const needed = `This plugin needs pi ${TESTED_VERSION} or a later 1.x.`
    throw new Error(`${problem}. ${needed} ${fix}: ${commandLine(install)}`, { cause })
  }
  const found = configured ? findConfigured(configured, env, refuse) : findInstalled(pluginDir, env, refuse)
  return inspect(found, env, refuse)
}

function findConfigured(piPath: string, env: NodeJS.ProcessEnv, refuse: Refuse): Found {
  const expanded = piPath.replace(/^~(?=$|[\\/])/, () => env.HOME ?? homedir())
  if (basename(expanded) === expanded) {
    const [path] = findOnPath(expanded, env)
    return { path: path ?? refuse(`piPath is "${piPath}", but no such command is on PATH`), foundBy: 'piPath' }
  }
  const path = resolve(expanded)
  for (const file of fileNames(path, env)) {
    if (isFile(file)) return { path: file, foundBy: 'piPath' }
  }
  if (isFile(join(path, 'package.json'))) return { path, foundBy: 'piPath' }
  return refuse(`piPath is "${piPath}", but there is no program or package at ${path}`)
}

function findInstalled(pluginDir: string, env: NodeJS.ProcessEnv, refuse: Refuse): Found {
  // pnpm keeps a peer beside the plugin's real folder. A linked plugin reaches the profile only through the link.
  const real = attempt(
    () => realpathSync(pluginDir),
    () => pluginDir,
  )
  for (const folder of new Set([...ancestors(real), ...ancestors(pluginDir)])) {
    const path = join(folder, 'node_modules', PACKAGE)
    if (isFile(join(path, 'package.json'))) return { path, foundBy: 'plugin' }
  }
  const [path] = findOnPath('pi', env)
  return { path: path ?? refuse(`pi was not found beside the plugin (${pluginDir}) or on PATH`), foundBy: 'PATH' }
}

async function inspect(found: Found, env: NodeJS.ProcessEnv, refuse: Refuse): Promise<PiInstall> {
  const entry = findEntry(found.path, refuse)
  const owner = findPiPackage(entry)
  const supported = (version: string) => {
    const renamed = owner?.name === OLD_PACKAGE ? `, from the discontinued package ${OLD_PACKAGE}` : ''
    return isSupported(version) ? version : refuse(`${found.path} is pi ${version}${renamed}`)
  }
  const declared = owner && supported(owner.version)

  const isScript = /\.[cm]?js$/i.test(entry)
  if (!isScript && !isExecutable(entry)) refuse(`${found.path} is not executable`)
  // Version managers link every command to one program, which goes by the name it was called with.
  const program = isExecutable(found.path) && !isShim(found.path) ? found.path : entry
  const command = isScript ? await findNode(found.path, env) : program
  const args = isScript ? [entry] : []
  const version =
    declared ??
    supported(await askVersion(command, args, env).catch((error) => refuse(`${found.path} ${error.message}`, error)))

  const install = { ...found, version, command, args }
  const isBundle =
    owner && entry === join(owner.folder, 'dist/bundle/cli.js') && isFile(join(dirname(entry), 'index.js'))
  return isBundle ? { ...install, packageDir: owner.folder } : install
}

/** The real file behind a package folder, a shim or a link. */
function findEntry(path: string, refuse: Refuse): string {
  let entry = path
  if (!isFile(path)) {
    const manifest = readManifest(path)
    entry = join(path, manifest?.bin?.pi ?? refuse(`The package.json in ${path} names no pi command`))
  } else if (isShim(path)) {
    const shim = attempt(
      () => readFileSync(path, 'utf8'),
      (error) => refuse(`${path} cannot be read`, error),
    )
    const target = shimTarget(shim) ?? refuse(`${path} is not an npm or pnpm shim, so it cannot run without a shell`)
    entry = resolve(dirname(realpathSync(path)), target)
  }
  return attempt(
    () => realpathSync(entry),
    (error) => refuse(`${path} points to ${entry}, which is missing`, error),
  )
}

/** The package that holds a file, if it is pi. A wrapper may live in any other, whose version means nothing. */
function findPiPackage(file: string) {
  for (const folder of ancestors(dirname(file))) {
    const manifest = readManifest(folder)
    if (manifest) return [PACKAGE, OLD_PACKAGE].includes(manifest.name) ? { ...manifest, folder } : undefined
  }
  return undefined
}

function readManifest(folder: string): z.infer<typeof Manifest> | undefined {
  try {
    return Manifest.parse(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8').trim()))
  } catch {
    // Absent or damaged: either way it does not describe a package.
    return undefined
  }
}

function attempt<T>(work: () => T, otherwise: (error: unknown) => T): T {
  try {
    return work()
  } catch (error) {
    return otherwise(error)
  }
}

function ancestors(path: string): string[] {
  const folder = resolve(path)
  return dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))]
}

function isSupported(version: string): boolean {
  const [major, minor = 0] = version.split('.').map(Number)
  return major === 1 && minor >= 11 && !version.startsWith(`${TESTED_VERSION}-`)
}
