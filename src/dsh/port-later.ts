import * as agentPackage from '@deepseek-ai/dsh-agent'
import type { Agent, Context, Projection } from './context.ts'
import type { Port } from './port.ts'
import type { InboxState, Message, Session, ToolResult } from './types.ts'

interface ProjectionHandle<State> {
  stateOf(session: Session): State
  readerFor(session: Session): unknown
  dispose(): void
}
interface LaterAgentPackage {
  AgentModel: new (read: unknown, session: Session, options: Agent['options']) => Agent['model']
  modelSelectionProjectionDefinition: unknown
}
interface Batch {
  results: { result: ToolResult }[]
  additionalContexts: Message[]
  concluded: boolean
}

/** The port on DSH 0.2.2 and 0.2.3, where it only passes calls through. */
export async function laterPort(ctx: Context, inbox: Projection<InboxState>): Promise<Port> {
  const { AgentModel, modelSelectionProjectionDefinition } = agentPackage as unknown as LaterAgentPackage
  const inboxes = (await ctx.sessionProjections.register(inbox)) as ProjectionHandle<InboxState>
  const models = (await ctx.sessionProjections.register(
    modelSelectionProjectionDefinition,
  )) as ProjectionHandle<unknown>
  const resolveTools: Port['resolveTools'] = (agent, signal) =>
    (ctx.tools as Required<Context['tools']>).resolve({ agent, modelSelection: agent.model.current(), signal })

  return {
    inboxOf: (session) => inboxes.stateOf(session),
    lastTurn: (session) => ctx.agents.turnBoundaryOf?.(session)?.lastTurn ?? 0,
    modelFor: (session, options) => new AgentModel(models.readerFor(session), session, options),
    async publish(steps) {
      await steps.storeRest()
      steps.enterSession()
      steps.announceSession()
      await steps.setup()
      steps.enterAgent()
    },
    async useNativeTools(agent) {
      const executor = await ctx.loader.import('@deepseek-ai/dsh-tool-executor-native')
      await agent.ctx.plugin(executor.default ?? executor)
    },
    resolveTools,
    // `agent/request` is not dispatched: it no longer picks the route, and DSH's compaction listens to it.
    callConfig: async ({ options: { maxTokens } }, _events, _position, selection) => ({
      ...selection,
      ...(maxTokens && { maxTokens }),
    }),
    async executeTool(agent, { id, name, arguments: args, parent, signal }) {
      // A set admits only the tools registered before it, and a shadow is registered for its call.
      const toolSet = await resolveTools(agent, signal)
      try {
        const calls = [{ type: 'tool-call', id, name, arguments: JSON.stringify(args) }]
        const nesting = parent && { parent: parent.token, rootCallId: parent.rootCallId }
        const batch = (await ctx.tools.execute({ calls, agent, toolSet, signal, ...nesting })) as Batch
        const { result } = batch.results[0] as Batch['results'][number]
        return { ...result, additionalContexts: batch.additionalContexts, concludesTurn: batch.concluded }
      } finally {
        await toolSet.dispose()
      }
    },
    dispose() {
      models.dispose()
      inboxes.dispose()
    },
  }
}
