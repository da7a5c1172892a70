/** Commands that arrive as prompts. Only the web chat has a `/` menu: headless, ACP and the SDK send what was typed. */
import type { Agent } from '../dsh/context.ts'
import type { Message, Session } from '../dsh/types.ts'
import { textOf } from '../protocol/content.ts'

const OWN_COMMAND = /^\/(?:compact(?:\s.*)?|pi(?:\s+(?:reload|export))?)$/s

/** A subagent's task is logged as the user's too, but a model wrote it, and must not run commands that way. */
export function isTyped({ source }: Message, { header }: Session): boolean {
  return source.kind === 'user' && (header.origin !== 'subagent' || source.rpcId !== undefined)
}

/** Hands `run` a prompt that is `/compact` or `/pi`, and ends its turn without a step. pi knows neither. */
export function takeOwnCommands(
  agent: Agent & { inject(message: Message): void },
  run: (line: string, signal: AbortSignal) => Promise<void>,
): void {
  type Step = { agent: Agent; messages: Message[]; step: number; signal: AbortSignal }
  const take = async ({ agent: owner, messages, step, signal }: Step, next: () => Promise<unknown>) => {
    const prompt = messages.at(-1)
    const line = prompt && isTyped(prompt, agent.session) ? textOf(prompt.content).trim() : ''
    if (owner !== agent || step > 1 || !OWN_COMMAND.test(line)) return next()
    for (const message of messages.slice(0, -1)) agent.inject(message)
    await run(line, signal)
    return { kind: 'enter', messages: [] }
  }
  agent.ctx.on('agent/pre-step', take, { prepend: true })
}
