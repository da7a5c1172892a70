import { showDialog } from '../extensions/dialogs.ts'
import { Notices } from '../extensions/notices.ts'
import type { Verdict } from '../extensions/trust.ts'
import { completeOnDsh } from '../models/complete.ts'
import { requestSessionId } from '../models/privacy.ts'
import { UNATTENDED } from '../pi/errand.ts'
import type { PiHandlers } from '../pi/process.ts'
import type { Entry, RunApi } from '../protocol/host-api.ts'
import type { Handlers } from '../protocol/peer.ts'
import type { PiAgent } from './agent.ts'
import type { Live } from './link.ts'

/** Hears an agent's pi. What belongs to a run goes to the open turn; the rest is handled here, at any time. */
export class Listener {
  /** What was decided about the project's `.pi` files when pi last started. */
  verdict: Verdict | undefined
  readonly notices: Notices
  readonly #agent: PiAgent
  /** Entries that came while no step was open. The next step logs them. */
  #backlog: Entry[] = []

  constructor(agent: PiAgent) {
    this.#agent = agent
    this.notices = new Notices(agent)
  }

  /** Settles whether a pi that is about to start may load the project's files, and gives the arguments that say so. */
  async projectArguments(cwd: string, signal: AbortSignal): Promise<string[]> {
    const agent = this.#agent
    this.verdict = await agent.runtime.trust.decide(agent, cwd, signal)
    signal.throwIfAborted()
    if (this.verdict.skipped) this.notices.show(this.verdict.skipped, true)
    return this.verdict.args
  }

  /** The handlers for that pi. */
  handlers(): PiHandlers {
    const agent = this.#agent
    const { ctx, media } = agent.runtime
    this.#backlog = []
    const run = (): Handlers<RunApi> => agent.turn?.handlers ?? UNATTENDED
    const untilStop = (cancelled: AbortSignal): AbortSignal => AbortSignal.any([cancelled, agent.interruption])
    return {
      step: (params, signal) => run().step(params, signal),
      request: (params, signal) => run().request(params, signal),
      deltas: (params, signal) => run().deltas(params, signal),
      failed: (params, signal) => run().failed(params, signal),
      retrying: (params, signal) => run().retrying(params, signal),
      tool: (params, signal) => run().tool(params, signal),
      exec: (params, signal) => run().exec(params, signal),
      write: (params, signal) => run().write(params, signal),

      entries: (entries) => this.record(entries),
      wake: ({ runs }) => {
        // A run that was sent since then has already seen to it.
        if (runs === agent.link.live?.runs) agent.wakeForPi()
      },
      dialog: (dialog, cancelled) => showDialog(agent, dialog, untilStop(cancelled)),
      notice: ({ text, error }) => this.notices.show(text, error),
      selected: (selection) => void agent.router.follow(selection),
      reload: () => agent.link.live?.mirror.drift(),
      compacting: () => {
        if (agent.turn || agent.compactions.commandId) agent.compactions.begin(agent.turn?.number ?? null)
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

  async started(live: Live): Promise<void> {
    const { runtime, commands } = this.#agent
    await runtime.trust.started(live.cwd, this.verdict)
    if (this.verdict?.sourceHash) runtime.catalog.add((await live.pi.rpc.query('get_available_models')).models)
    // The menu can follow later. If this fails, pi has died, and the turn says so.
    commands.refresh(live).catch(() => {})
  }

  recordBacklog(): Promise<void> {
    return this.record([])
  }

  /** Logs the backlog, and then `entries`. */
  async record(entries: Entry[]): Promise<void> {
    const agent = this.#agent
    for (const entry of [...this.#backlog.splice(0), ...entries]) {
      const { turn, link, session, compactions } = agent
      if (entry.kind === 'state') {
        await link.saveState([{ seq: session.seq, customType: entry.customType, data: entry.data }])
      } else if (!link.live) return
      else if (entry.kind === 'compaction' && (turn?.inStep || compactions.commandId)) this.#compacted(entry, link.live)
      else if (entry.kind !== 'compaction' && turn?.inStep) await turn.record(entry, link.live)
      else {
        this.#backlog.push(entry)
        agent.wakeForPi()
      }
    }
  }

  #compacted(entry: Extract<Entry, { kind: 'compaction' }>, { mirror }: Live): void {
    const { compactions, router, turn } = this.#agent
    // What pi has not been given yet is not part of its summary.
    const kept = new Set([...entry.kept.map((id) => mirror.seqOf(id)), mirror.missing()[0]?.event.seq])
    const route = router.last?.source ?? { provider: 'pi', model: 'unknown' }
    const seq = mirror.replacing(() => compactions.commit(entry, { turn: turn?.number ?? null, route, kept }))
    if (seq === undefined) mirror.drift()
    else mirror.bind(entry.id, seq)
  }
}
