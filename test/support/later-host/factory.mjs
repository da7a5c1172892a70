// What a factory is given, the order in which it publishes, and when the log takes events.
import { AgentModel } from './model.mjs'
import { enforce, laterAgents, patch } from './patch.mjs'

export function install(ctx) {
  /** The caller's options, by session id, while the plugin opens that session. */
  const opening = new Map()
  const announced = new WeakSet()

  const adapt = (open, given) => {
    // The built-in loop is still this host's own.
    if (ctx.get('agentLoop')) return open(given)
    const id = given.sessionId ?? given.resumeSessionId
    const { parentAgent: _noLongerPassed, ...options } = given
    options.agentOptions = withGetters(ctx, given)
    options.setup = (agentCtx, agent) => {
      enforce(agent.model instanceof AgentModel, 'the plugin took the 0.2.1 path')
      enforce(announced.has(agent.session), 'setup must follow the announcement of the session')
      enforce(ctx.agents.get(id) !== agent, 'setup must precede agents.enter')
      enforce(agent.options === options.agentOptions, 'agentOptions must be kept, not copied')
      laterAgents.add(agent)
      return given.setup?.(agentCtx, agent)
    }
    if (given.meta?.isSeeded) {
      options.parentSource = { sessionId: given.meta.parentSession, endSeq: given.inheritedEventCount }
    }
    opening.set(id, given)
    return open(options).finally(() => opening.delete(id))
  }

  patch(ctx, ctx.agents, 'create', adapt)
  patch(ctx, ctx.agents, 'resume', adapt)
  // This host still tells a subagent by its owner.
  patch(ctx, ctx.agents, 'enter', (enter, agent, owner) => enter(agent, opening.get(agent.id)?.parentAgent ?? owner))

  patch(ctx, ctx.sessions, 'prepare', (prepare, id, options) => {
    const session = prepare(id, options)
    if (!opening.has(id)) return session
    const append = session.append.bind(session)
    session.append = (type, ...rest) => {
      enforce(announced.has(session), `${type} was appended to a session that is not live`)
      return append(type, ...rest)
    }
    return session
  })
  patch(ctx, ctx.sessions, 'announce', (announce, session) => {
    // Early, because this host's own listeners append.
    announced.add(session)
    announce(session)
  })
  ctx.on('session/disposed', (session) => void announced.delete(session))

  ctx.inject(['sessionPersistence'], ({ sessionPersistence }) =>
    patch(ctx, sessionPersistence, 'create', async (create, header, { parentSource, ...options } = {}) => {
      const handle = await create(header, options)
      if (parentSource) await handle.append(parentSource.events)
      return handle
    }),
  )
}

/** The web's options follow the default model until the session has one of its own. */
function withGetters(ctx, { agentOptions = {}, parentAgent }) {
  const defaults = ctx.get('profileContext')?.name === 'web' && !parentAgent && ctx.get('agentDefaultModel')
  const now = defaults?.currentSelection?.()
  const follows = now && now.provider === agentOptions.provider && now.model === agentOptions.model
  const options = { ...agentOptions }
  for (const key of ['provider', 'model', 'reasoningEffort']) {
    const get = () => (follows ? defaults.currentSelection() : agentOptions)[key]
    Object.defineProperty(options, key, { get, enumerable: true })
  }
  return options
}
