import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { cache, checkout, toolPath } from '../../scripts/setup/paths.mjs'
import { DshProcess } from './dsh-process.ts'
import { type FileContent, writeFile } from './files.ts'
import { Host } from './host.ts'
import type { Json } from './json.ts'
import { logFiles, openTurn, readLog } from './logs.ts'
import { ScriptedModel } from './model/server.ts'
import { PLUGIN, Profile, type ProfileName } from './profile.ts'
import {
  offlineRows,
  parseRoute,
  piModels,
  type RouteOptions,
  routeRows,
  skipWelcomeRow,
  webRepairRows,
} from './rows.ts'

type OrFromWorld<T> = T | ((world: World) => T)

/** What can differ from one start of DSH to the next. */
export interface HostOptions {
  /** `false` runs DSH's built-in loop, a path links another copy, and `'manual'` leaves it to `world.plugin()`. */
  plugin?: boolean | string
  /** The config of the row `pi-agent`. */
  config?: OrFromWorld<Json>
  /** More patch rows. A row's `config` replaces the one before it whole. */
  rows?: OrFromWorld<Json[]>
  /** Test plugins, each an absolute path or the source of a module. */
  plugins?: OrFromWorld<string[]>
  /** Added to the clean environment. An undefined value removes a variable. */
  env?: OrFromWorld<NodeJS.ProcessEnv>
  /** The route of new sessions, such as `chat/mock`. Only a `pi-…` pick then replaces it. */
  defaultModel?: string
  /** Accept a boot in which a row did not activate. */
  allowBootFailures?: boolean
}

export interface WorldOptions extends HostOptions, RouteOptions {
  /** Give pi the three providers too. DSH lists them as `pi-chat`, `pi-anthropic` and `pi-responses`. */
  piProviders?: boolean
  /** Files to create, named as `world.path()` takes them. */
  files?: OrFromWorld<Record<string, FileContent>>
}

/** A user's machine in small: homes, a workspace and a scripted model, on which any profile of DSH can be started. */
export class World {
  options: WorldOptions
  model: ScriptedModel
  root: string
  home: string
  dshHome: string
  workspace: string
  /** A folder that the sandbox does not let commands write. */
  outside: string
  host = new Host(this)
  /** Every DSH started here. */
  runs: DshProcess[] = []
  /** The turn that a crash left open, by log file. */
  crashedTurns = new Map<string, number | undefined>()
  #linked = new Map<string, HostOptions['plugin']>()

  private constructor(options: WorldOptions, model: ScriptedModel) {
    this.options = { ...options }
    this.model = model
    model.explain = () => this.runs.at(-1)?.explain() ?? ''
    // Not in the system's temporary folder, which the sandbox always leaves writable.
    mkdirSync(join(cache, 'worlds'), { recursive: true })
    this.root = realpathSync(mkdtempSync(join(cache, 'worlds', 'w')))
    this.home = this.#folder('home')
    this.dshHome = this.#folder('dsh')
    this.workspace = this.#folder('workspace')
    this.outside = this.#folder('outside')
    this.#folder('tmp')
    // What DSH unpacks and pi compiles at their first start takes a second, and is the same for every world.
    this.#share('~/.cache/pkg', 'unpacked')
    for (const name of ['jiti', 'node-compile-cache']) this.#share(`$DSH_HOME/pi-sessions/tmp/${name}`, name)

    this.write('~/.pi/agent/models.json', piModels(model.origin, options.piProviders ?? false, options))
    this.write('~/.pi/agent/settings.json', { retry: { maxRetries: 2, baseDelayMs: 10 } })
    for (const [path, content] of Object.entries(this.#option(options.files) ?? {})) this.write(path, content)
  }

  /** Starts only the model. */
  static async create(options: WorldOptions = {}) {
    return new World(options, await ScriptedModel.start())
  }

  /** Resolves a name against the workspace. It may start with `~/`, `$DSH_HOME/` or `../outside/`. */
  path(name: string) {
    return resolve(this.workspace, name.replace(/^~(?=\/)/, '../home').replace(/^\$DSH_HOME(?=\/)/, '../dsh'))
  }

  write(name: string, content: FileContent) {
    return writeFile(this.path(name), content)
  }

  read(name: string) {
    return readFileSync(this.path(name), 'utf8')
  }

  exists(name: string) {
    return existsSync(this.path(name))
  }

  /** The session logs on the disk. A running host may not have flushed its latest events. */
  logs() {
    return [...logFiles(this.dshHome).values()].map(readLog)
  }

  configure(changes: HostOptions) {
    Object.assign(this.options, changes)
  }

  excuseOpenTurns() {
    for (const { file, events } of this.logs()) this.crashedTurns.set(file, openTurn(events))
  }

  /** Starts a profile under the world's options. */
  boot(profile: ProfileName, args: string[] = [], rows: Json[] = []) {
    this.#install(profile)
    const patch = [...this.#baseRows(profile), ...this.#optionRows(profile), ...rows]
    return this.#bootWith(profile, patch, args, this.#option(this.options.env))
  }

  /** Starts the web host as shipped, on this home but with nothing that the test installed or configured. */
  bootStock() {
    new Profile(join(this.dshHome, 'profiles', 'stock'), 'web')
    return this.#bootWith('stock', this.#baseRows('web'), ['--no-open', '--port', '0'])
  }

  /** Runs the real `dsh plugin --profile <profile> ...args`. Use it with `plugin: 'manual'`. */
  async plugin(profile: ProfileName, ...args: string[]) {
    this.#profile(profile)
    const dsh = this.#spawn(['plugin', '--profile', profile, ...args], packageManagerEnvironment())
    dsh.child.stdin.end()
    return { code: await dsh.finished(120_000), output: dsh.output }
  }

  async destroy() {
    await Promise.all(this.runs.map((run) => run.destroy()))
    await this.host.stop()
    await this.model.close()
    if (process.env.DSH_TEST_KEEP) console.error(`Kept ${this.root}`)
    else rmSync(this.root, { recursive: true, force: true, maxRetries: 3 })
  }

  #bootWith(profile: string, rows: Json[], args: string[], env?: NodeJS.ProcessEnv) {
    const patch = writeFile(join(this.root, `patch-${this.runs.length}.json`), rows)
    return this.#spawn(['--profile', profile, '--patch', patch, ...args], env)
  }

  #spawn(args: string[], env?: NodeJS.ProcessEnv) {
    const dsh = new DshProcess(args, this.workspace, {
      PATH: toolPath,
      LANG: 'C.UTF-8',
      HOME: this.home,
      DSH_HOME: this.dshHome,
      TMPDIR: join(this.root, 'tmp'),
      DSH_TELEMETRY_DISABLED: '1',
      DEEPSEEK_API_KEY: 'sk-scripted-deepseek',
      DEEPSEEK_BASE_URL: `${this.model.origin}/deepseek-official`,
      DEEPSEEK_SEARCH_BASE_URL: `${this.model.origin}/deepseek-search`,
      SCRIPTED_API_KEY: 'sk-scripted-route',
      PI_OFFLINE: '1',
      PI_TELEMETRY: '0',
      ...env,
    })
    this.runs.push(dsh)
    return dsh
  }

  #profile(name: ProfileName) {
    const profile = new Profile(join(this.dshHome, 'profiles', name), name)
    if (process.env.DSH_TEST_HOST === 'later' && !existsSync(join(profile.folder, 'node_modules', 'later-host'))) {
      // Only a bundle can put a row ahead of another bundle's.
      const bundle = join(this.root, 'later-host')
      writeFile(join(bundle, 'package.json'), {
        name: 'later-host',
        version: '0.0.0',
        dsh: { bundle: { patch: './p.yml' } },
      })
      writeFile(join(bundle, 'p.yml'), [
        { insert: [{ id: 'later-host', name: join(import.meta.dirname, 'later-host.mjs') }] },
      ])
      profile.link('later-host', bundle)
    }
    return profile
  }

