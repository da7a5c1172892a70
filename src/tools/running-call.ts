import type { Agent } from '../dsh/context.ts'
import type { ToolExecution } from '../dsh/types.ts'
import type { Arguments } from '../protocol/messages.ts'
import type { Approvals } from './approvals.ts'

/** A call of one of pi's tools that DSH's pipeline has let through. */
export interface RunningCall {
  agent: Agent
  approvals: Approvals
  execution: ToolExecution
  /** In pi's shape, as they were approved. */
  arguments: Arguments
  /** The arguments that the chat shows, which an extension may have changed since. A nested call has none. */
  shown?: Arguments
  cwd: string
}
