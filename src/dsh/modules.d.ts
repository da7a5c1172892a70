/** The exports of DSH's packages that the plugin uses. A test checks each against the real host. */

declare module '@deepseek-ai/dsh-agent' {
  type Context = import('./context.ts').Context
  type Agent = import('./context.ts').Agent
  export function agentEvents(ctx: Context, agent: Agent, carrier?: object): import('./context.ts').AgentEvents
  export function assembleContextFor(agent: Agent, signal: AbortSignal): object
}

declare module '@deepseek-ai/dsh-atomic-write' {
  export function withFileLock<T>(path: string, work: () => Promise<T>): Promise<T>
  export function writeFileAtomic(path: string, text: string, options: { mode: number; dirMode: number }): Promise<void>
}

declare module '@deepseek-ai/dsh-compaction' {
  export abstract class CompactionEngine {}
  export function compactCheckpointSource(compactionId: string, commandId?: string): import('./types.ts').Source
}

declare module '@deepseek-ai/dsh-home-paths' {
  export function resolveDshHome(): string
  export function expandHomePath(path: string): string
}

declare module '@deepseek-ai/dsh-llm' {
  type Block = import('./types.ts').Block
  type Chunk = import('./types.ts').Chunk
  type Message = import('./types.ts').Message
  export class AssistantStreamAccumulator {
    push(value: { time: number; chunk: Chunk }): { time: number; chunk: Chunk }
    snapshot(): readonly object[]
  }
  export class BlockAssembler {
    push(chunk: Chunk): void
    blocks(): Block[]
    interruptedBlocks(): Block[]
    readonly usage: import('./types.ts').Usage | undefined
    readonly finish: import('./types.ts').Finish
    readonly replayState: import('./types.ts').ReplayState | undefined
  }
  export class LlmAdapter {}
  export class LlmError extends Error {
    constructor(message: string, code: string, facts?: object)
    readonly failure: import('./types.ts').Failure
  }
  export function createMessage(message: Omit<Message, 'id'>): Message
  export function errorChain(error: unknown): string
  export function markAgentLoopRequest<T>(request: T): T
}

declare module '@deepseek-ai/dsh-sandbox' {
  export class SandboxUnavailableError extends Error {
    constructor(mode: string, detail?: string)
  }
  export function classifyRunnerFailure(code: number, output: string, rules: unknown): { detail: string } | undefined
  export function matchesSignature(code: number, output: string, signatures: string[]): boolean
  export function sandboxDenialMarker(mode: string): string
  export function escalationHintMarker(subject: string): string
  export function validateEscalationArgs(mode: unknown, justification: unknown): void
}

declare module '@deepseek-ai/dsh-scope' {
  type Context = import('./context.ts').Context
  export function createScope(
    ctx: Context,
    key: object,
  ): { ctx: Context; dispose(): Promise<void>; rawDispose(): unknown }
  export function scopeTarget(base: object, key: object): object
}

declare module '@deepseek-ai/dsh-session' {
  type Header = import('./types.ts').Header
  type SessionEvent = import('./types.ts').SessionEvent
  export const SESSION_FORMAT_VERSION: number
  export class SessionPreparation implements Disposable {
    static create(session: import('./types.ts').Session): SessionPreparation
    readonly session: import('./types.ts').Session;
    [Symbol.dispose](): void
  }
  export function canonicalHeader(header: Header): Header
  export function headerEquals(left: Header, right: Header): boolean
  export function interruptedTurnClosers(events: readonly SessionEvent[]): SessionEvent[]
}

declare module '@deepseek-ai/dsh-system-prompt' {
  type Assembly = import('./types.ts').Assembly
  type Section = import('./types.ts').Section
  export function renderPrompt(assembly: Assembly): string
  export function renderContextSections(assembly: Assembly): Section[]
  export function joinContextSections(sections: Section[]): string
}

declare module '@deepseek-ai/dsh-util-code-language' {
  export function readLangHintForPath(path: string): string | undefined
}
