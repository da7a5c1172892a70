import { showDialog } from '../extensions/dialogs.ts'
import { completeOnDsh } from '../models/complete.ts'
import { requestSessionId } from '../models/privacy.ts'
import { UNATTENDED } from '../pi/errand.ts'
import type { PiHandlers } from '../pi/process.ts'
import type { RunApi } from '../protocol/host-api.ts'
import type { Handlers } from '../protocol/peer.ts'
import type { PiAgent } from './agent.ts'

/** Where each message from an agent's pi goes. What belongs to a run goes to the open turn. */
export function handlersOf(agent: PiAgent): PiHandlers {
  const { ctx, media } = agent.runtime
  const run = (): Handlers<RunApi> => agent.turn?.handlers ?? UNATTENDED
  return {
    step: (params, signal) => run().step(params, signal),
    request: (params, signal) => run().request(params, signal),
    deltas: (params, signal) => run().deltas(params, signal),
    failed: (params, signal) => run().failed(params, signal),
    retrying: (params, signal) => run().retrying(params, signal),
    tool: (params, signal) => run().tool(params, signal),
    exec: (params, signal) => run().exec(params, signal),
    write: (params, signal) => run().write(params, signal),

    entries: (entries) => agent.recorder.record(entries),
    wake: ({ runs }) => {
      // A run that was sent since then has already seen to it.
      if (runs === agent.link.live?.runs) agent.wakeForPi()
    },
    dialog: (dialog, cancelled) => showDialog(agent, dialog, AbortSignal.any([cancelled, agent.interruption])),
    notice: ({ text, error }) => agent.notices.show(text, error),
    selected: (selection) => void agent.router.follow(selection),
    reload: () => agent.link.live?.mirror.drift(),
    compacting: () => {
      if (agent.turn || agent.compactions.byCommand) agent.compactions.begin(agent.turn?.number ?? null)
    },
    compactionFailed: (problem) => agent.compactions.fail(problem),
    complete: (request, signal) => {
      const sessionId = requestSessionId(agent.id, agent.link.exposure)
      return completeOnDsh(ctx, media, request, {
        sessionId,
        signal,
        ...(agent.compactions.running && { purpose: 'compaction' }),
      })
    },
  }
}
