/** What the companion sends to the host. The host checks each message against these schemas. */
import { z } from 'zod'
import type { StepPlan } from './companion-api.ts'
import * as pi from './messages.ts'

const id = z.string()

/** A change to pi's session, in the order that pi made it. */
const entry = z.discriminatedUnion('kind', [
  /** A message from the host. `content` is set if pi's hooks changed it, and null if one consumed it. */
  z.object({ kind: z.literal('delivered'), id, ref: z.string(), content: pi.content.nullish() }),
  z.object({ kind: z.literal('message'), id, message: pi.message }),
  /** A lasting edit of an earlier message. Null removes it from the context. */
  z.object({ kind: z.literal('edit'), target: id, content: z.union([pi.content, pi.replyContent]).nullable() }),
  z.object({
    kind: z.literal('compaction'),
    id,
    summary: z.string(),
    /** The summary as the model sees it. */
    text: z.string(),
    kept: z.array(id),
    tokensBefore: z.number(),
    details: z.unknown().optional(),
  }),
  /** An extension's own record, which the model never sees. */
  z.object({ kind: z.literal('state'), customType: z.string(), data: z.unknown().optional() }),
])

const delta = z.object({
  kind: z.enum(['text', 'reasoning', 'tool-call']),
  index: z.int().nonnegative(),
  text: z.string(),
  id: z.string().optional(),
  name: z.string().optional(),
})

/** What pi's hooks changed for one request, against the messages in the log. */
const rewrite = z.object({
  drop: z.array(id),
  replace: z.array(z.object({ id, message: pi.message })),
  insert: z.array(z.object({ after: id.nullable(), message: pi.message })),
})

const selection = z.object({ provider: z.string(), model: z.string(), thinking: z.string() })
const toolOutput = z.object({ content: pi.content, isError: z.boolean() })

export const hostParams = {
  ready: z.object({
    entries: z.number(),
    extensions: z.array(z.string()),
    /** One of them has a hook that may redact what the user types. */
    hooksInput: z.boolean(),
  }),
  wake: z.object({ runs: z.number() }),
  entries: z.array(entry),
  step: z.null(),
  request: z.object({
    entries: z.array(entry),
    /** Left out when unchanged since the last request. */
    prompt: z.string().optional(),
    tools: z.array(pi.toolSchema).optional(),
    /** A hook may have redacted the prompt, so no earlier one may be sent with it. */
    redacted: z.literal(true).optional(),
    /** Set when an extension chose another model than the step's. */
    selection: selection.optional(),
    rewrite: rewrite.optional(),
  }),
  deltas: z.array(delta),
  failed: z.object({ message: z.string(), overflow: z.boolean() }),
  retrying: z.object({ maxRetries: z.number(), delayMs: z.number() }),
  complete: z.object({
    provider: z.string(),
    model: z.string(),
    system: z.string(),
    messages: z.array(pi.message),
    tools: z.array(pi.toolSchema),
    maxTokens: z.number().optional(),
  }),
  compacting: z.null(),
  compactionFailed: z.string(),
  tool: z.object({
    id,
    /** The call that made this one, for a call nested in codemode. */
    parent: id.optional(),
    name: z.string(),
    arguments: pi.toolArguments,
    owner: z.object({ kind: z.enum(['host', 'pi', 'extension', 'mcp']), name: z.string(), path: z.string() }),
    /** An extension has a hook that may redact the result. */
    hooked: z.boolean(),
  }),
  exec: z.object({
    id,
    command: z.string(),
    shell: z.string().optional(),
    timeout: z.number().optional(),
    env: z.record(z.string(), z.string()),
  }),
  write: z.object({
    id,
    path: z.string(),
    text: z.string(),
    /** For an edit: the SHA-256 of the bytes that it was worked out from. */
    base: z.string().optional(),
  }),
  dialog: z.object({
    kind: z.enum(['select', 'confirm', 'input', 'editor']),
    title: z.string(),
    detail: z.string().optional(),
    options: z.array(z.string()).optional(),
  }),
  notice: z.object({ text: z.string(), error: z.boolean() }),
  selected: selection,
  reload: z.null(),
}

type Params<K extends keyof typeof hostParams> = z.infer<(typeof hostParams)[K]>
export type Entry = z.infer<typeof entry>
export type Delta = z.infer<typeof delta>
export type Rewrite = z.infer<typeof rewrite>
export type PiSelection = z.infer<typeof selection>
export type ToolOutput = z.infer<typeof toolOutput>
export type Ready = Params<'ready'>
export type ModelRequest = Params<'request'>
export type Completion = Params<'complete'>
export type ToolRequest = Params<'tool'>
export type ExecRequest = Params<'exec'>
export type WriteRequest = Params<'write'>
export type Dialog = Params<'dialog'>

/** Sent only while the host's `run` or `compact` call is open. */
export interface RunApi {
  /** Closes the open step and opens the next. */
  step(params: null): StepPlan
  /** The hold before each request. On a DSH route the answer is the model's reply; on a pi route, null. */
  request(params: ModelRequest): pi.Reply | null
  deltas(params: Delta[]): void
  /** A request on a pi route failed. True asks pi to send it again at once. */
  failed(params: Params<'failed'>): boolean
  retrying(params: Params<'retrying'>): void
  tool(params: ToolRequest): ToolOutput & { concludes: boolean }
  /** Gives the exit code. */
  exec(params: ExecRequest): number
  write(params: WriteRequest): null
}

/** Sent at any time. */
export interface SessionApi {
  /** The handshake: every hold and gate is in place. */
  ready(params: Ready): void
  /** pi has work of its own, and waits for a `run`. `runs` counts those it has had. */
  wake(params: Params<'wake'>): void
  entries(params: Entry[]): void
  /** A request on a DSH route outside the conversation, such as a summary. */
  complete(params: Completion): pi.Reply
  compacting(params: null): void
  compactionFailed(params: string): void
  /** Gives the answer, or null if the dialog was cancelled. */
  dialog(params: Dialog): string | null
  notice(params: Params<'notice'>): void
  /** An extension changed the model or the thinking level. */
  selected(params: PiSelection): void
  reload(params: null): void
}

export interface HostApi extends RunApi, SessionApi {}
