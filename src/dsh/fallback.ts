import { messageOf } from '../protocol/errors.ts'
import type { Context } from './context.ts'
import { logNotice } from './log/notice.ts'
import type { Session } from './types.ts'

/** What the bundle switches off, besides the loop. The web's presets bring their own. */
const COMPACTION = ['dsh-compaction-basic', 'dsh-command-compact', 'dsh-compaction-tool-result-pruner']

/** Puts DSH's own loop back, and says why on the console and in each chat that is used. */
export async function mountBuiltInLoop(ctx: Context, cause: unknown): Promise<void> {
  const text = `pi is not in use; DSH's built-in loop answers instead. ${messageOf(cause)}`
  console.error(`pi-agent: ${text}`)
  const mount = async (name: string, config: object): Promise<void> => {
    const plugin = await ctx.loader.import(`@deepseek-ai/${name}`)
    await ctx.plugin(plugin.default ?? plugin, config)
  }
  await mount('dsh-agent-loop', { agents: [] })
  if (ctx.get('profileContext')?.name !== 'web') for (const name of COMPACTION) await mount(name, {})

  const told = new WeakSet<Session>()
  ctx.on('agent/pre-step', ({ agent: { session } }: { agent: { session: Session } }, next: () => unknown) => {
    if (!told.has(session)) logNotice(session, text, true)
    told.add(session)
    return next()
  })
}
