import { setTimeout as sleep } from 'node:timers/promises'

export const DEADLINE_MS = Number(process.env.DSH_TEST_DEADLINE_MS ?? 20_000)

export interface WaitOptions {
  timeoutMs?: number
  /** Extra text for the failure, such as the host's output. */
  explain?: () => string
}

export async function within<T>(what: string, promise: Promise<T>, options: WaitOptions = {}): Promise<T> {
  const { timeoutMs = DEADLINE_MS, explain } = options
  // Made here so that its stack names the caller and not the timer.
  const failure = new Error()
  const expiry = Promise.withResolvers<never>()
  const timer = setTimeout(() => {
    failure.message = `Waited ${timeoutMs} ms for ${what}.\n${explain?.() ?? ''}`
    expiry.reject(failure)
  }, timeoutMs)
  try {
    return await Promise.race([promise, expiry.promise])
  } finally {
    clearTimeout(timer)
  }
}

type Found<T> = Exclude<Awaited<T>, undefined | null | false>

/** Polls state that announces nothing, such as files and processes. */
export async function until<T>(what: string, probe: () => T, options?: WaitOptions): Promise<Found<T>> {
  let waiting = true
  const poll = async () => {
    for (; waiting; await sleep(20)) {
      const found = await probe()
      if (found) return found
    }
  }
  try {
    return (await within(what, poll(), options)) as Found<T>
  } finally {
    waiting = false
  }
}

/** Waits on state whose owner calls `notify`, with no polling delay to blur a timing. */
export class Changes {
  #checks = new Set<() => void>()

  notify() {
    for (const check of this.#checks) check()
  }

  async until<T>(what: string, probe: () => T, options?: WaitOptions): Promise<Found<T>> {
    const { promise, resolve, reject } = Promise.withResolvers<Found<T>>()
    const check = () => {
      try {
        const found = probe()
        if (found) resolve(found as Found<T>)
      } catch (error) {
        reject(error)
      }
    }
    this.#checks.add(check)
    check()
    try {
      return await within(what, promise, options)
    } finally {
      this.#checks.delete(check)
    }
  }
}
