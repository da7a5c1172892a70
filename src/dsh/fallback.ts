import { messageOf } from '../protocol/errors.ts'
import type { Context } from './context.ts'
import { logNotice } from './log/notice.ts'
import type { Session } from './types.ts'

/** The rows that the bundle switches off, besides the loop's. */
const COMPACTION = ['compaction-basic', 'command-compact', 'tool-result-pruner']

/** Puts DSH's own loop back, and says why on the console and in each chat that is used. */
export async function mountBuiltInLoop(ctx: Context, cause: unknown): Promise<void> {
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
  const wanted = ['agent-loop', ...(hasPresets ? [] : COMPACTION)]
  const { interpolate } = await ctx.loader.import('@deepseek-ai/cordis-plugin-loader')
  // The rows hold the user's settings, and the packages' names in this release.
  for (const { name, config } of rows.filter(({ id }) => wanted.includes(id))) {
    const plugin = await ctx.loader.import(name)
    await ctx.plugin(plugin.default ?? plugin, (interpolate as (ctx: Context, value: unknown) => unknown)(ctx, config))
  }
}
