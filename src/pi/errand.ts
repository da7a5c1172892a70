import type { Pool } from './pool.ts'
import type { PiHandlers, PiProcess } from './process.ts'
import type { Store } from './store.ts'

const ignore = (): void => {}
const refuse = (): never => {
  throw new Error('No DSH turn is open.')
}

/** The handlers of a pi that no turn attends: it may ask nothing and run nothing. */
export const UNATTENDED: PiHandlers = {
  dialog: () => null,
  step: refuse,
  request: refuse,
  failed: refuse,
  complete: refuse,
  tool: refuse,
  exec: refuse,
  write: refuse,
  wake: ignore,
  entries: ignore,
  deltas: ignore,
  retrying: ignore,
  compacting: ignore,
  compactionFailed: ignore,
  notice: ignore,
  selected: ignore,
  reload: ignore,
}

/** Runs `work` on a short-lived pi in an empty folder, which has the user's global set-up and no session. */
export async function errand<T>(
  pool: Pool,
  store: Store,
  work: (pi: PiProcess) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const pi = await pool.start({ cwd: store.folder('empty'), args: ['--no-session', '--no-approve'] }, UNATTENDED, false)
  const stop = (): void => void pi.kill('Stopped.')
  if (signal?.aborted) stop()
  signal?.addEventListener('abort', stop)
  try {
    await pi.ready
    return await work(pi)
  } finally {
    signal?.removeEventListener('abort', stop)
    void pi.end()
  }
}
