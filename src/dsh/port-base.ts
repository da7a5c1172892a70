import type { Agent, Context, Projection } from './context.ts'
import type { ReleasePort } from './port.ts'
import type { InboxState, Selection, Session, ToolResult } from './types.ts'

/** Supplies the port on DSH 0.2.1. */
export async function basePort(ctx: Context, inbox: Projection<InboxState>): Promise<ReleasePort> {
  // Through the root, or they would go as the plugin starts to unload, while its agents still read them.
  const { sessionProjections: projections } = ctx.root
  const { turnBoundaryProjectionDefinition } = await ctx.loader.import('@deepseek-ai/dsh-agent-loop')
  const registered = [turnBoundaryProjectionDefinition, inbox].map((each) => projections.register(each) as () => void)

  return {
    inboxOf: (session) => projections.stateOf<InboxState>(session, inbox.key) ?? inbox.init(),
    lastTurn: (session) => projections.stateOf<{ lastTurn: number }>(session, 'turnBoundary')?.lastTurn ?? 0,
    modelFor,
    async publish(steps) {
      await steps.setup()
      await steps.storeRest()
      steps.enterSession()
      steps.enterAgent()
      steps.announceSession()
    },
    useNativeTools: async (agent) => void agent.ctx.tools.presentAs?.('native'),
    resolveTools: async () => ({ dispose() {} }),
    executeTool(agent, { id, parent, ...call }) {
      const nesting = parent && { parent: parent.token, rootCallId: parent.rootCallId }
      return ctx.tools.execute({ callId: id, agent, ...call, ...nesting }) as Promise<ToolResult>
    },
    dispose() {
      for (const unregister of registered) unregister()
    },
  }
}

/** This host keeps no selection on the agent. Until the agent has made a request, its options outrank the log. */
function modelFor(session: Session, options: Agent['options']): Agent['model'] {
  const inherited = session.requestHeader()
  return {
    current() {
      const header = session.requestHeader()
      const logged = header && (header !== inherited || !options.provider)
      const { provider, model, reasoningEffort } = logged ? header.config : options
      const chosen = reasoningEffort && !(logged && header.adapterDefaults?.reasoningEffort)
      return provider && model ? { provider, model, ...(chosen && { reasoningEffort }) } : undefined
    },
    select: (selection: Selection) => session.append('model/selection', selection),
  }
}
