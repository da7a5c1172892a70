import { spawnSync } from 'node:child_process'
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { tryLock, withLock } from '../../scripts/setup/lock.mjs'

function lockHeldBy(pid: number) {
  const folder = mkdtempSync(join(tmpdir(), 'lock-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'lock'), String(pid))
  return join(folder, 'lock')
}

test("respects a living process's lock", () => {
  expect(tryLock(lockHeldBy(process.ppid))).toBe(process.ppid)
})

test('takes over the lock of an interrupted run, and frees it when the work fails', async () => {
  const file = lockHeldBy(spawnSync(process.execPath, ['--version']).pid)
  const work = () => Promise.reject(new Error(`held by ${readFileSync(file, 'utf8')}`))
  await expect(withLock(file, work)).rejects.toThrow(`held by ${process.pid}`)
  expect(readdirSync(dirname(file))).toEqual([])
})
