// Writes long histories straight to the disk, because running them takes minutes.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { appendFileSync } from 'node:fs'
import { zstdCompressSync } from 'node:zlib'
import type { Json } from '../../test/support/json.ts'
import { logFiles, readLog } from '../../test/support/logs.ts'
import type { World } from '../../test/support/world.ts'

/** Every past turn. It is short, so that 5,000 of them set off no compaction. */
export const PAST = {
  prompt: 'What does the next function in this file do?',
  reply: 'It reads the settings, checks each value, and returns them with the defaults filled in.',
}

const jsonl = (records: Json[]) => records.map((record) => `${JSON.stringify(record)}\n`).join('')

/** Appends copies of the last turn that a stopped host logged, so that each side reads a log in its own hand. */
export function repeatLastTurn(world: World, id: string, copies: number) {
  const file = logFiles(world.dshHome).get(id)
  assert(file, `No log was stored for ${id}`)
  const { events } = readLog(file)
  const previousEnd = events.filter(({ type }) => type === 'turn/end').at(-2)
  const turn = events.slice(events.indexOf(previousEnd) + 1)
  for (let copy = 1; copy <= copies; copy++) {
    const ids = new Map<string, string>()
    const renumber = (key: string, value: Json) => {
      if (key === 'seq' || key.endsWith('Seq')) return value + copy * turn.length
      if (key === 'turn') return value + copy
      if (key !== 'id' && key !== 'rpcId') return value
      if (!ids.has(value)) ids.set(value, randomUUID())
      return ids.get(value)
    }
    appendFileSync(file, zstdCompressSync(jsonl(JSON.parse(JSON.stringify(turn), renumber))))
  }
}

/** The same conversation as a session file of pi's. */
export function piSessionFile(cwd: string, route: { provider: string; model: string }, turns: number) {
  const now = new Date()
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
  const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0 } }
  const says = (role: string, text: string) => ({ role, content: [{ type: 'text', text }], timestamp: now.getTime() })
  const pair = [says('user', PAST.prompt), { ...says('assistant', PAST.reply), ...route, usage, stopReason: 'stop' }]
  const entries = Array.from({ length: turns * 2 }, (_, index) => ({
    type: 'message',
    id: `m${index}`,
    parentId: index === 0 ? null : `m${index - 1}`,
    timestamp: now,
    message: pair[index % 2],
  }))
  return jsonl([{ type: 'session', version: 3, id: randomUUID(), timestamp: now, cwd }, ...entries])
}
