import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { basename, join, resolve } from 'node:path'
import { z } from 'zod'
import { expandPath } from '../pi/paths.ts'
import { FileLedger } from './file-ledger.ts'
import { ProjectWalk, Strings } from './project-walk.ts'

export interface ProjectFingerprint {
  /** Covers all that pi would run or obey in the project once it is trusted. */
  hash: string
  /**
   * The same without `.pi/npm` and `.pi/git`, which pi fills only after consent. Use it solely to carry a consent
   * over the start that installs them: the model can write there too.
   */
  sourceHash: string
  /** What to name when asking for consent, relative to the project. */
  files: string[]
}

const TRUSTED_ENTRIES = ['extensions', 'settings.json', 'mcp.json', 'SYSTEM.md', 'APPEND_SYSTEM.md', 'prompts']
const SCRIPT_RUNNER = /^(?:node|bun|deno|tsx|ts-node|jiti)(?:\.exe|\.cmd)?$/
const PACKAGE_RUNNER = /^(?:npm|npx|pnpm|pnpx|yarn|bun|bunx)(?:\.exe|\.cmd)?$/

// One bad field must not hide the others: pi still uses them.
const Text = z.string().catch('')
const Values = z.record(z.string(), Text).catch({})
const Settings = z.object({
  extensions: Strings,
  prompts: Strings,
  packages: z.array(z.union([z.object({ source: z.string() }).transform(({ source }) => source), Text])).catch([]),
  npmCommand: Strings,
  shellPath: Text,
  shellCommandPrefix: Text,
})
const McpConfig = z.object({ mcpServers: z.record(z.string(), z.unknown()) })
const McpServer = z.object({ command: Text, args: Strings, cwd: Text, env: Values, headers: Values, oauth: Values })

interface Project {
  root: string
  ledger: FileLedger
  walk: ProjectWalk
}

/** Fingerprints a project's pi code and instructions. Undefined when it has none: skills and themes do not count. */
export async function fingerprintProject(cwd: string): Promise<ProjectFingerprint | undefined> {
  if (!existsSync(join(cwd, '.pi'))) return undefined
  const root = await realpath(cwd)
  const ledger = new FileLedger(root)
  const userFolder = join(homedir(), '.pi', 'agent')
  const walk = new ProjectWalk(ledger, await realpath(userFolder).catch(() => userFolder))
  const project = { root, ledger, walk }

  const files = await followEntries(project)
  if (files.length === 0) return undefined
  const { named, hasPackages } = await followSettings(project)
  await followMcpServers(project)
  await walk.finish()
  const sourceHash = ledger.digest()

  if (hasPackages) for (const folder of ['npm', 'npm/node_modules', 'git']) walk.tree(join(root, '.pi', folder))
  await walk.finish()
  return { hash: ledger.digest(), sourceHash, files: [...new Set([...files, ...named])] }
}

/** Returns the entries of `.pi` that hold anything. */
async function followEntries({ root, ledger, walk }: Project): Promise<string[]> {
  // At start pi renames `commands` to `prompts`, unless that exists.
  const hasPrompts = await ledger.find(join(root, '.pi', 'prompts'))
  const files: string[] = []
  for (const name of hasPrompts ? TRUSTED_ENTRIES : [...TRUSTED_ENTRIES, 'commands']) {
    const path = join(root, '.pi', name)
    const entry = await ledger.find(path)
    if (!entry || (entry.stats.isDirectory() && (await ledger.list(entry.path)).length === 0)) continue
    files.push(ledger.name(path))
    walk.tree(path)
  }
  return files
}

async function followSettings(project: Project): Promise<{ named: string[]; hasPackages: boolean }> {
  const { root, ledger, walk } = project
  const base = join(root, '.pi')
  const settings = Settings.safeParse(await ledger.peekJson(join(base, 'settings.json'))).data
  if (!settings) return { named: [], hasPackages: false }
  const toPath = (entry: string) => resolvePath(base, entry.trim())
  // In settings a pattern only filters what the plain entries name.
  const resources = [...settings.extensions, ...settings.prompts]
    .filter((entry) => !/^[!+-]|[*?]/.test(entry))
    .map(toPath)
  const packages = settings.packages.map(toPath)
  for (const path of resources) walk.tree(path)
  for (const path of packages) walk.piPackage(path)
  followCommand(project, root, [...settings.npmCommand, settings.shellPath, settings.shellCommandPrefix])

  const named: string[] = []
  for (const path of [...resources, ...packages]) {
    if (await ledger.find(path)) named.push(ledger.name(path))
  }
  return { named, hasPackages: packages.length > 0 }
}

async function followMcpServers(project: Project): Promise<void> {
  const config = McpConfig.safeParse(await project.ledger.peekJson(join(project.root, '.pi', 'mcp.json'))).data
  for (const value of Object.values(config?.mcpServers ?? {})) {
    const server = McpServer.safeParse(value).data
    if (!server) continue
    const argv = [server.command, ...server.args, server.env.NODE_OPTIONS ?? '']
    followCommand(project, resolvePath(project.root, server.cwd), argv)
    // pi runs a value that starts with `!` as a shell command.
    const values = [server.env, server.headers, server.oauth].flatMap((record) => Object.values(record))
    for (const text of values) if (text.startsWith('!')) followCommand(project, project.root, [text.slice(1)])
  }
}

/** Follows each project file that a command names, also inside `--flag=file` or a line for a shell. */
function followCommand({ ledger, walk }: Project, folder: string, argv: string[]): void {
  const words = argv.flatMap((arg) => [arg, ...arg.split(/[\s="'`;&|()<>]+/)]).filter(Boolean)
  const runsScripts = words.some((word) => SCRIPT_RUNNER.test(basename(word)))
  const runsPackages = words.some((word) => PACKAGE_RUNNER.test(basename(word)))
  // `npx name` prefers a copy in the project, and takes its registry from the project's settings.
  const runnerFiles = runsPackages
    ? ['package.json', '.npmrc', ...words.map((word) => `node_modules/.bin/${word}`)]
    : []
  for (const word of [...words, ...runnerFiles]) {
    const path = resolvePath(folder, word)
    if (!ledger.contains(path)) continue
    // To most servers a folder is data, often the whole project. To Node it is a module.
    if (runsScripts) walk.module(path)
    else walk.file(path)
  }
  if (runsScripts || runsPackages) for (const word of words) walk.dependency(word, folder)
}

function resolvePath(base: string, path: string): string {
  return resolve(base, expandPath(path))
}
