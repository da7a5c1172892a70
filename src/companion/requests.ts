import type { AgentMessage } from '@earendil-works/pi-agent-core'
import { type AssistantMessage, type AssistantMessageEvent, isContextOverflow } from '@earendil-works/pi-ai'
import { type AgentSession, convertToLlm } from '@earendil-works/pi-coding-agent'
import { DeltaBuffer } from '../protocol/deltas.ts'
import type { ModelRequest, Rewrite } from '../protocol/host-api.ts'
import type { Entries } from './entries.ts'
import type { Host } from './host.ts'
import type { Models } from './models.ts'
import type { Body, PayloadHooks } from './payload.ts'
import { deltaOf, replyStream, schemaOf, tidy } from './replies.ts'
import { diffContext } from './rewrite.ts'
import { errorTextOf, fromWire, toWire } from './session.ts'
import { foldSystemMessages } from './system.ts'

interface Parts {
  entries: Entries
  models: Models
  payload: PayloadHooks
  /** What follows pi's own system prompt. */
  addendum(): string
  beforeRequest(): void
}

/** Holds each request of the conversation until the host has logged it, then gets the reply by its route. */
export function holdRequests(session: AgentSession, host: Host, parts: Parts): void {
  const { agent, extensionRunner: runner } = session
  const { streamFunction } = agent
  const emitContext = runner.emitContext.bind(runner)
  const hooked = (): boolean => runner.hasHandlers('context') || runner.hasHandlers('context_with_system')
  // pi copies the whole history for these hooks, even when nothing listens.
  runner.emitContext = async (messages) => (hooked() ? emitContext(messages) : messages)

  const sent = { prompt: '', tools: '' }
  function describe({ system: prompt, messages, redacted }: Body, tools: ModelRequest['tools']): ModelRequest {
    const rewritten = hooked() || redacted || session.settingsManager.getBlockImages()
    const toolsJson = JSON.stringify(tools)
    const request = {
      entries: parts.entries.take(),
      prompt: prompt === sent.prompt ? undefined : prompt,
      redacted,
      tools: toolsJson === sent.tools ? undefined : tools,
      selection: parts.models.changed(),
      rewrite: rewritten ? rewriteOf(session, messages) : undefined,
    }
    Object.assign(sent, { prompt, tools: toolsJson })
    return request
  }

  agent.streamFunction = (model, context, options) => {
    // Summaries use this function too, under ids of their own.
    if (options?.sessionId !== session.sessionId) return streamFunction(model, context, options)
    const { signal } = options
    return replyStream(model, signal, async (emit) => {
      parts.beforeRequest()
      const { messages, prompt, tools } = foldSystemMessages(context.messages, parts.addendum())
      const body = await parts.payload.apply(model, { system: prompt, messages })
      for (;;) {
        signal?.throwIfAborted()
        const served = await host.call('request', describe(body, tools.map(schemaOf)), signal)
        signal?.throwIfAborted()
        if (served) return served.stopReason === 'error' ? fromWire(served) : tidy(fromWire(served))
        const stream = await streamFunction(
          model,
          { ...context, messages },
          { maxTokens: parts.models.maxTokens, ...options },
        )
        await relay(stream, host, runner.hasHandlers('message_update') ? emit : undefined)
        const reply = tidy(await stream.result())
        if (reply.stopReason !== 'error' || !(await reportFailure(host, reply))) return reply
      }
    })
  }
}

/** Sends a provider's deltas to the host. pi's own loop gets them only if an extension watches them. */
async function relay(
  stream: AsyncIterable<AssistantMessageEvent>,
  host: Host,
  emit?: (event: AssistantMessageEvent) => void,
): Promise<void> {
  const buffer = new DeltaBuffer((deltas) => host.notify('deltas', deltas))
  for await (const event of stream) {
    const delta = deltaOf(event)
    if (delta) buffer.push(delta)
    if (event.type !== 'done' && event.type !== 'error') emit?.(event)
  }
  buffer.flush()
}

function reportFailure(host: Host, reply: AssistantMessage): Promise<boolean> {
  const message = errorTextOf(reply)
  return host.call('failed', { message, overflow: isContextOverflow(reply) })
}

function rewriteOf(session: AgentSession, messages: AgentMessage[]): Rewrite | undefined {
  const stored = session.sessionManager.buildSessionProjection().entries.flatMap(({ sourceEntry, messages }) =>
    convertToLlm(messages).flatMap((message) => {
      const wire = toWire(message)
      return wire ? { id: sourceEntry.id, message: wire } : []
    }),
  )
  return diffContext(
    stored,
    messages.flatMap((message) => toWire(message) ?? []),
  )
}
