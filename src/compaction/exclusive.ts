import { CompactionEngine } from '@deepseek-ai/dsh-compaction'
import { scopeTarget } from '@deepseek-ai/dsh-scope'
import type { Agent, Context } from '../dsh/context.ts'

/**
 * The carrier for an agent's events, which hides them from DSH's compaction.
 * Each web preset mounts an engine of its own, which no patch can switch off.
 */
export function carrierWithoutCompaction(agent: Agent): object {
  const filter = (listener: Context): boolean =>
    !(listener.fiber.runtime?.callback?.prototype instanceof CompactionEngine)
  return scopeTarget({ [Symbol.for('cordis.filter')]: filter }, agent)
}
