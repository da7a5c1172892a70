import { assembleContextFor } from '@deepseek-ai/dsh-agent'
import type { TurnLog } from '../dsh/log/turn.ts'
import type { Position } from '../dsh/port.ts'
import type { Assembly, Message, Selection } from '../dsh/types.ts'
import type { Route } from '../models/router.ts'
import type { StepPlan } from '../protocol/companion-api.ts'
import type { PiAgent } from './agent.ts'
import type { Live } from './link.ts'
import type { Recorder } from './recorder.ts'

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
  admitted: Admitted
  route: Route
  cwd: string
  live: Live
}

/** A plugin refused the step. */
export class Blocked extends Error {}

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

export async function routeFor(agent: PiAgent, position: Position, selection: Selection | undefined): Promise<Route> {
  const config = await agent.runtime.port.callConfig(agent, agent.events, position, selection)
  return agent.router.resolve(config, position.signal)
}

/** Lets the disk work while something else does. The next checkpoint waits for this write, and meets its failure. */
export function startFlush({ runtime, session }: PiAgent): void {
  runtime.ctx.sessions.flush(session).catch(() => {})
}

/** Claims the next step's input, and lets DSH's plugins add to it, change it or refuse it. */
export async function admit(
  agent: PiAgent,
  log: TurnLog,
  recorder: Recorder,
  prompt: boolean,
  signal: AbortSignal,
): Promise<Admitted> {
  const position = { turn: log.turn, step: log.steps + 1, signal }
  const claimed = agent.inbox.claim(log.turn, prompt)
  recorder.claimed(claimed)
  startFlush(agent)
  const { assembly, selection } = await assemble(agent, signal)
  const payload = { messages: claimed, modelSelection: selection, ...position }
  const decision = await agent.events.waterfall<Decision>('agent/pre-step', payload, async () => ({
    kind: 'enter',
    messages: [...claimed, ...agent.briefer.runtimeContext(assembly)],
  }))
  signal.throwIfAborted()
  const messages = decision.kind === 'enter' ? decision.messages.filter((message) => agent.briefer.admits(message)) : []
  recorder.admitted(messages)
  if (decision.kind === 'reject') throw new Blocked()
  return { position, assembly, selection, messages, startsSeries: decision.startsRequestSeries === true }
}

/** All that pi needs to take an admitted step. */
export async function planStep(
  agent: PiAgent,
  { admitted, route, cwd, live }: OpenStep,
  recorder: Recorder,
): Promise<StepPlan> {
  const { assembly, messages, position } = admitted
  const sources = agent.briefer.sources(messages)
  const briefing = await agent.briefer.briefing(assembly, sources, cwd, position.signal)
  const deliveries = await recorder.deliveries(messages, live)
  const { tools, ...loadout } = agent.hostTools.loadout(assembly, sources)
  loadout.load = [...new Set([...loadout.load, ...live.used])]
  position.signal.throwIfAborted()
  const changed = tools !== live.hostTools
  live.hostTools = tools
  return { route: route.pi, briefing, loadout: { ...loadout, ...(changed && { tools }) }, ...deliveries }
}
