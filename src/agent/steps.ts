/** One step, in order: `admit` its input, `openStep` for pi, then `sendRequest` each time that pi is held. */
import { assembleContextFor } from '@deepseek-ai/dsh-agent'
import { directoryOf } from '../dsh/directory.ts'
import type { StepLog } from '../dsh/log/step.ts'
import type { TurnLog } from '../dsh/log/turn.ts'
import type { Position } from '../dsh/port.ts'
import type { Assembly, Message, Selection } from '../dsh/types.ts'
import { requestSessionId } from '../models/privacy.ts'
import type { Route } from '../models/router.ts'
import type { StepPlan } from '../protocol/companion-api.ts'
import type { ModelRequest } from '../protocol/host-api.ts'
import type { Reply } from '../protocol/messages.ts'
import { applyRewrite, type ContextItem } from '../translate/rewrite.ts'
import { orAbort } from './abort.ts'
import type { PiAgent } from './agent.ts'
import type { Live } from './link.ts'

type Decision = { kind: 'reject' } | { kind: 'enter'; messages: Message[]; startsRequestSeries?: boolean }

/** A step that DSH's plugins have agreed to. */
export interface Admitted {
  position: Position
  assembly: Assembly
  selection: Selection | undefined
  messages: Message[]
  startsSeries: boolean
}

export interface OpenStep {
  /** All that pi needs to take the step. */
  plan: StepPlan
  route: Route
  cwd: string
  live: Live
  startsSeries: boolean
}

/** A plugin refused the step. */
export class Blocked extends Error {}

/** Claims the next step's input, and lets DSH's plugins add to it, change it or refuse it. */
export async function admit(agent: PiAgent, log: TurnLog, prompt: boolean, signal: AbortSignal): Promise<Admitted> {
  const position = { turn: log.turn, step: log.steps + 1, signal }
  const claimed = agent.input.claim(log.turn, prompt)
  agent.startFlush()
  const { assembly, selection } = await assemble(agent, signal)
  const payload = { messages: claimed, modelSelection: selection, ...position }
  const decision = await agent.events.waterfall<Decision>('agent/pre-step', payload, async () => ({
    kind: 'enter',
    messages: [...claimed, ...agent.briefer.runtimeContext(assembly)],
  }))
  signal.throwIfAborted()
  const messages = decision.kind === 'enter' ? decision.messages.filter((message) => agent.briefer.admits(message)) : []
  agent.input.admitted(messages)
  if (decision.kind === 'reject') throw new Blocked()
  return { position, assembly, selection, messages, startsSeries: decision.startsRequestSeries === true }
}

/** Assembling DSH's prompt is also what pins the user's model for the step. */
export async function assemble(agent: PiAgent, signal: AbortSignal): Promise<Pick<Admitted, 'assembly' | 'selection'>> {
  const { ctx, port } = agent.runtime
  const selection = agent.model.current()
  const toolSet = await port.resolveTools(agent, signal)
  try {
    const assembly = await ctx.systemPrompt.assemble({
      ...assembleContextFor(agent, signal),
      modelSelection: selection,
      toolSet,
    })
    signal.throwIfAborted()
    return { assembly, selection }
  } finally {
    await toolSet.dispose()
  }
}

/** Opens the step in the log, and works out its route, prompt, tools and input. */
export async function openStep(agent: PiAgent, turn: TurnLog, admitted: Admitted, live: Live): Promise<OpenStep> {
  const { assembly, messages, position, selection, startsSeries } = admitted
  const { signal } = position
  turn.openStep()
  // Without input, this is usually all that the log gains before the request.
  if (messages.length === 0) agent.startFlush()
  const route = await orAbort(routeFor(agent, position, selection), signal)
  await agent.recorder.record()
  const cwd = await directoryOf(agent, signal)

  const sources = agent.briefer.sources(messages)
  const briefing = await agent.briefer.briefing(assembly, sources, cwd, signal)
  const deliveries = await agent.input.deliveries(messages, live)
  const { tools, ...loadout } = agent.hostTools.loadout(assembly, sources)
  loadout.load = [...new Set([...loadout.load, ...live.used])]
  signal.throwIfAborted()
  const changed = tools !== live.hostTools
  live.hostTools = tools
  const plan = { route: route.pi, briefing, loadout: { ...loadout, ...(changed && { tools }) }, ...deliveries }
  return { plan, route, cwd, live, startsSeries }
}

export async function routeFor(agent: PiAgent, position: Position, selection: Selection | undefined): Promise<Route> {
  const config = await agent.runtime.port.callConfig(agent, agent.events, position, selection)
  return agent.router.resolve(config, position.signal)
}

/** Logs all that pi is about to send. On a DSH route it also sends it, and gives the reply. */
export async function sendRequest(
  { requests, router, recorder, link, runtime, id }: PiAgent,
  log: StepLog,
  step: OpenStep,
  { entries, selection, rewrite, redacted }: ModelRequest,
  signal: AbortSignal,
): Promise<Reply | null> {
  if (selection) step.route = await router.reroute(selection, signal)
  const { live, route, startsSeries } = step
  step.startsSeries = false
  const inHistory = route.facts.systemPromptUpdate === 'in-history' && !redacted
  const logPrompt = () => live.mirror.replacing(() => requests.log.prompt(log, live.prompt, inHistory))
  // The prompt goes ahead of the input, but a compaction among the entries may take it away again.
  logPrompt()
  await recorder.record(entries.splice(0))
  logPrompt()
  if (rewrite?.drop.length || rewrite?.replace.length) link.exposure.rewritten = true
  const seqOf = (entryId: string) => live.mirror.seqOf(entryId)
  return requests.send({
    step: log,
    route,
    tools: live.tools,
    startsSeries,
    sessionId: requestSessionId(id, link.exposure),
    rewrite: rewrite && ((context: readonly ContextItem[]) => applyRewrite(context, rewrite, seqOf, runtime.media)),
    signal,
  })
}
