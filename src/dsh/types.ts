/** DSH's data, as far as the plugin uses it. DSH does not publish its current types. */
import type { ToolSchema } from '../protocol/messages.ts'

export interface ImageRef {
  attachmentId: string
  mediaType: string
}
export interface ToolCallBlock {
  type: 'tool-call'
  id: string
  name: string
  arguments: string
}
export type Block =
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  | { type: 'image'; attachment: ImageRef; offloaded?: boolean }
  | { type: 'file'; attachment: unknown }
  | { type: 'tool-addition' | 'tool-removal'; toolName: string }
  | ToolCallBlock

export interface ReplayState {
  response: Record<string, unknown>
  blocks?: Record<string, unknown>[]
}
export interface Source {
  kind: string
  provider?: string
  model?: string
  replayState?: ReplayState
  [key: string]: unknown
}
export interface Message {
  id: string
  role: 'system' | 'developer' | 'user' | 'assistant' | 'tool'
  content: readonly Block[]
  source: Source
  toolCallId?: string
  isError?: boolean
}

export interface Usage {
  /** Cached tokens are not part of this. */
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
}
export interface Failure {
  message: string
  code: string
}
export type Finish = { kind: 'stop' | 'tool-calls' | 'max-tokens' } | { kind: 'error' | 'aborted'; failure: Failure }
export type Chunk =
  | { type: 'block-start'; index: number; blockType: string }
  | { type: 'text-delta' | 'reasoning-delta'; index: number; text: string }
  | { type: 'tool-call-delta'; index: number; id: string; name?: string; argumentsDelta: string }
  | { type: 'block-end'; index: number; block: Block }
  | { type: 'usage'; usage: Usage }
  | { type: 'finish'; reason: Finish; replayState?: ReplayState }

export interface Selection {
  provider: string
  model: string
  reasoningEffort?: string
}
export interface CallConfig extends Selection {
  maxTokens?: number
}
export interface Header {
  config: CallConfig
  adapterDefaults?: { reasoningEffort?: boolean; maxTokens?: boolean }
  tools?: ToolSchema[]
}
export interface LlmRequest extends CallConfig {
  messages: readonly Message[]
  system?: string
  tools?: ToolSchema[]
  toolHistory?: unknown
  sessionId?: string
  purpose?: string
  signal?: AbortSignal
}
export interface RetryPolicy {
  mode: 'normal' | 'always'
  retryableCodes?: string[]
}
export interface PreparedCall {
  config: CallConfig
  adapterDefaults: Header['adapterDefaults']
  retryPolicy?: RetryPolicy
  context?: { contextWindow: number }
  inputModalities?: readonly string[]
  systemPromptUpdate?: 'in-history'
  stream(request: LlmRequest): AsyncIterable<Chunk>
}

export type SurfaceOp = 'append' | { op: 'replace'; startSeq: number; endSeq: number }
export interface SessionEvent {
  type: string
  seq: number
  time: number
  data: Record<string, unknown>
  surfaceOp?: SurfaceOp
}
export interface SessionHeader {
  id: string
  cwd?: string
  parentSession?: string
  origin?: string
}
export interface Session {
  readonly id: string
  readonly seq: number
  readonly header: SessionHeader
  readonly inheritedEventCount: number
  readonly surface: { readonly nodes: readonly number[]; readonly contentGeneration: number }
  append(type: string, data: object, intent?: { surfaceOp: SurfaceOp; sourceEventSeqs?: number[] }): SessionEvent
  eventAt(seq: number): SessionEvent | undefined
  snapshotEvents(from?: number): readonly SessionEvent[]
  deriveEventMessage(event: SessionEvent): Message | null
  requestHeader(): Header | undefined
  requestContext(): object | undefined
  toolHistory(): unknown
}

export type CancelCause = { kind: 'user' | 'parent' | 'disposed' } | { kind: 'hook'; reason: string }
export type TurnEnd =
  | { kind: 'completed' | 'blocked' | 'max-tokens' }
  | { kind: 'aborted'; reason: CancelCause }
  | { kind: 'error'; error: Failure }

export type InboxTarget = 'next-turn' | 'next-step'
export type InboxState = Record<InboxTarget, readonly Message[]>

export interface Section {
  name: string
  text: string
}
export interface Assembly {
  sections: Section[]
  tools: ToolSchema[]
}

export interface ToolResult {
  isError: boolean
  content: Block[]
  value?: unknown
  meta?: unknown
  error?: { message: string; info?: { name: string; code: string } }
  additionalContexts?: Message[]
  concludesTurn?: boolean
}
export interface ToolExecution {
  agent?: object
  callId: string
  rootCallId: string
  name: string
  signal: AbortSignal
  token: unknown
}

export interface SandboxPolicy {
  mode: 'read-only' | 'workspace-write' | 'danger-full-access'
}

export interface Question {
  question: string
  header?: string
  detail?: string
  options?: { label: string; description?: string }[]
}

export type CommandResult = { kind: 'success' | 'error'; text?: string; sourceEventSeq?: number }
export interface Command {
  name: string
  description: string
  input?: { hint: string }
  handler(call: { commandId: string; agent: object; rawInput: string; signal: AbortSignal }): Promise<CommandResult>
}
