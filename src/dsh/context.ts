/** DSH's services, as far as the plugin uses them. */
import type { Readable, Writable } from 'node:stream'
import type { ToolSchema } from '../protocol/messages.ts'
import type * as dsh from './types.ts'

type Dispose = () => unknown

/** What the features need of an agent. */
export interface Agent {
  readonly id: string
  readonly ctx: Context
  readonly session: dsh.Session
  readonly options: Partial<dsh.CallConfig>
  readonly model: { current(): dsh.Selection | undefined; select(selection: dsh.Selection): unknown }
}

export interface AgentEvents {
  emit(name: string, payload: object): void
  serial(name: string, payload: object): Promise<unknown>
  waterfall<T>(name: string, payload: object, fallback: () => Promise<T>): Promise<T>
}

export interface Projection<State> {
  key: string
  stateVersion: number
  stateSchema: unknown
  init(): State
  apply(state: State, event: dsh.SessionEvent): State
  wire?: { viewSchema: unknown; view(state: State): unknown }
}

export interface StorageHandle {
  header: dsh.SessionHeader
  inheritedEventCount: number
  read(from: number, to: undefined, options: object): Promise<{ events: dsh.SessionEvent[]; eventState: unknown }>
  append(events: readonly dsh.SessionEvent[]): Promise<void>
  close(): Promise<void>
}

export interface ToolDefinition extends ToolSchema {
  output: { schema: object; render(args: unknown, value: never): dsh.Block[] }
  execute(args: unknown, execution: dsh.ToolExecution): Promise<unknown>
  isConcurrencySafe?(args: unknown): boolean
}

export interface Subprocess {
  stdin?: Writable
  stdout: Readable
  stderr: Readable
  done: Promise<{ exitCode: number | null; signal: NodeJS.Signals | null }>
}

export interface Confinement {
  argv: string[]
  denialSignatures: string[]
  runnerFailureRules: unknown
}

export interface JobSpec {
  kind: string
  label: string
  owner: string
  toolCall: { callId: string; rootCallId: string }
  run(job: { append(text: string): void }): { done: Promise<{ status: string; detail?: string }>; cancel(): void }
}

/** A plugin's line in the profile, after all patches. */
export interface Row {
  id: string
  name: string
  disabled?: unknown
  config?: unknown
}

export interface AgentFactory {
  createAgent(owner: Context, options: never): Promise<unknown>
  resume(owner: Context, options: never): Promise<unknown>
}

/** Services that a profile may lack. */
export interface Services {
  agentLoop: AgentFactory
  agentDefaultModel: { currentSelection(): dsh.Selection; saveSelection(selection: dsh.Selection): Promise<void> }
  approval: {
    request(request: {
      agent: Agent
      toolName: string
      callId?: string
      reason: string
      signal?: AbortSignal
    }): Promise<'allowed-once' | 'rejected' | 'cancelled' | 'unavailable'>
  }
  attachments: {
    readImage(ref: dsh.ImageRef): Promise<{ data: Uint8Array }>
    saveImage(image: { data: Uint8Array; mediaType: string }): Promise<dsh.ImageRef>
  }
  commands: {
    register(command: dsh.Command): Dispose
    find(agent: Agent, name: string): dsh.Command | undefined
    execute(
      agent: Agent,
      line: string,
      files: [],
      signal: AbortSignal,
    ): Promise<{ result: dsh.CommandResult } | undefined>
  }
  fs: {
    resolve(path: string): Promise<object>
    processPath(target: object): string
    writeText(
      target: object,
      text: string,
      intent: undefined,
      signal: AbortSignal,
      policy?: dsh.SandboxPolicy,
    ): Promise<{ version: unknown; before: string | null; after: string }>
  }
  jobs: {
    start(spec: JobSpec): string
    wait(id: string, timeoutMs: number, owner: string): Promise<unknown>
    remove(id: string, owner: string): void
  }
  profileContext: { name: string }
  sandbox: { confine(argv: string[], policy: dsh.SandboxPolicy, signal: AbortSignal): Promise<Confinement> }
  sandboxPolicy: { resolve(scope: { session: dsh.Session }): dsh.SandboxPolicy }
  /** Serves the web chat, whatever its profile is called. */
  sessionController: unknown
  sessionData: unknown
  sessionPersistence: {
    create(header: dsh.SessionHeader, options: object): Promise<StorageHandle>
    open(id: string, mode: 'write', options: object): Promise<StorageHandle>
    stat(id: string): Promise<object | undefined>
  }
  shell: { argv?(spec: { command: string }): string[] }
  shellEnv: { collect(execution: dsh.ToolExecution): Record<string, string> }
  skills: {
    list(lookup: {
      cwd: string
      scope: Agent
      signal: AbortSignal
    }): Promise<{ name: string; description: string; path?: string; invocation: { modelInvocable: boolean } }[]>
  }
  subprocess: {
    spawn(spec: {
      argv: string[]
      cwd: string
      env: Record<string, string>
      stdio: Record<'stdin' | 'stdout' | 'stderr', 'pipe' | 'ignore'>
      graceMs: number
      signal: AbortSignal
    }): Subprocess
  }
  tokenMeter: { measure(session: dsh.Session): { nodes: { seq: number; heuristicTokens: number }[] } }
  userQuestions: {
    ask(request: {
      agent: Agent
      signal: AbortSignal
      questions: (dsh.Question & { id: string })[]
    }): Promise<{ answers: { selected: string[]; custom?: string }[] }>
  }
  workingDirectory: { get(session: dsh.Session): string; ensure(agent: Agent, signal: AbortSignal): Promise<string> }
}

