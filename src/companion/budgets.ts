export interface Budgets {
  /** pi compacts when less than this is free. */
  reserveTokens: number
  /** How much of the latest conversation a compaction keeps word for word. */
  keepRecentTokens: number
}

/** A generous guess at what no compaction removes: the prompt, the tools and the summary. */
const FIXED_TOKENS = 8192

/**
 * Scales pi's compaction budgets to a model. They are fixed numbers that exceed a small window,
 * where pi would then compact at every step and never get below its threshold.
 */
export function fitBudgets(wanted: Budgets, contextWindow: number, outputTokens: number): Budgets {
  const quarter = Math.floor(contextWindow / 4)
  const reserveTokens = Math.max(wanted.reserveTokens, Math.min(outputTokens, quarter))
  const { keepRecentTokens } = wanted
  // They fit if a compacted conversation can grow by as much as was kept before the next compaction.
  if (contextWindow - reserveTokens >= FIXED_TOKENS + 2 * keepRecentTokens) return { reserveTokens, keepRecentTokens }
  return {
    reserveTokens: Math.min(reserveTokens, quarter),
    keepRecentTokens: Math.min(keepRecentTokens, Math.floor(quarter / 2)),
  }
}
