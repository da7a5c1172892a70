import { messageOf } from '../protocol/errors.ts'
import { type AgentFactory, type Context, need } from './context.ts'
import { logNotice } from './log/notice.ts'
import type { Session } from './types.ts'

/** The rows that the bundle switches off, besides the loop's. */
const COMPACTION = ['compaction-basic', 'command-compact', 'tool-result-pruner']

/** Puts DSH's own loop back, and says why on the console and in each chat that is used. `vacate` frees its slot. */
export async function mountBuiltInLoop(ctx: Context, cause: unknown, vacate: () => unknown): Promise<AgentFactory> {
  const text = `pi is not in use; DSH's built-in loop answers instead. ${messageOf(cause)}`
  console.error(`pi-agent: ${text}`)
  const told = new WeakSet<Session>()
  ctx.on('agent/pre-step', ({ agent: { session } }: { agent: { session: Session } }, next: () => unknown) => {
    if (!told.has(session)) logNotice(session, text, true)
    told.add(session)
    return next()
  })

  const rows = ctx.fiber.entry?.parent.data ?? []
  // Presets bring their own compaction, and a profile that has them may have any name.
  const hasPresets = rows.some(({ id, disabled }) => id === 'agent-preset-registry' && disabled !== true)
  const loader = await ctx.loader.import('@deepseek-ai/cordis-plugin-loader')
  const interpolate = loader.interpolate as (ctx: Context, config: unknown) => unknown
  for (const id of [...(hasPresets ? [] : COMPACTION), 'agent-loop']) {
    // The row holds the user's settings, and the package's name in this release.
    const row = rows.find((each) => each.id === id)
    if (!row) continue
    const plugin = await ctx.loader.import(row.name)
    if (id === 'agent-loop') await vacate()
    await ctx.plugin(plugin.default ?? plugin, interpolate(ctx, row.config))
  }
  return need(ctx, 'agentLoop')
}
