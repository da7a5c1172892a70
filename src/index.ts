/** The plugin's entry. It imports nothing that can fail, so that DSH always ends up with a loop. */
import type { AgentFactory, Context } from './dsh/context.ts'
import { mountBuiltInLoop } from './dsh/fallback.ts'

export const name = 'pi-agent'
export const inject = ['loader', 'agents', 'sessions', 'llm', 'tools', 'systemPrompt', 'sessionProjections']

export async function apply(ctx: Context, config: unknown): Promise<void> {
  // An ACP client may ask for a session while the rest is still loading, so the slot is taken at once.
  const vacate = ctx.agents.setFactory({
    createAgent: async (owner, options) => (await loop).createAgent(owner, options),
    resume: async (owner, options) => (await loop).resume(owner, options),
  } satisfies AgentFactory)
  const loop: Promise<AgentFactory> = startPi(ctx, config).catch((error) => mountBuiltInLoop(ctx, error, vacate))
  await loop
}

async function startPi(ctx: Context, config: unknown): Promise<AgentFactory> {
  // A start that fails half way is undone with this child. The built-in loop registers some of the same names.
  const child = await ctx.plugin({ name, apply() {} })
  try {
    const { start } = await import('./plugin.ts')
    return await start(child.ctx, config)
  } catch (error) {
    await child.dispose()
    throw error
  }
}
