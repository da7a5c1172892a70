// Where the fetched tools live. Plain JavaScript, because Node 20 reads it before Node 24 is there.
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

export const versions = { node: '24.24.0', pnpm: '11.29.2', dsh: '0.2.1rc2' }

export const checkout = resolve(fileURLToPath(import.meta.url), '../../..')

export const cache = resolve(
  process.env.DSH_PI_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'dsh-inline-pi-agent'),
)

const { platform, arch } = process
const exe = platform === 'win32' ? '.exe' : ''
const nodeFamily = platform === 'darwin' && arch === 'arm64' ? 'node-bin' : 'node'
const wheelPlatform = { darwin: 'macos', win32: 'win' }[platform] ?? platform

export const nodePackage = `${nodeFamily}-${platform === 'win32' ? 'win' : platform}-${arch}`

export const folders = {
  node: join(cache, `node-${versions.node}-${arch}`),
  pnpm: join(cache, `pnpm-${versions.pnpm}`),
  dsh: join(cache, `dsh-${versions.dsh}-${arch}`),
}

export const nodeExecutable = join(folders.node, 'node_modules', nodePackage, 'bin', `node${exe}`)

export const dshExecutable = join(
  folders.dsh,
  'deepseek_harness_runtime/runtime',
  `deepseek-harness-sdk-runtime-${wheelPlatform}-${arch}${exe}`,
)

/** PATH with Node 24 and pnpm first, and without the checkout's own programs, which `npm run` adds. */
export const toolPath = [
  dirname(nodeExecutable),
  join(folders.pnpm, 'node_modules', '.bin'),
  ...(process.env.PATH ?? '').split(delimiter).filter((entry) => !entry.endsWith(join('node_modules', '.bin'))),
].join(delimiter)
