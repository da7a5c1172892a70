import { execSync, spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import manifest from '../../package.json' with { type: 'json' }
import { checkout, dshExecutable } from '../setup/paths.mjs'

const PI = '@earendil-works/pi-coding-agent'

/**
 * Installs a packed copy of the checkout, and pi, into the web profile. A link would run code from a folder that may be
 * the workspace. Returns the script that starts the installed pi.
 */
export function install(home: string, env: NodeJS.ProcessEnv): string {
  const packages = join(home, 'packages')
  const modules = join(home, 'profiles', 'web', 'node_modules')
  const tarball = pack(packages)
  const record = join(packages, 'installed')
  const current = existsSync(record) && readFileSync(record, 'utf8') === tarball
  if (!current || ![manifest.name, PI].every((name) => existsSync(join(modules, name)))) {
    console.log('Installing the plugin and pi')
    rmSync(record, { force: true })
    const args = ['add', '--ignore-scripts', join(packages, tarball), `${PI}@${manifest.devDependencies[PI]}`]
    const { status } = spawnSync(dshExecutable, ['plugin', '--profile', 'web', ...args], {
      cwd: home,
      env: { ...env, pnpm_config_update_notifier: 'false' },
      stdio: ['ignore', 'inherit', 'inherit'],
    })
    if (status !== 0) throw new Error(`The install failed. The cause is above; the profile is in ${home}.`)
    for (const name of readdirSync(packages)) if (name !== tarball) rmSync(join(packages, name))
    writeFileSync(record, tarball)
  }
  return join(modules, PI, JSON.parse(readFileSync(join(modules, PI, 'package.json'), 'utf8')).bin.pi)
}

/** Names the tarball after its content, so that pnpm sees a changed plugin as a new package. */
function pack(packages: string) {
  mkdirSync(packages, { recursive: true })
  const env = { ...process.env, npm_config_pack_destination: packages }
  const name = execSync('npm pack --ignore-scripts --loglevel=error', { cwd: checkout, env, encoding: 'utf8' }).trim()
  const packed = join(packages, name)
  const tarball = `${manifest.name}-${createHash('sha256').update(readFileSync(packed)).digest('hex').slice(0, 12)}.tgz`
  renameSync(packed, join(packages, tarball))
  return tarball
}
