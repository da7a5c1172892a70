import { spawnSync } from 'node:child_process'
import { mkdtempSync, readdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Store } from '../../src/pi/store.ts'

test('a sweep removes what is stale, and nothing else', async () => {
  const root = mkdtempSync(join(tmpdir(), 'store-'))
  onTestFinished(() => rmSync(root, { recursive: true }))
  const store = new Store(root)
  const ownLive = `${process.pid}-a.jsonl`
  for (const [folder, name, days] of [
    ['live', ownLive, 90],
    ['live', `${spawnSync(process.execPath, ['--version']).pid}-b.jsonl`, 0],
    ['tmp', 'old.log', 8],
    ['tmp', 'recent.log', 6],
    ['state', 'gone', 31],
    ['state', 'lately-gone', 29],
    ['state', encodeURIComponent('still/there'), 900],
    ['exports', 'old.jsonl', 900],
  ]) {
    const time = new Date(Date.now() - days * 86_400_000)
    utimesSync(store.write(folder, name, []), time, time)
  }
  // To the sweep, this looks like a file that vanished after it was listed.
  symlinkSync('nowhere', store.path('live', 'vanished'))

  await store.sweep(async (id) => id === 'still/there')
  expect(['live', 'tmp', 'state', 'exports'].map((folder) => readdirSync(store.path(folder)).sort())).toEqual([
    [ownLive, 'vanished'],
    ['recent.log'],
    ['lately-gone', 'still%2Fthere'],
    ['old.jsonl'],
  ])
})
