import * as agentPackage from '@deepseek-ai/dsh-agent'
import type { Agent, Context, Projection } from './context.ts'
import type { ReleasePort } from './port.ts'
import type { InboxState, Selection, Session, ToolResult } from './types.ts'

interface ProjectionHandle<State> {
  stateOf(session: Session): State
  readerFor(session: Session): unknown
  dispose(): void
}
interface LaterAgentPackage {
  AgentModel: new (read: unknown, session: Session, options: Agent['options']) => Agent['model']
  modelSelectionProjectionDefinition: unknown
}
interface Pipeline {
  prepare(input: object): Promise<{ kind: 'dispatch' | 'post-result' | 'final-result'; exec: object }>
  dispatch(exec: object): Promise<object>
  complete(exec: object, outcome: object): Promise<ToolResult>
}

/** Supplies the port on DSH 0.2.2 and 0.2.3. */
export async function laterPort(ctx: Context, inbox: Projection<InboxState>): Promise<ReleasePort> {
  const { AgentModel, modelSelectionProjectionDefinition } = agentPackage as unknown as LaterAgentPackage
  const nativeExecutor = await ctx.loader.import('@deepseek-ai/dsh-tool-executor-native')
  // `tools.execute` takes only the model's own calls: it would drop the parent of a nested one.
  const { ToolExecutionPipeline } = await ctx.loader.import('@deepseek-ai/dsh-tools/pipeline')
  const pipeline = new (ToolExecutionPipeline as new (ctx: Context) => Pipeline)(ctx)
  const register = async <State>(definition: unknown) =>
    (await ctx.sessionProjections.register(definition)) as ProjectionHandle<State>
  const inboxes = await register<InboxState>(inbox)
  const models = await register(modelSelectionProjectionDefinition)

  /** The model of each agent's step. One picked since then must not change which tools the step may call. */
  const stepModels = new WeakMap<Agent, Selection>()
  const resolve = (agent: Agent, signal: AbortSignal) =>
    (ctx.tools as Required<Context['tools']>).resolve({ agent, modelSelection: stepModels.get(agent), signal })

  return {
    inboxOf: (session) => inboxes.stateOf(session),
    lastTurn: (session) => (ctx.agents as Required<Context['agents']>).turnBoundaryOf(session).lastTurn,
    modelFor: (session, options) => new AgentModel(models.readerFor(session), session, options),
    async publish(steps) {
      await steps.storeRest()
      steps.enterSession()
      steps.announceSession()
      await steps.setup()
      steps.enterAgent()
    },
    useNativeTools: async (agent) => void (await agent.ctx.plugin(nativeExecutor)),
    async resolveTools(agent, signal) {
      const selection = agent.model.current()
      // DSH's tool conditions and step listeners read it without a check.
      if (!selection) throw new Error('No model is selected. Pick one in the model selector.')
      stepModels.set(agent, selection)
      return resolve(agent, signal)
    },
    async executeTool(agent, { id, parent, ...call }) {
      // A set admits only the tools registered before it, and a shadow is registered for its call.
      const toolSet = await resolve(agent, call.signal).catch((error) => {
        // The pipeline gives a stopped call its result.
        if (!call.signal.aborted) throw error
      })
      try {
        const nesting = parent && { parent: parent.token, rootCallId: parent.rootCallId }
        const prepared = await pipeline.prepare({ callId: id, agent, toolSet, ...call, ...nesting })
        const outcome = prepared.kind === 'dispatch' ? await pipeline.dispatch(prepared.exec) : prepared
        return await pipeline.complete(prepared.exec, outcome)
      } finally {
        toolSet?.dispose()
      }
    },
    dispose() {
      models.dispose()
      inboxes.dispose()
    },
  }
}
