import { existsSync } from 'node:fs'
import type { Agent } from './context.ts'

/** The session's folder, which may change between steps. Fails if it is gone. */
export async function directoryOf(agent: Agent, signal: AbortSignal): Promise<string> {
  const directories = agent.ctx.get('workingDirectory')
  const current = directories?.get(agent.session) ?? agent.session.header.cwd ?? process.cwd()
  // DSH's own check is slow, and queues behind the one that it makes for each step.
  if (existsSync(`${current}/.`)) return current
  const cwd = (await directories?.ensure(agent, signal)) ?? current
  if (!existsSync(cwd))
    throw new Error(`The session's folder ${cwd} is gone. Restore it, or start a session elsewhere.`)
  return cwd
}
