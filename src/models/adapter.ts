import { LlmAdapter } from '@deepseek-ai/dsh-llm'
import type { Context } from '../dsh/context.ts'
import type { Chunk, LlmRequest } from '../dsh/types.ts'
import type { PiModel } from '../pi/rpc.ts'
import { textOf } from '../protocol/content.ts'
import type { Completion } from '../protocol/host-api.ts'
import type { Reply } from '../protocol/messages.ts'
import type { Media } from '../translate/content.ts'
import { messageToPi } from '../translate/messages.ts'
import { replyToDsh } from '../translate/replies.ts'
import { providerToDsh, providerToPi } from '../translate/routes.ts'
import { type Catalog, levelsOf, nearestLevel } from './catalog.ts'

interface AdapterOptions {
  catalog: Catalog
  media: Media
  /** Whether the selector shows this model. */
  listed(model: PiModel): boolean
  complete(request: Completion, options: Pick<LlmRequest, 'sessionId' | 'signal'>): Promise<Reply>
}

/** Presents pi's models to DSH. A conversation's requests stay in pi; only others, such as a title, come through here. */
export class PiAdapter extends LlmAdapter {
  readonly #options: AdapterOptions

  constructor(options: AdapterOptions) {
    super()
    this.#options = options
  }

  /** Keeps one DSH provider registered for each of pi's. */
  register(ctx: Context): void {
    const { catalog } = this.#options
    let registration: ReturnType<Context['llm']['registerAdapter']> | undefined
    const sync = (): void => {
      const providers = [...new Set(catalog.listing.models.map(({ provider }) => providerToDsh(provider)))]
      if (registration) registration.replace(providers)
      else if (providers.length > 0) registration = ctx.llm.registerAdapter(providers, this)
    }
    ctx.effect(() => catalog.onChange(sync))
  }

  providerInfo(id: string) {
    return { id, name: `pi · ${providerToPi(id)}` }
  }

  async listModels(provider: string) {
    const { catalog, listed } = this.#options
    const own = catalog.listing.models.filter((model) => model.provider === providerToPi(provider) && listed(model))
    return own.map((model) => this.#describe(model))
  }

  async resolveModel(provider: string, model: string) {
    return this.#describe(await this.#options.catalog.find({ provider, model }))
  }

  async *stream(request: LlmRequest): AsyncIterable<Chunk> {
    const { media, complete } = this.#options
    const instructions = request.messages.filter(({ role }) => role === 'system').map(({ content }) => textOf(content))
    const conversation = request.messages.filter(({ role }) => role !== 'system' && role !== 'developer')
    const completion: Completion = {
      provider: providerToPi(request.provider),
      model: request.model,
      system: [request.system, ...instructions].filter(Boolean).join('\n\n'),
      messages: await Promise.all(
        conversation.map((message) => messageToPi(message, { timestamp: Date.now() }, media)),
      ),
      tools: request.tools ?? [],
      maxTokens: request.maxTokens,
    }
    const reply = await complete(completion, request)
    if (reply.errorMessage) throw new Error(reply.errorMessage)
    const { content, usage, finish } = replyToDsh(reply)
    for (const [index, block] of content.entries()) {
      yield { type: 'block-start', index, blockType: block.type }
      yield { type: 'block-end', index, block }
    }
    if (usage) yield { type: 'usage', usage }
    yield { type: 'finish', reason: finish }
  }

  #describe(model: PiModel) {
    const efforts = levelsOf(model).map((id) => ({
      id,
      name: id === 'xhigh' ? 'Extra high' : id.replace(/^./, (first) => first.toUpperCase()),
    }))
    const defaultEffort = nearestLevel(model, this.#options.catalog.listing.thinking)
    return {
      provider: providerToDsh(model.provider),
      id: model.id,
      name: model.name || model.id,
      inputModalities: model.input.filter((kind) => kind === 'text' || kind === 'image'),
      ...(model.contextWindow > 0 && { context: { contextWindow: model.contextWindow } }),
      ...(efforts.length > 0 && { reasoning: { efforts, defaultEffort } }),
    }
  }
}
