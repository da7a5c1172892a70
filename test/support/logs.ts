// Reads session logs straight from the disk, as they were left.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { zstdDecompressSync } from 'node:zlib'
import type { Json } from './json.ts'

export interface StoredLog {
  file: string
  header: Json
  events: Json[]
}

/** The log file of each session, by the name of its folder. */
export function logFiles(dshHome: string): Map<string, string> {
  const root = join(dshHome, 'sessions')
  const names = existsSync(root) ? readdirSync(root, { recursive: true, encoding: 'utf8' }) : []
  const logs = names.filter((name) => /session\.v\d+\.jsonl(\.zstd)?$/.test(name))
  return new Map(logs.map((name) => [basename(dirname(name)), join(root, name)]))
}

export function readLog(file: string): StoredLog {
  const bytes = readFileSync(file)
  const lines = (file.endsWith('.zstd') ? zstdDecompressSync(bytes) : bytes).toString().split('\n')
  // What follows the last line break is empty, or was torn by a crash.
  const [header, ...events] = lines.slice(0, -1).map((line) => JSON.parse(line))
  return { file, header, events }
}

/** The number of the turn that the log leaves open, if any. */
export function openTurn(events: Json[]): number | undefined {
  const boundary = events.findLast(({ type }) => type === 'turn/start' || type === 'turn/end')
  return boundary?.type === 'turn/start' ? boundary.data.turn : undefined
}
