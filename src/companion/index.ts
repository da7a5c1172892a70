/** The extension that runs inside pi. It gives the host a hold before each request and a gate on each tool call. */
import {
  AgentSession,
  type ExtensionAPI,
  getAgentDir,
  ProjectTrustStore,
  SettingsManager,
} from '@earendil-works/pi-coding-agent'
import { type CompanionApi, PARKED_KEY, type Parked } from '../protocol/companion-api.ts'
import type { Handlers } from '../protocol/peer.ts'
import { ResourceFilter } from './briefing.ts'
import { mirrorCompaction } from './compaction.ts'
import { Entries } from './entries.ts'
import { Gate } from './gate.ts'
import { connect, type Host } from './host.ts'
import { runExtensionCommand } from './input.ts'
import { Loadouts } from './loadout.ts'
import { Loop } from './loop.ts'
import { Models } from './models.ts'
import { PayloadHooks } from './payload.ts'
import { redactSummaries } from './redaction.ts'
import { rehearse } from './rehearsal.ts'
import { holdRequests } from './requests.ts'
import { hookedBy, userExtensions } from './session.ts'
import { redirectUi, runningCommand } from './ui.ts'

export default async function companion(pi: ExtensionAPI): Promise<void> {
  const parked = (globalThis as { [PARKED_KEY]?: Parked })[PARKED_KEY]
  // A parked process loads this file early, only to have it compiled.
  if (parked) return parked.awaited ? undefined : rehearse(parked.folder)
  const handlers: Partial<Handlers<CompanionApi>> = { ping: () => null, savedTrust: ({ cwd }) => savedTrust(cwd) }
  const host = connect(handlers)

  // Extension hooks run before the user's own and swallow errors. The session's hooks run last and fail closed,
  // and this is the one public method that pi calls on the session before any extension starts.
  const { bindExtensions, subscribe } = AgentSession.prototype
  // RPC mode subscribes just before that, to print events that the host does not read. It shuts down on the one kept.
  AgentSession.prototype.subscribe = function (listener) {
    return subscribe.call(this, (event) => {
      if (this !== bound || event.type === 'agent_settled') listener(event)
    })
  }
  let bound: AgentSession | undefined
  AgentSession.prototype.bindExtensions = async function (bindings) {
    Object.assign(AgentSession.prototype, { bindExtensions, subscribe })
    bound = this
    const entries = this.sessionManager.getBranch().length
    Object.assign(handlers, attach(pi, this, host))
    await this.bindExtensions(redirectUi(bindings, this, host))
    const hooksInput = hookedBy(this, 'input', 'message_end').length > 0
    host.notify('ready', { entries, extensions: userExtensions(this), hooksInput })
  }
}

function attach(
  pi: ExtensionAPI,
  session: AgentSession,
  host: Host,
): Omit<Handlers<CompanionApi>, 'ping' | 'savedTrust'> {
  const entries = new Entries(session)
  const payload = new PayloadHooks(session, host)
  const models = new Models(pi, session, host, payload)
  const loadouts = new Loadouts(pi, session)
  const resources = new ResourceFilter(pi, session)
  const gate = new Gate(pi, session, host)
  const loop = new Loop(session, host, entries, {
    async apply(plan) {
      resources.briefing = plan.briefing
      const retooled = loadouts.apply(plan.loadout)
      return (await models.select(plan.route)) || retooled
    },
    concluded: () => gate.takeConclusion(),
  })
  holdRequests(session, host, {
    entries,
    models,
    payload,
    addendum: () => [resources.briefing?.prompt, loadouts.listing].filter(Boolean).join('\n\n'),
    beforeRequest: () => gate.guardAll(),
  })
  redactSummaries(pi, session)
  mirrorCompaction(session, host, loop)

  return {
    run: ({ plan, start }) => loop.run(plan, start),
    abort: () => loop.abort(),
    amend: ({ id, content }) => entries.amend(id, content),
    invoke: ({ id, cwd }, signal) => gate.invoke(id, signal, cwd),
    output: ({ id, data }) => gate.output(id, data),
    complete: (request, signal) => models.complete(request, signal),
    async compact({ route, instructions }) {
      await models.select(route)
      await loop.attended(() => session.compact(instructions || undefined))
      return null
    },
    async command({ route, line }, signal) {
      if (session.isIdle) await models.select(route)
      await runningCommand.run(signal, () => runExtensionCommand(session, line))
      return null
    },
  }
}

function savedTrust(cwd: string): boolean | null {
  const agentDir = getAgentDir()
  const fallback = SettingsManager.create(cwd, agentDir, { projectTrusted: false }).getDefaultProjectTrust()
  return new ProjectTrustStore(agentDir).get(cwd) ?? (fallback === 'ask' ? null : fallback === 'always')
}
