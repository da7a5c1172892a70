export interface Budgets {
  /** pi compacts when less than this is free, and lets the summary take most of it. */
  reserveTokens: number
  /** How much of the latest conversation a compaction keeps word for word. */
  keepRecentTokens: number
}

/**
 * Scales pi's compaction budgets to a model. They are fixed numbers that exceed a small window,
 * where pi would then compact at every step and never get below its threshold.
 */
export function fitBudgets(wanted: Budgets, contextWindow: number, outputTokens: number): Budgets {
  const quarter = Math.floor(contextWindow / 4)
  const fits = wanted.reserveTokens + wanted.keepRecentTokens <= contextWindow / 2
  const reserve = fits ? wanted.reserveTokens : Math.min(wanted.reserveTokens, quarter)
  return {
    reserveTokens: Math.max(reserve, Math.min(outputTokens, quarter)),
    keepRecentTokens: fits ? wanted.keepRecentTokens : Math.min(wanted.keepRecentTokens, Math.floor(quarter / 2)),
  }
}
