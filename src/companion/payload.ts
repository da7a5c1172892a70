import type { Api, Message, Model } from '@earendil-works/pi-ai'
import type { AgentSession } from '@earendil-works/pi-coding-agent'
import { DSH_API } from '../protocol/companion-api.ts'
import type { Host } from './host.ts'
import { hookedBy } from './session.ts'

interface Body {
  system: string
  messages: Message[]
}

const ADVICE = 'Pick a model of a pi- provider, or switch that extension off.'

/**
 * Runs the `before_provider_request` hooks on a DSH route, where pi builds no body.
 * They get the prompt and the messages in pi's form, so that one that redacts them still does.
 */
export class PayloadHooks {
  readonly #session: AgentSession
  readonly #host: Host
  #warned = false

  constructor(session: AgentSession, host: Host) {
    this.#session = session
    this.#host = host
  }

  async apply(model: Model<Api>, system: string, context: Message[]): Promise<Body> {
    const paths = model.api === DSH_API ? hookedBy(this.#session, 'before_provider_request').join(', ') : ''
    if (!paths) return { system, messages: context }
    const originals = context.filter(({ role }) => role !== 'system')
    const offered = originals.map(({ role, content }) => ({ role, content: structuredClone(content) }))
    const body = { model: model.id, system, messages: offered }
    const changed = (await this.#session.extensionRunner.emitBeforeProviderRequest(body)) as Partial<typeof body> | null
    const { model: id, system: prompt, messages, ...extra } = changed ?? {}

    const fits = ({ role, content }: Message, index: number) =>
      messages?.[index]?.role === role && (Array.isArray(messages[index].content) || typeof content === 'string')
    if (typeof prompt !== 'string' || messages?.length !== originals.length || !originals.every(fits)) {
      throw new Error(
        `A before_provider_request hook reshaped the request, so DSH did not send it. ${ADVICE}\n${paths}`,
      )
    }
    const unsent = [...Object.keys(extra), ...(id === model.id ? [] : ['model'])]
    if (unsent.length > 0 && !this.#warned) {
      this.#warned = true
      const text = `A before_provider_request hook set ${unsent.join(', ')}, which DSH does not send. ${ADVICE}\n${paths}`
      this.#host.notify('notice', { text, error: true })
    }
    return {
      system: prompt,
      messages: originals.map((message, index) => ({ ...message, content: messages[index]?.content }) as Message),
    }
  }
}
