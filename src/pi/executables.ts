import { execFile } from 'node:child_process'
import { accessSync, constants, statSync } from 'node:fs'
import { isAbsolute, join } from 'node:path'
import { promisify } from 'node:util'
import { windowsFileNames, windowsPathFolders } from './windows.ts'

const VERSION_DEADLINE_MS = 10_000
const isWindows = process.platform === 'win32'

/** Every executable of that name on PATH, in order. Relative entries would let a workspace supply one. */
export function findOnPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const folders = isWindows ? windowsPathFolders(env) : (env.PATH ?? '').split(':').filter(isAbsolute)
  return [...new Set(folders)].flatMap((folder) => fileNames(join(folder, name), env)).filter(isExecutable)
}

export function fileNames(command: string, env: NodeJS.ProcessEnv): string[] {
  return isWindows ? windowsFileNames(command, env) : [command]
}

export function isFile(path: string, mode = constants.F_OK): boolean {
  try {
    accessSync(path, mode)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

export const isExecutable = (path: string): boolean => isFile(path, constants.X_OK)

/** Runs a program with `--version`. A rejection's message says what the program did instead of answering. */
export async function askVersion(
  command: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  deadlineMs = VERSION_DEADLINE_MS,
): Promise<string> {
  const options = { env, timeout: deadlineMs, killSignal: 'SIGKILL', windowsHide: true } as const
  const running = promisify(execFile)(command, [...args, '--version'], options)
  running.child.stdin?.end()
  const { stdout, stderr } = await running.catch((cause) => {
    if (cause.killed) throw new Error(`did not answer --version within ${deadlineMs / 1000} s`, { cause })
    throw new Error(`failed on --version (${cause.signal ?? cause.code}): ${excerpt(cause.stderr)}`, { cause })
  })
  const output = `${stdout}\n${stderr}`
  // A whole line, because wrappers print banners and other programs are called pi too.
  const version = output.match(/^v?(\d+\.\d+\.\d+\S*)\s*$/m)?.[1]
  if (version === undefined) throw new Error(`answered --version with ${excerpt(output)}`)
  return version
}

function excerpt(output: string): string {
  return JSON.stringify(output.trim().slice(0, 300))
}
