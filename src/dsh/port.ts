/** The operations that differ between DSH releases. */
import * as agentPackage from '@deepseek-ai/dsh-agent'
import { SESSION_FORMAT_VERSION } from '@deepseek-ai/dsh-session'
import type { Agent, AgentEvents, Context, Projection } from './context.ts'
import { basePort } from './port-base.ts'
import { laterPort } from './port-later.ts'
import type { CallConfig, InboxState, Selection, Session, ToolExecution, ToolResult } from './types.ts'

/** The steps of publishing an agent. Their order is the host's. */
export interface Publication {
  /** Runs the caller's set-up of the agent. */
  setup(): Promise<void>
  /** Stores the events that the log gained before it was live. */
  storeRest(): Promise<void>
  enterSession(): void
  announceSession(): void
  enterAgent(): void
}

export interface Position {
  turn: number
  step: number
  signal: AbortSignal
}

export interface ToolInvocation {
  id: string
  name: string
  arguments: object
  /** The running call that this one is nested in. */
  parent?: ToolExecution
  signal: AbortSignal
}

export interface Port {
  inboxOf(session: Session): InboxState
  lastTurn(session: Session): number
  modelFor(session: Session, options: Agent['options']): Agent['model']
  publish(steps: Publication): Promise<void>
  /** Lets the agent call tools directly, whatever its preset presents. */
  useNativeTools(agent: Agent): Promise<void>
  resolveTools(agent: Agent, signal: AbortSignal): Promise<{ dispose(): unknown }>
  /** The step's route, given the selection from before its prompt was assembled. */
  callConfig(agent: Agent, events: AgentEvents, position: Position, selection?: Selection): Promise<Partial<CallConfig>>
  /** Runs one call through DSH's pipeline, without logging it. */
  executeTool(agent: Agent, call: ToolInvocation): Promise<ToolResult>
  /** Unregisters the projections. */
  dispose(): void
}

/** What each line of releases has to supply. */
export type ReleasePort = Omit<Port, 'callConfig'>

const SUPPORTED = 'Use DSH 0.2.1-rc.2 to 0.2.3-alpha.2, or update the plugin.'

/** Probes the host and registers the loop's projections. Throws on a host that the plugin does not know. */
export async function openPort(ctx: Context, inbox: Projection<InboxState>): Promise<Port> {
  const laterFeatures = [ctx.agents.turnBoundaryOf, ctx.tools.resolve, 'AgentModel' in agentPackage].filter(Boolean)
  const unknown =
    (SESSION_FORMAT_VERSION !== 4 && `its session format is version ${SESSION_FORMAT_VERSION}`) ||
    (ctx.get('sessionData') && 'it has a newer session store') ||
    (ctx.tools.setRoot && 'it has a newer tool registry') ||
    (laterFeatures.length % 3 !== 0 && 'it has only part of the 0.2.2 agent interface')
  if (unknown) throw new Error(`The plugin does not know this DSH: ${unknown}. ${SUPPORTED}`)
  return { ...(await (laterFeatures.length > 0 ? laterPort : basePort)(ctx, inbox)), callConfig }
}

/** Plugins set output limits in this waterfall. On 0.2.1 the entry point also applies the user's model there. */
const callConfig: Port['callConfig'] = ({ options: { maxTokens } }, events, position, selection) =>
  events.waterfall('agent/request', position, async () => ({ ...selection, ...(maxTokens && { maxTokens }) }))
