import { win32 } from 'node:path'

/** Reads a variable as Windows does. Only `process.env` itself ignores case; a copy of it does not. */
export function windowsVariable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1]
}

/** The folders on PATH that mean the same from every working directory. */
export function windowsPathFolders(env: NodeJS.ProcessEnv): string[] {
  const entries = windowsVariable(env, 'PATH')?.match(/(?:"[^"]*"|[^;])+/g) ?? []
  return entries
    .map((entry) => entry.replaceAll('"', '').trim())
    .filter((entry) => /^(?:[a-z]:[\\/]|\\\\)/i.test(entry))
}

/** The files that a command may stand for. Never the bare name: npm puts an sh script there. */
export function windowsFileNames(command: string, env: NodeJS.ProcessEnv): string[] {
  if (/\.(?:com|exe|bat|cmd|ps1|[cm]?js)$/i.test(command)) return [command]
  return (windowsVariable(env, 'PATHEXT') || '.com;.exe;.bat;.cmd')
    .toLowerCase()
    .split(';')
    .filter((extension) => /^\.(?:com|exe|bat|cmd)$/.test(extension))
    .map((extension) => command + extension)
}

export function isShim(path: string): boolean {
  return /\.(?:cmd|bat|ps1)$/i.test(path)
}

/** What an npm or pnpm shim starts: an absolute path, or one relative to the shim's folder. */
export function shimTarget(shim: string): string | undefined {
  const target = shim.match(/"([^"\r\n]+\.(?:[cm]?js|exe))" +(?:%\*|\$args)/i)?.[1]
  if (target === undefined) return undefined
  const path = target.replace(/^(?:%dp0%|%~dp0|\$basedir)[\\/]?/i, '')
  if (path.includes('%') || (path === target && !win32.isAbsolute(path))) return undefined
  return path.replaceAll('\\', '/')
}
