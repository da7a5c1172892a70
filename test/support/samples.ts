// Inputs and comparisons that several end-to-end tests need.
import { crc32, deflateSync } from 'node:zlib'
import type { Json } from './json.ts'
import type { ModelRequest } from './model/request.ts'

/** A reply that makes one call. */
export const calling = (name: string, args: Json = {}) => ({ calls: [{ name, args }] })

export const occurrences = (text: string, part: string) => text.split(part).length - 1

/** A square of one colour. */
export function png(size = 16, shade = 200) {
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data])
    const framed = Buffer.alloc(body.length + 8)
    framed.writeUInt32BE(data.length)
    body.copy(framed, 4)
    framed.writeUInt32BE(crc32(body), body.length + 4)
    return framed
  }
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 2, 0, 0, 0])
  header.writeUInt32BE(size)
  header.writeUInt32BE(size, 4)
  const row = Buffer.alloc(1 + size * 3, shade).fill(0, 0, 1)
  const pixels = deflateSync(Buffer.concat(Array(size).fill(row)))
  const signature = Buffer.from('89504e470d0a1a0a', 'hex')
  return Buffer.concat([signature, chunk('IHDR', header), chunk('IDAT', pixels), chunk('IEND', Buffer.alloc(0))])
}

export const imagePart = () => ({ type: 'image', mediaType: 'image/png', data: png().toString('base64') })

/** What a provider's cache is keyed on, as one JSON text per item. */
export function cacheKey({ body }: Pick<ModelRequest, 'body'>): string[] {
  const items = [body.tools, body.system ?? body.instructions, body.prompt_cache_key, ...(body.messages ?? body.input)]
  // The cache marker moves with each request, and a plain text has to become a block to carry it.
  const unmarked = (key: string, value: Json) => {
    if (key === 'content' && typeof value === 'string') return [{ type: 'text', text: value }]
    return key === 'cache_control' ? undefined : value
  }
  return items.map((item) => JSON.stringify(item ?? null, unmarked))
}
