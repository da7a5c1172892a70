/** What the host sends to the companion. */
import type { Completion, Entry, ToolOutput } from './host-api.ts'
import type { PiMessage, Reply, ToolSchema } from './messages.ts'

/** The `api` of the models that the host serves, and the prefix of their provider's name in pi. */
export const DSH_API = 'dsh'
export const DSH_PREFIX = 'dsh-'

/** Error texts that steer pi, which sorts errors by their wording. A provider's own text never reaches it. */
export const ERROR_TEXT = {
  overflow: 'context_length_exceeded',
  retry: 'server error',
  final: 'DSH has reported the failure',
} as const

/** Where the launcher of a parked pi leaves the pipe for the companion. */
export const PIPE_KEY = Symbol.for('dsh-inline-pi-agent.pipe')

/** Set by the launcher while it loads the companion ahead of any session. */
export const PARKED_KEY = Symbol.for('dsh-inline-pi-agent.parked')
export interface Parked {
  folder: string
  /** The launch has come already, so there is no time to spare. */
  awaited: boolean
}

/** The one line that turns a parked process into a running pi. */
export interface Launch {
  cwd: string
  args: string[]
}

export interface Delivery {
  /** Comes back in the `delivered` entry. */
  ref: string
  message: PiMessage
  /** The user typed it, so it passes pi's input hooks and template expansion. */
  typed: boolean
}

export interface PiRoute {
  provider: string
  model: string
  thinking?: string
  /** The agent's own output limit on a pi route. */
  maxTokens?: number
  /** Set on a DSH route, which pi does not know until it is told. */
  served?: { contextWindow: number; maxTokens: number; images: boolean }
}

export interface HostTool extends ToolSchema {
  sequential: boolean
}

export interface Loadout {
  /** DSH's tools. Left out when unchanged since the last step. */
  tools?: HostTool[]
  /** Those to declare to the model now. The others wait for a search. */
  load: string[]
  /** pi's built-ins that this session's preset does not allow. */
  disabled: string[]
  /** Whether the preset runs background jobs. */
  jobs: boolean
}

/** What the model hears from DSH, so that pi does not say it a second time. */
export interface Briefing {
  /** DSH's part of the system prompt. */
  prompt: string
  instructionFiles: string[]
  skills: string[]
  /** DSH's skills for pi to list, when the model has no `skill` tool. */
  extraSkills: { name: string; description: string; filePath: string }[]
}

export interface StepPlan {
  route: PiRoute
  loadout: Loadout
  briefing: Briefing
  /** Messages that the log has and pi lacks. */
  past: Delivery[]
  input: Delivery[]
}

export interface RunOutcome {
  /** The text of the error that ended the run. */
  error?: string
  aborted: boolean
}

export interface CompanionApi {
  /** Runs pi from an open step until it is idle. Without `start`, only what pi began by itself goes on. */
  run(params: { plan: StepPlan; start: boolean }): RunOutcome
  abort(params: null): void
  /** Makes pi's copy of a message equal to the log's. */
  amend(params: { id: string; content: Extract<Entry, { kind: 'edit' }>['content'] }): void
  /** Runs the body of a tool call that DSH's pipeline has let through. */
  invoke(params: { id: string; cwd: string }): ToolOutput
  /** A command's output, in base64. The answer paces the command. */
  output(params: { id: string; data: string }): null
  compact(params: { route: PiRoute; instructions: string }): null
  /** Runs an extension's command. */
  command(params: { route: PiRoute; line: string }): null
  /** A request on a pi route outside the conversation, such as a title. */
  complete(params: Completion): Reply
  /** pi's own stored decision on a project's `.pi` files, if it has one. */
  savedTrust(params: { cwd: string }): boolean | null
  ping(params: null): null
}
