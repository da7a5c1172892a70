import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { fitBudgets } from '../../src/companion/budgets.ts'

const DEFAULTS = { reserveTokens: 16_384, keepRecentTokens: 20_000 }

test.each([
  [8000, 0, 2000, 1000],
  [32_000, 0, 8000, 4000],
  [32_000, 16_384, 8000, 4000],
  [65_536, 0, 16_384, 20_000],
  [128_000, 0, 16_384, 20_000],
  [1_000_000, 64_000, 64_000, 20_000],
  [1_000_000, 384_000, 250_000, 20_000],
])('a window of %i with an output limit of %i reserves %i and keeps %i', (window, output, reserve, keep) => {
  expect(fitBudgets(DEFAULTS, window, output)).toEqual({ reserveTokens: reserve, keepRecentTokens: keep })
})

test('a large reserve, set to compact early, is respected', () => {
  const early = { reserveTokens: 800_000, keepRecentTokens: 20_000 }
  expect(fitBudgets(early, 1_000_000, 64_000)).toEqual(early)
})

test('what is kept fills at most half the room below the threshold, and the reply has room', () => {
  const tokens = fc.nat(2_000_000)
  const wanted = fc.record({ reserveTokens: tokens, keepRecentTokens: tokens })
  const property = fc.property(wanted, fc.integer({ min: 1000, max: 2_000_000 }), tokens, (asked, window, output) => {
    const { reserveTokens, keepRecentTokens } = fitBudgets(asked, window, output)
    expect(2 * keepRecentTokens).toBeLessThan(window - reserveTokens)
    expect(keepRecentTokens).toBeLessThanOrEqual(asked.keepRecentTokens)
    expect(reserveTokens).toBeGreaterThanOrEqual(Math.min(output, Math.floor(window / 4)))
    expect(reserveTokens).toBeLessThanOrEqual(Math.max(asked.reserveTokens, output))
  })
  fc.assert(property, { seed: 1, numRuns: 1000 })
})
