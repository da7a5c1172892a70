/** The content of user messages and tool results, between DSH's blocks and pi's. */
import type { Block } from '../dsh/types.ts'
import type { Content } from '../protocol/messages.ts'

export interface Media {
  load(block: Extract<Block, { type: 'image' | 'file' }>): Promise<Content[number]>
  store(image: Extract<Content[number], { type: 'image' }>): Promise<Block>
}

export async function contentToPi(blocks: readonly Block[], media: Media): Promise<Content> {
  const content: Content = []
  for (const block of blocks) {
    if (block.type === 'text') content.push({ type: 'text', text: block.text })
    else if (block.type === 'image' || block.type === 'file') content.push(await media.load(block))
  }
  return content
}

export function contentToDsh(content: Content, media: Media): Promise<Block[]> {
  return Promise.all(
    content.map((block): Block | Promise<Block> =>
      block.type === 'text' ? { type: 'text', text: block.text } : media.store(block),
    ),
  )
}

/** DSH's log takes only what survives JSON unchanged. */
export function plain<T>(value: T): T {
  return JSON.parse(JSON.stringify(value))
}
