// What processes consume, read from Linux's /proc.
import { readFileSync } from 'node:fs'

const TICK_MS = 10

function read(pid: number, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8')
  } catch {
    // It ended after it was listed.
    return ''
  }
}

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0)

/** User and system time of all threads, and of the children that have ended. */
export function cpuMs(pids: number[]) {
  const ticks = pids.flatMap((pid) => read(pid, 'stat').split(') ').at(-1)?.split(' ').slice(11, 15) ?? [])
  return sum(ticks.map(Number)) * TICK_MS
}

export function residentMb(pids: number[]) {
  return sum(pids.map((pid) => Number(read(pid, 'status').match(/^VmRSS:\s+(\d+)/m)?.[1] ?? 0))) / 1024
}
