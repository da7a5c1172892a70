import type { Agent } from '../dsh/context.ts'
import type { SandboxPolicy, ToolExecution } from '../dsh/types.ts'
import { serial } from '../protocol/serial.ts'

/** The session's permission preset, as it is now. A profile with no sandbox confines nothing, as in DSH. */
export function policyOf(agent: Agent): SandboxPolicy {
  return agent.ctx.get('sandboxPolicy')?.resolve({ session: agent.session }) ?? { mode: 'danger-full-access' }
}

/** The start of a long text, for a question. The user is told that there is more. */
export function excerpt(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit).toWellFormed()} … (${text.length} characters in all)` : text
}

/** Puts an agent's questions to the user in the order that they arise. DSH would show the newest first. */
export class Approvals {
  readonly inOrder = serial()
  readonly #agent: Agent

  constructor(agent: Agent) {
    this.#agent = agent
  }

  /** Asks for one call. Throws, in words for the model, unless the user allows it. */
  require(execution: ToolExecution, what: string, reason: string): Promise<void> {
    return this.inOrder(() => this.requireNow(execution, what, reason))
  }

  /** The same, for a caller that is already inside `inOrder`. */
  async requireNow({ name, rootCallId, signal }: ToolExecution, what: string, reason: string): Promise<void> {
    const agent = this.#agent
    signal.throwIfAborted()
    // DSH answers "rejected" for a subagent, which would blame the user.
    const approval = agent.session.header.origin === 'subagent' ? undefined : agent.ctx.get('approval')
    const outcome = await approval?.request({ agent, toolName: name, callId: rootCallId, reason, signal })
    if (outcome === 'allowed-once') return
    if (outcome === 'cancelled') throw new Error(`The request to ${what} was cancelled.`)
    if (outcome === 'rejected') throw new Error(`The user rejected the request to ${what}. Do not work around that.`)
    throw new Error(`To ${what} needs the user's approval, and nobody can be asked in this session. Nothing was done.`)
  }
}
