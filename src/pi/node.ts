import { win32 } from 'node:path'
import { askVersion, findOnPath } from './executables.ts'

interface HostProcess {
  execPath: string
  versions: { node: string; electron?: string }
}

/** A Node that can run the pi script at `script`. */
export async function findNode(script: string, env: NodeJS.ProcessEnv, host: HostProcess = process): Promise<string> {
  const rejected: string[] = []
  if (isPlainNode(host)) {
    if (isRecent(host.versions.node)) return host.execPath
    rejected.push(`${host.execPath} is ${host.versions.node}`)
  }
  for (const path of findOnPath('node', env)) {
    try {
      const version = await askVersion(path, [], env)
      if (isRecent(version)) return path
      rejected.push(`${path} is ${version}`)
    } catch (error) {
      rejected.push(`${path} ${(error as Error).message}`)
    }
  }
  throw new Error(
    `pi at ${script} needs Node.js 22.19 or newer, but ${rejected.join('; ') || 'there is no node on PATH'}. ` +
      'Install Node.js from https://nodejs.org (with nvm: nvm install 24), then restart DSH with it on PATH.',
  )
}

/** DSH's single-file executable and Electron both embed Node, but neither runs a script given as an argument. */
function isPlainNode({ execPath, versions }: HostProcess): boolean {
  return versions.electron === undefined && /^node(?:js)?-?\d*(?:\.exe)?$/i.test(win32.basename(execPath))
}

function isRecent(version: string): boolean {
  const [major = 0, minor = 0] = version.split('.').map(Number)
  return major > 22 || (major === 22 && minor >= 19)
}
