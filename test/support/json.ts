// biome-ignore lint/suspicious/noExplicitAny: tests read wire data freely, and their assertions check its shape
export type Json = any

/** The text of a string or of a list of content blocks. */
export function textOf(content: Json, separator = ''): string {
  if (typeof content === 'string') return content
  const texts = (content ?? []).filter((block: Json) => /^(input_|output_)?text$/.test(block.type))
  return texts.map((block: Json) => block.text).join(separator)
}
