import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

/** Takes the lock file unless a living process holds it. Returns that process's id, or undefined on success. */
export function tryLock(file) {
  mkdirSync(dirname(file), { recursive: true })
  // Linking a finished file means that nobody ever reads a lock without its owner's id.
  const claim = `${file}.${process.pid}`
  writeFileSync(claim, String(process.pid))
  try {
    for (;;) {
      try {
        linkSync(claim, file)
        return undefined
      } catch (error) {
        if (error.code !== 'EEXIST') throw error
      }
      const owner = ownerOf(file)
      if (owner === undefined) continue
      if (owner !== process.pid && isAlive(owner)) return owner
      if (ownerOf(file) === owner) rmSync(file, { force: true })
    }
  } finally {
    rmSync(claim)
  }
}

export async function withLock(file, work) {
  const owner = tryLock(file)
  if (owner !== undefined) {
    console.error(`Waiting for another set-up to finish (process ${owner}, lock ${file})`)
    while (tryLock(file) !== undefined) await sleep(200)
  }
  try {
    return await work()
  } finally {
    rmSync(file, { force: true })
  }
}

function ownerOf(file) {
  try {
    return Number(readFileSync(file, 'utf8'))
  } catch (error) {
    if (error.code === 'ENOENT') return undefined
    throw error
  }
}

function isAlive(pid) {
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch {
    // Gone, or the id now belongs to another user, who cannot be the owner of a per-user lock.
    return false
  }
}
