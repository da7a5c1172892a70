// The model choice lives in the log and on the agent, no longer in the entry point.
import { isDeepStrictEqual } from 'node:util'
import { enforce, laterAgents } from './patch.mjs'

const routeOf = ({ provider, model, reasoningEffort }) => ({
  provider,
  model,
  ...(reasoningEffort && { reasoningEffort }),
})

export const modelSelectionProjectionDefinition = {
  // On this host the web controller owns the real key.
  key: 'laterModelSelection',
  stateVersion: 3,
  stateSchema: { parse: (state) => state },
  init: () => ({ picked: null, used: null }),
  apply(state, { type, data }) {
    if (type === 'model/selection') return { ...state, picked: routeOf(data) }
    if (type !== 'request/header') return state
    const { config, adapterDefaults } = data.header
    const used = routeOf(adapterDefaults?.reasoningEffort ? { ...config, reasoningEffort: undefined } : config)
    return { used, picked: isDeepStrictEqual(used, state.picked) ? null : state.picked }
  },
}

export class AgentModel {
  #logged
  #session
  #options

  constructor(read, session, options) {
    this.#logged = () => read().picked ?? read().used
    this.#session = session
    this.#options = options
  }

  current() {
    const route = routeOf(this.#logged() ?? this.#options)
    return route.provider && route.model ? route : undefined
  }

  select(selection) {
    const route = routeOf(selection)
    if (!isDeepStrictEqual(route, this.#logged())) this.#session.append('model/selection', route)
  }
}

export function install(ctx) {
  const assembledFor = new WeakMap()
  ctx.on('system-prompt/assemble', (_assembly, { agent, modelSelection }, next) => {
    if (modelSelection) assembledFor.set(agent, modelSelection)
    return next()
  })
  ctx.on('agent/pre-step', ({ agent, modelSelection }, next) => {
    if (laterAgents.has(agent)) enforce(modelSelection?.provider, 'agent/pre-step needs modelSelection')
    return next()
  })
  // The web logs each pick, so its own hold on the route can be taken away. The other entry points log none here.
  if (ctx.get('profileContext')?.name !== 'web') return
  ctx.on('agent/request', async ({ agent }, next) => {
    const config = await next()
    if (!laterAgents.has(agent)) return config
    const { reasoningEffort: _entryPoints, ...controls } = config
    return { ...controls, ...assembledFor.get(agent) }
  })
}
