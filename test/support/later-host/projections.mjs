// `register` is awaited for a handle, and the agent registry owns the turn boundary.
import { patch } from './patch.mjs'

export async function install(ctx) {
  const registry = ctx.sessionProjections
  const { turnBoundaryProjectionDefinition } = await ctx.loader.import('@deepseek-ai/dsh-agent-loop')
  registry.register(turnBoundaryProjectionDefinition)
  patch(ctx, ctx.agents, 'turnBoundaryOf', (_absent, session) => registry.stateOf(session, 'turnBoundary'))

  patch(ctx, registry, 'register', (register, definition) => {
    const dispose = register(definition)
    if (!['inbox', 'laterModelSelection'].includes(definition.key)) return dispose
    // A handle stays readable after its release, which this host's registry does not.
    const refold = (session) => session.snapshotEvents().reduce(definition.apply, definition.init())
    const stateOf = (session) => registry.stateOf(session, definition.key) ?? refold(session)
    const handle = { stateOf, readerFor: (session) => () => stateOf(session), dispose }
    // biome-ignore lint/suspicious/noThenProperty: the later hosts return a function that can be awaited
    return Object.assign(dispose, { then: (...settle) => Promise.resolve(handle).then(...settle) })
  })
}
