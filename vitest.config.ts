import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/warm-up.ts',
    // Longer than the harness's own deadlines, whose failures say more.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // A worker mostly waits for its host, so none of the cores needs to be held back.
    maxWorkers: Math.min(availableParallelism(), 8),
  },
})
