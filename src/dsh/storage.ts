/** Creating and opening stored sessions. */
import { interruptedTurnClosers, SessionPreparation } from '@deepseek-ai/dsh-session'
import { type Context, need, type StorageHandle } from './context.ts'
import type { Session, SessionEvent } from './types.ts'

export interface CreateOptions {
  sessionId: string
  meta?: object
  seed?: readonly SessionEvent[]
  inheritedEventCount?: number
  parentSource?: { sessionId: string; endSeq: number }
}

export interface StoredSession {
  session: Session
  /** Stores the events that the log gained before it was published. Later ones are stored by DSH. */
  storeRest(): Promise<void>
  /** Gives up the claim on the session's id, once it is published or abandoned. */
  release(): void
  close(): Promise<void>
}

export async function createStored(ctx: Context, options: CreateOptions, signal: AbortSignal): Promise<StoredSession> {
  const { sessionId, meta, seed, inheritedEventCount, parentSource } = options
  const preparation = SessionPreparation.create(ctx.sessions.prepare(sessionId, { meta, seed, inheritedEventCount }))
  const { session } = preparation
  try {
    const events = parentSource ? session.snapshotEvents() : []
    const handle = await ctx.get('sessionPersistence')?.create(session.header, {
      inheritedEventCount: session.inheritedEventCount,
      signal,
      ...(parentSource && { parentSource: { ...parentSource, events } }),
    })
    return stored(preparation, handle, events.length)
  } catch (error) {
    preparation[Symbol.dispose]()
    throw error
  }
}

/** Opens a session for writing, and closes a turn that a crash left open. */
export async function openStored(ctx: Context, id: string, signal: AbortSignal): Promise<StoredSession> {
  const handle = await need(ctx, 'sessionPersistence').open(id, 'write', { signal })
  try {
    const { events, eventState } = await handle.read(0, undefined, { signal })
    const closers = interruptedTurnClosers(events)
    if (closers.length > 0) await handle.append(closers)
    const seed = [...events, ...closers]
    const { inheritedEventCount } = handle
    const session = ctx.sessions.prepare(id, {
      seed,
      meta: structuredClone(handle.header),
      inheritedEventCount,
      eventState,
    })
    return stored(SessionPreparation.create(session), handle, seed.length)
  } catch (error) {
    await handle.close().catch(() => {})
    throw error
  }
}

function stored(preparation: SessionPreparation, handle: StorageHandle | undefined, count: number): StoredSession {
  const { session } = preparation
  let closing: Promise<void> | undefined
  return {
    session,
    async storeRest() {
      const rest = session.snapshotEvents(count)
      if (rest.length > 0) await handle?.append(rest)
    },
    release: () => preparation[Symbol.dispose](),
    close: async () => (closing ??= handle?.close()),
  }
}
