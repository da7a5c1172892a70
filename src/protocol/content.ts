/** The text blocks of a message, pi's or DSH's, as one string. */
export function textOf(content: readonly { type: string; text?: string }[]): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n')
}

/** Equality as a provider sees it: the order of keys counts. */
export function sameJson(left: unknown, right: unknown): boolean {
  return left === right || JSON.stringify(left) === JSON.stringify(right)
}

/** pi's usage record. pi fails on a reply that has none, and DSH does not track prices. */
export function withTotals(usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }) {
  const totalTokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite
  return { ...usage, totalTokens, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 } }
}
