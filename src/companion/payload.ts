import type { Api, Message, Model } from '@earendil-works/pi-ai'
import type { AgentSession } from '@earendil-works/pi-coding-agent'
import { DSH_API } from '../protocol/companion-api.ts'
import type { Host } from './host.ts'
import { hookedBy } from './session.ts'

const EVENT = 'before_provider_request'

export interface Body {
  system: string
  messages: Message[]
  /** The hooks have been through it, and may have redacted it. */
  redacted?: true
}

/**
 * Runs the hooks on a request's body for a DSH route, where pi builds no body.
 * They get the prompt and the messages in pi's form, so that one that redacts them still does.
 */
export class PayloadHooks {
  readonly #session: AgentSession
  readonly #host: Host
  #explained = false

  constructor(session: AgentSession, host: Host) {
    this.#session = session
    this.#host = host
  }

  async apply(model: Model<Api>, body: Body): Promise<Body> {
    const paths = model.api === DSH_API ? hookedBy(this.#session, EVENT) : []
    if (paths.length === 0) return body
    const advice = `Pick a model of a pi- provider to give it the real body. The hook is in ${paths.join(', ')}`
    if (!this.#explained) {
      const text = `On this model, an extension's ${EVENT} hook can change only the prompt and the messages, in pi's form.`
      this.#host.notify('notice', { text: `${text}\n${advice}`, error: false })
    }
    this.#explained = true

    const originals = body.messages.filter(({ role }) => role !== 'system')
    const offered = originals.map(({ role, content }) => ({ role, content: structuredClone(content) }))
    const { system, messages } = await this.#run({ model: model.id, system: body.system, messages: offered, tools: [] })
    const fits = ({ role, content }: Message, index: number) =>
      messages?.[index]?.role === role && (Array.isArray(messages[index].content) || typeof content === 'string')
    if (typeof system !== 'string' || messages?.length !== originals.length || !originals.every(fits)) {
      throw new Error(`An extension's ${EVENT} hook failed or reshaped the request, so it was not sent.\n${advice}`)
    }
    const changed = originals.map((message, index) => ({ ...message, content: messages[index]?.content }) as Message)
    return { system, messages: changed, redacted: true }
  }

  /** Gives nothing if a hook throws. pi would go on with a body that it may have been about to redact. */
  async #run(payload: object): Promise<Partial<Body>> {
    const runner = this.#session.extensionRunner
    let failed = false
    const stopListening = runner.onError(({ event }) => {
      failed ||= event === EVENT
    })
    const result = await runner.emitBeforeProviderRequest(payload).finally(stopListening)
    return (!failed && result) || {}
  }
}
