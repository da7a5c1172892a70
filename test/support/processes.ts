import { execFileSync, spawnSync } from 'node:child_process'
import { readlinkSync } from 'node:fs'

export interface ProcessInfo {
  pid: number
  ppid: number
  /** Tells a process from a later one that was given the same id. */
  started: string
  command: string
}

function listProcesses(): ProcessInfo[] {
  const table = execFileSync('ps', ['-Aww', '-o', 'pid=,ppid=,stat=,lstart=,args='], {
    encoding: 'utf8',
    env: { PATH: process.env.PATH, LC_ALL: 'C' },
    maxBuffer: 2 ** 26,
  })
  return [...table.matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(.{24}) +(.*)$/gm)].map(
    ([, pid, ppid, started = '', command = '']) => ({ pid: Number(pid), ppid: Number(ppid), started, command }),
  )
}

export function descendantsOf(pid: number, table = listProcesses()): ProcessInfo[] {
  return table.filter((entry) => entry.ppid === pid).flatMap((child) => [child, ...descendantsOf(child.pid, table)])
}

export function stillRunning(processes: ProcessInfo[]): ProcessInfo[] {
  if (processes.length === 0) return []
  return listProcesses().filter((now) =>
    processes.some(({ pid, started }) => pid === now.pid && started === now.started),
  )
}

/** Undefined once the process has ended. */
export function folderOf(pid: number): string | undefined {
  if (process.platform === 'darwin') {
    const { stdout } = spawnSync('lsof', ['-a', '-p', String(pid), '-d', 'cwd', '-Fn'], { encoding: 'utf8' })
    return stdout.match(/^n(.*)$/m)?.[1]
  }
  try {
    return readlinkSync(`/proc/${pid}/cwd`)
  } catch {
    // It ended after it was listed.
    return undefined
  }
}
