import type { Config } from '../config.ts'
import type { Agent, Context } from '../dsh/context.ts'
import type { RouteFacts } from '../dsh/log/request.ts'
import type { CallConfig, PreparedCall, Selection, Session, SessionEvent } from '../dsh/types.ts'
import type { PiRoute } from '../protocol/companion-api.ts'
import type { PiSelection } from '../protocol/host-api.ts'
import { isPiProvider, parsePiRoute, providerToDsh, providerToPi } from '../translate/routes.ts'
import { type Catalog, nearestLevel } from './catalog.ts'

/** pi needs limits for every model. These are its own defaults. */
const UNSTATED = { contextWindow: 128_000, maxTokens: 16_384 }

export interface Route {
  /** What the log's header says. */
  facts: RouteFacts
  /** Who answers, in DSH's spelling. */
  source: { provider: string; model: string }
  pi: PiRoute
  /** On a DSH route, the call for the first attempt. It can be sent only once. */
  unsent?: PreparedCall
}

/** The pi route that the `models` setting puts in the place of a DSH route. */
export function standIn(config: Config, { provider, model }: Selection): Selection | undefined {
  const target = config.models[`${provider}/${model}`]
  return target ? parsePiRoute(target) : undefined
}

/** Turns the model that DSH selects into a route that pi can take. */
export class Router {
  /** The route of the last step or command. */
  last: Route | undefined
  readonly #ctx: Context
  readonly #agent: Agent
  readonly #config: Config
  readonly #catalog: Catalog
  #selected: Partial<Selection> = {}
  /** A choice made on pi's side. It holds while DSH still selects what it selected then. */
  #override: { over: Partial<Selection>; selection: Selection } | undefined

  constructor(ctx: Context, agent: Agent, config: Config, catalog: Catalog) {
    this.#ctx = ctx
    this.#agent = agent
    this.#config = config
    this.#catalog = catalog
    // The other entry points start from DSH's default model. ACP has its own, which nothing else can change.
    const isNew = agent.session.header.origin !== 'subagent' && !agent.session.requestHeader()
    if (config.model && isNew && ctx.get('profileContext')?.name === 'acp') {
      this.#override = { over: agent.options, selection: parsePiRoute(config.model) }
    }
    agent.ctx.on('session/event', (session: Session, { type }: SessionEvent) => {
      if (session === agent.session && type === 'model/selection') this.#override = undefined
    })
  }

  resolve({ maxTokens, ...selected }: Partial<CallConfig>, signal: AbortSignal): Promise<Route> {
    // With nothing picked, DSH selects the last request's model, which may be an earlier choice on pi's side.
    const logged = this.#agent.session.requestHeader()?.config
    const echoed = logged?.provider === selected.provider && logged?.model === selected.model
    if (this.#override && !echoed && !same(this.#override.over, selected)) this.#override = undefined
    this.#selected = selected
    const { provider, model, ...rest } = this.#override?.selection ?? selected
    if (!provider || !model) throw new Error('No model is selected. Pick one in the model selector.')
    return this.#route({ provider, model, ...rest, ...(maxTokens && { maxTokens }) }, signal)
  }

  /** Makes DSH's selector follow an extension that changed pi's model. */
  follow({ provider, model, thinking }: PiSelection): Selection {
    const known = this.#catalog.lookUp(provider, model)
    const selection = {
      provider: providerToDsh(provider),
      model,
      ...(known?.reasoning && { reasoningEffort: thinking }),
    }
    if (this.#override && same(this.#override.selection, selection)) return selection
    this.#agent.model.select(selection)
    this.#override = { over: this.#selected, selection }
    return selection
  }

  /** The route of a request that pi is about to send on an extension's choice. */
  reroute(selection: PiSelection, signal: AbortSignal): Promise<Route> {
    return this.#route(this.follow(selection), signal)
  }

  async #route(config: CallConfig, signal: AbortSignal): Promise<Route> {
    const target = standIn(this.#config, config) ?? config
    const source = { provider: target.provider, model: target.model }
    const pi = { provider: providerToPi(target.provider), model: target.model }
    if (isPiProvider(target.provider)) {
      const model = await this.#catalog.find(target)
      const thinking = nearestLevel(model, config.reasoningEffort ?? this.#catalog.listing.thinking)
      const defaulted = target === config && thinking && !config.reasoningEffort
      const facts: RouteFacts = {
        config: { ...config, ...(defaulted && { reasoningEffort: thinking }) },
        adapterDefaults: defaulted ? { reasoningEffort: true } : {},
        context: { contextWindow: model.contextWindow },
      }
      this.last = { facts, source, pi: { ...pi, thinking, maxTokens: config.maxTokens } }
    } else {
      const facts = await this.#ctx.llm.prepareCall(config, signal)
      const served = {
        contextWindow: facts.context?.contextWindow ?? UNSTATED.contextWindow,
        maxTokens: facts.config.maxTokens ?? UNSTATED.maxTokens,
        images: facts.inputModalities?.includes('image') ?? true,
      }
      this.last = { facts, source, pi: { ...pi, served }, unsent: facts }
    }
    return this.last
  }
}

function same(left: Partial<Selection>, right: Partial<Selection>): boolean {
  return (
    left.provider === right.provider && left.model === right.model && left.reasoningEffort === right.reasoningEffort
  )
}
