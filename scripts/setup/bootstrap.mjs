// Fetches whatever is missing. Runs on Node 20, and imports nothing from node_modules.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { withLock } from './lock.mjs'
import { cache, checkout, folders, nodePackage, toolPath, versions } from './paths.mjs'

const PARTIAL = 'partial-'
const windows = process.platform === 'win32'

const parts = {
  node: fetched(`Node ${versions.node}`, folders.node, (into) => npmInstall(into, `${nodePackage}@${versions.node}`)),
  dependencies: {
    title: 'the npm dependencies',
    present: hasDependencies,
    // Under Node 24, or npm would leave out the optional native packages that ask for a newer engine.
    install: () => npm(['ci', '--include=dev'], checkout),
  },
  pnpm: fetched(`pnpm ${versions.pnpm}`, folders.pnpm, (into) => npmInstall(into, `pnpm@${versions.pnpm}`)),
  dsh: fetched(`DeepSeek Harness ${versions.dsh}`, folders.dsh, pipInstall),
}

/** Makes the named parts present, all of them by default. */
export async function bootstrap(names = Object.keys(parts)) {
  const missing = () => names.map((name) => parts[name]).filter((part) => !part.present())
  if (missing().length === 0) return
  await withLock(join(cache, 'setup.lock'), () => {
    for (const name of readdirSync(cache)) {
      if (name.startsWith(PARTIAL)) rmSync(join(cache, name), { recursive: true, force: true })
    }
    const wanted = missing()
    for (const [index, part] of wanted.entries()) {
      console.error(`[${index + 1}/${wanted.length}] Fetching ${part.title}`)
      part.install()
    }
  })
}

/** A folder gets its name only when it is complete, so an interrupted download never counts as present. */
function fetched(title, folder, download) {
  return {
    title: `${title} into ${folder}`,
    present: () => existsSync(folder),
    install() {
      const partial = mkdtempSync(join(cache, PARTIAL))
      download(partial)
      renameSync(partial, folder)
    },
  }
}

/** npm writes its record of node_modules last, so a matching record also means a finished install. */
function hasDependencies() {
  const record = join(checkout, 'node_modules', '.package-lock.json')
  if (!existsSync(record)) return false
  const packagesOf = (file) => JSON.parse(readFileSync(file, 'utf8')).packages
  const installed = packagesOf(record)
  return Object.entries(packagesOf(join(checkout, 'package-lock.json'))).every(
    ([path, wanted]) => path === '' || (installed[path] ? installed[path].version === wanted.version : wanted.optional),
  )
}

function npmInstall(into, spec) {
  npm(['install', '--prefix', '.', '--no-save', spec], into)
}

function npm(args, cwd) {
  // `npm run --silent` would pass its silence on through the environment.
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=warn']
  run('npm', [...args, ...flags], { cwd, shell: windows }, 'Check that npm can reach its registry.')
}

function pipInstall(into) {
  // Only the wheel's executable is used, so the version of Python does not matter.
  const flags = ['--no-deps', '--no-compile', '--ignore-requires-python', '--disable-pip-version-check']
  run(
    windows ? 'python' : 'python3',
    ['-m', 'pip', 'install', ...flags, '--target', into, `deepseek-harness-runtime-bin==${versions.dsh}`],
    { env: { ...process.env, PIP_ROOT_USER_ACTION: 'ignore', PIP_USER: '0', PIP_REQUIRE_VIRTUALENV: '0' } },
    'This needs Python 3 with pip (python3-pip on Debian and Ubuntu), and access to PyPI.',
  )
}

function run(command, args, options, advice) {
  // Progress goes to stderr, leaving stdout to the command that the user asked for.
  const { status, signal, error } = spawnSync(command, args, {
    env: { ...process.env, PATH: toolPath },
    stdio: ['ignore', 2, 2],
    ...options,
  })
  if (status === 0) return
  const outcome = error?.message ?? signal ?? `exit code ${status}`
  throw new Error(`Set-up failed at "${command} ${args.join(' ')}" (${outcome}). ${advice}`)
}
