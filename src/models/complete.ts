import { BlockAssembler, createMessage } from '@deepseek-ai/dsh-llm'
import type { Context } from '../dsh/context.ts'
import type { Completion } from '../protocol/host-api.ts'
import type { Reply } from '../protocol/messages.ts'
import type { Media } from '../translate/content.ts'
import { messageToDsh } from '../translate/messages.ts'
import { streamedToPi } from '../translate/replies.ts'

/** Answers a request of pi's on a DSH route that is not part of the conversation, such as a summary. */
export async function completeOnDsh(
  ctx: Context,
  media: Media,
  { provider, model, system, messages, tools, maxTokens }: Completion,
  options: { sessionId: string; signal: AbortSignal; purpose?: string },
): Promise<Reply> {
  const assembler = new BlockAssembler()
  const converted = await Promise.all(
    messages.map(async (message) => createMessage(await messageToDsh(message, media))),
  )
  const optional = { ...(system && { system }), ...(tools.length > 0 && { tools }), ...(maxTokens && { maxTokens }) }
  for await (const chunk of ctx.llm.stream({ provider, model, messages: converted, ...optional, ...options })) {
    assembler.push(chunk)
  }
  const { finish, usage } = assembler
  if ('failure' in finish) throw new Error(finish.failure.message)
  return streamedToPi({ content: assembler.blocks(), usage, finish }, { provider, model })
}