export interface Context {
  get<K extends keyof Services>(name: K): Services[K] | undefined
  root: Context
  effect(setup: () => Dispose | Iterable<Dispose>): Dispose
  on(event: string, listener: (...args: never[]) => unknown, options?: { prepend: boolean }): Dispose
  emit(event: string, ...args: unknown[]): void
  waterfall(event: string, ...args: unknown[]): Promise<unknown>
  plugin(plugin: unknown, config?: unknown): PromiseLike<{ ctx: Context; dispose(): Promise<void> }>
  fiber: { runtime?: { callback?: { prototype?: unknown } } | null; entry?: { parent: { data: Row[] } } }
  loader: { import(name: string): Promise<Record<string, unknown>>; await(): Promise<unknown> }
  agents: {
    setFactory(factory: object): Dispose
    enter(agent: Agent, parent?: Agent): Dispose
    announce(agent: Agent, source: 'startup' | 'resume', signal: AbortSignal): Promise<void>
    withInitiator<T>(agent: Agent, run: () => T): T
    turnBoundaryOf?(session: dsh.Session): { lastTurn: number }
  }
  sessions: {
    prepare(id: string, options: object): dsh.Session
    enter(session: dsh.Session): Dispose
    announce(session: dsh.Session): void
    flush(session: dsh.Session): Promise<unknown>
  }
  sessionProjections: {
    register(definition: unknown): unknown
    stateOf<State>(session: dsh.Session, key: string): State | undefined
  }
  systemPrompt: {
    assemble(context: object): Promise<dsh.Assembly>
    variable(name: string, value: (context: { agent?: Agent; modelSelection?: dsh.Selection }) => unknown): Dispose
  }
  llm: {
    prepareCall(config: dsh.CallConfig, signal: AbortSignal): Promise<dsh.PreparedCall>
    stream(request: dsh.LlmRequest): AsyncIterable<dsh.Chunk>
    registerAdapter(providers: string[], adapter: object): { replace(providers: string[]): void }
    fileRequestText(ref: unknown): string
  }
  tools: {
    get(name: string, agent: Agent): ToolDefinition | undefined
    register(definition: ToolDefinition): Dispose
    execute(request: object): Promise<unknown>
    resolve?(request: object): Promise<{ dispose(): unknown }>
    presentAs?(mode: 'native'): Dispose
    setRoot?: unknown
  }
}

export function need<K extends keyof Services>(ctx: Context, name: K): Services[K] {
  const service = ctx.get(name)
  if (!service) throw new Error(`This DSH profile has no "${name}" service. Enable the plugin that provides it.`)
  return service
}
