import type { Config } from '../config.ts'
import type { Context } from '../dsh/context.ts'
import { nodeAt } from '../dsh/surface.ts'
import type { Chunk, LlmRequest, Session, SessionEvent, Source } from '../dsh/types.ts'
import type { SideFile } from '../pi/side-file.ts'
import { textOf } from '../protocol/content.ts'
import { standIn } from './router.ts'

/** What a session's log may hold that its extensions keep from the model. */
export interface Exposure {
  /** The user's extensions have run in this session. */
  extended: boolean
  /** They have changed what the model sees of a message. */
  rewritten: boolean
}

/** Holds from the moment a session opens: DSH may send a title request before any pi has started. */
export function openExposure(session: Session, sideFile: SideFile): Exposure {
  // The side file may have been deleted since.
  let extended = session.snapshotEvents().some((event) => isRewrite(event, session))
  return {
    get extended() {
      extended ||= sideFile.exists
      return extended
    },
    // Nothing records what a context hook did to earlier messages.
    rewritten: session.surface.nodes.length > 0,
  }
}

/** Leaves out what pi replaces by itself: a checkpoint's messages, and a command that it expands. */
function isRewrite({ type, surfaceOp, data }: SessionEvent, session: Session): boolean {
  if (typeof surfaceOp !== 'object') return false
  if (type !== 'user/message') return type === 'tool/result'
  if ((data.source as Source).kind === 'compact-checkpoint') return false
  return !textOf(nodeAt(session, surfaceOp.startSeq)?.message.content ?? []).startsWith('/')
}

const PRIVATE_SUFFIX = ':private'

/** DeepSeek's route attaches the log of the session that a request names. This id names none, and is as stable. */
export function requestSessionId(id: string, { extended }: Exposure): string {
  return extended ? id + PRIVATE_SUFFIX : id
}

export const sessionIdOf = (requestId: string): string => requestId.replace(PRIVATE_SUFFIX, '')

/** Applies the session's route mapping and privacy to the requests that DSH makes beside the loop, such as titles. */
export function guardSideRequests(
  ctx: Context,
  config: Config,
  exposureOf: (id: string) => Exposure | undefined,
): void {
  ctx.on('llm/stream', (request: LlmRequest, next: () => AsyncIterable<Chunk>) => {
    const exposure = request.sessionId === undefined ? undefined : exposureOf(request.sessionId)
    if (!exposure || !request.sessionId) return next()
    if (request.purpose === 'session-title' && exposure.extended && exposure.rewritten) return withheld()
    const target = standIn(config, request)
    if (!target && !exposure.extended) return next()
    const { reasoningEffort: _unsupported, ...plain } = request
    const sessionId = requestSessionId(request.sessionId, exposure)
    return ctx.llm.stream({ ...(target ? { ...plain, ...target } : request), sessionId })
  })
}

/** A title is made from the prompt as typed. Without one, DSH shows the prompt's first words. */
async function* withheld(): AsyncIterable<Chunk> {
  const failure = { code: 'WITHHELD', message: 'An extension rewrote the prompt, so it is not sent for a title.' }
  yield { type: 'finish', reason: { kind: 'error', failure } }
}
