import type { ThinkingLevel } from '@earendil-works/pi-agent-core'
import {
  type Api,
  type AssistantMessage,
  getCurrentSystemPrompt,
  getCurrentTools,
  type Message,
  type Model,
  type Tool,
} from '@earendil-works/pi-ai'
import type { AgentSession, ExtensionAPI, ProviderModelConfig } from '@earendil-works/pi-coding-agent'
import { DSH_API, DSH_PREFIX, type PiRoute } from '../protocol/companion-api.ts'
import { sameJson } from '../protocol/content.ts'
import type { Completion, PiSelection } from '../protocol/host-api.ts'
import type { Reply } from '../protocol/messages.ts'
import type { Host } from './host.ts'
import type { PayloadHooks } from './payload.ts'
import { replyStream, schemaOf } from './replies.ts'
import { fromWire, toWire } from './session.ts'

/** Puts pi on the model that the host chose, and serves DSH's routes to pi as providers. */
export class Models {
  maxTokens: number | undefined
  readonly #pi: ExtensionAPI
  readonly #session: AgentSession
  readonly #host: Host
  readonly #payload: PayloadHooks
  readonly #served = new Map<string, Map<string, ProviderModelConfig>>()
  #chosen: PiSelection | undefined

  constructor(pi: ExtensionAPI, session: AgentSession, host: Host, payload: PayloadHooks) {
    this.#pi = pi
    this.#session = session
    this.#host = host
    this.#payload = payload
    const announce = (): void => {
      // Also a change back to the host's choice, since the selector has followed the one before.
      if (this.#chosen) host.notify('selected', this.#current())
    }
    pi.on('model_select', announce)
    pi.on('thinking_level_select', announce)
  }

  /** True if the model is another than before. */
  async select(route: PiRoute): Promise<boolean> {
    const session = this.#session
    this.#chosen = undefined
    this.maxTokens = route.maxTokens
    if (route.served) this.#serve(route, route.served)
    const switching = session.model?.provider !== route.provider || session.model.id !== route.model
    if (switching) await session.setModel(this.#find(route))
    if (route.thinking) session.setThinkingLevel(route.thinking as ThinkingLevel)
    this.#chosen = this.#current()
    return switching
  }

  /** pi's selection, if an extension has moved it from the host's. */
  changed(): PiSelection | undefined {
    const [chosen, now] = [this.#chosen, this.#current()]
    const same = chosen?.provider === now.provider && chosen.model === now.model && chosen.thinking === now.thinking
    return chosen && !same ? now : undefined
  }

  async complete(request: Completion, signal: AbortSignal): Promise<Reply> {
    const messages = request.messages.map(fromWire<Message>)
    const context = { systemPrompt: request.system, messages, tools: request.tools as Tool[] }
    const options = { signal, maxTokens: request.maxTokens, onPayload: this.#session.agent.onPayload }
    return this.#session.modelRuntime.streamSimple(this.#find(request), context, options).result()
  }

  #current(): PiSelection {
    const { model, thinkingLevel } = this.#session
    return { provider: model?.provider ?? '', model: model?.id ?? '', thinking: thinkingLevel }
  }

  #find({ provider, model }: { provider: string; model: string }): Model<Api> {
    const found = this.#session.modelRuntime.getModel(provider, model)
    if (!found) throw new Error(`pi has no model ${provider}/${model}. Run /pi reload if it is new, or pick another.`)
    return found
  }

  #serve({ provider, model }: PiRoute, limits: NonNullable<PiRoute['served']>): void {
    const models = this.#served.get(provider) ?? new Map<string, ProviderModelConfig>()
    const config: ProviderModelConfig = {
      id: model,
      name: model,
      reasoning: false,
      input: limits.images ? ['text', 'image'] : ['text'],
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      contextWindow: limits.contextWindow,
      maxTokens: limits.maxTokens,
    }
    if (sameJson(models.get(model), config)) return
    this.#served.set(provider, models.set(model, config))
    this.#pi.registerProvider(provider, {
      api: DSH_API,
      // pi wants an address and a key for each provider. Neither is used.
      baseUrl: 'dsh:',
      apiKey: 'none',
      models: [...models.values()],
      streamSimple: (target, { messages }, options) =>
        replyStream(target, options?.signal, async () => {
          const plain = { system: getCurrentSystemPrompt(messages), messages }
          const body = options?.onPayload ? await this.#payload.apply(target, plain) : plain
          const request: Completion = {
            provider: target.provider.slice(DSH_PREFIX.length),
            model: target.id,
            system: body.system,
            messages: body.messages.flatMap((message) => toWire(message) ?? []),
            tools: getCurrentTools(messages).map(schemaOf),
            maxTokens: options?.maxTokens,
          }
          return fromWire<AssistantMessage>(await this.#host.call('complete', request, options?.signal))
        }),
    })
  }
}
