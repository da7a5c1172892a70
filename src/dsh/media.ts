import { messageOf } from '../protocol/errors.ts'
import type { Content } from '../protocol/messages.ts'
import type { Media } from '../translate/content.ts'
import { type Context, need } from './context.ts'
import type { Block } from './types.ts'

/** Moves images between pi's inline form and DSH's attachment store. An image that cannot be moved becomes a note. */
export function attachmentMedia(ctx: Context): Media {
  const note = (text: string) => ({ type: 'text' as const, text: `[image omitted: ${text}]` })
  return {
    async load(block): Promise<Content[number]> {
      if (block.type === 'file') return { type: 'text', text: ctx.llm.fileRequestText(block.attachment) }
      if (block.offloaded) return note('the request had too many images')
      try {
        const { data } = await need(ctx, 'attachments').readImage(block.attachment)
        return { type: 'image', data: Buffer.from(data).toString('base64'), mimeType: block.attachment.mediaType }
      } catch (error) {
        return note(messageOf(error))
      }
    },
    async store({ data, mimeType }): Promise<Block> {
      try {
        const image = { data: Buffer.from(data, 'base64'), mediaType: mimeType }
        return { type: 'image', attachment: await need(ctx, 'attachments').saveImage(image) }
      } catch (error) {
        return note(messageOf(error))
      }
    },
  }
}