  /** Acts only when the option changes, so that what a test did through DSH's plugin manager lasts. */
  #install(name: ProfileName) {
    const profile = this.#profile(name)
    const { plugin = true } = this.options
    if (plugin === 'manual' || this.#linked.get(name) === plugin) return
    this.#linked.set(name, plugin)
    if (plugin) profile.link(PLUGIN, plugin === true ? checkout : plugin)
    else profile.unlink(PLUGIN)
  }

  #baseRows(profile: ProfileName): Json[] {
    const web = profile === 'web'
    return [
      ...(web ? [...webRepairRows, skipWelcomeRow] : []),
      ...offlineRows(this.model.origin, web),
      ...routeRows(this.model.origin, this.options),
    ]
  }

  #optionRows(profile: ProfileName): Json[] {
    const { plugin, config, defaultModel, plugins, rows } = this.options
    const inserted = (this.#option(plugins) ?? []).map((module, index) => ({
      id: `test-plugin-${index}`,
      name:
        isAbsolute(module) && !module.includes('\n')
          ? module
          : writeFile(join(this.root, `plugin-${index}.mjs`), module),
    }))
    const defaults = profile === 'acp' ? ['agent-default-model', 'acp'] : ['agent-default-model']
    return [
      ...(config !== undefined && plugin !== false ? [{ id: 'pi-agent', config: this.#option(config) }] : []),
      ...(defaultModel ? defaults.map((id) => ({ id, config: parseRoute(defaultModel) })) : []),
      ...(inserted.length > 0 ? [{ insert: inserted }] : []),
      ...(this.#option(rows) ?? []),
    ]
  }

  #option<T>(value: OrFromWorld<T>): T {
    return typeof value === 'function' ? (value as (world: World) => T)(this) : value
  }

  #share(name: string, shared: string) {
    const target = join(cache, 'shared', shared)
    for (const folder of [target, dirname(this.path(name))]) mkdirSync(folder, { recursive: true })
    symlinkSync(target, this.path(name), 'junction')
  }

  #folder(name: string) {
    const folder = join(this.root, name)
    mkdirSync(folder)
    return folder
  }
}

/** pnpm needs the user's way to the registry, and a store that outlives the world. */
export function packageManagerEnvironment(): NodeJS.ProcessEnv {
  const network = /^(p?npm_config_(registry|cafile)|(https?|no)_proxy|node_extra_ca_certs|ssl_cert_file)$/i
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => network.test(name))),
    pnpm_config_registry: execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim(),
    pnpm_config_store_dir: join(cache, 'pnpm-store'),
    pnpm_config_cache_dir: join(cache, 'pnpm-cache'),
    pnpm_config_update_notifier: 'false',
  }
}
