/** The plugin's entry. It imports nothing that can fail, so that DSH always ends up with a loop. */
import type { Context } from './dsh/context.ts'
import { mountBuiltInLoop } from './dsh/fallback.ts'

export const name = 'pi-agent'
export const inject = ['loader', 'agents', 'sessions', 'llm', 'tools', 'systemPrompt', 'sessionProjections']

export async function apply(ctx: Context, config: unknown): Promise<void> {
  // A start that fails half way is undone with this child. The built-in loop registers some of the same names.
  const child = await ctx.plugin({ name, apply() {} })
  try {
    const { start } = await import('./plugin.ts')
    await start(child.ctx, config)
  } catch (error) {
    await child.dispose()
    await mountBuiltInLoop(ctx, error)
  }
}
