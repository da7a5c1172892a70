import type { AgentSession, ExtensionAPI } from '@earendil-works/pi-coding-agent'

/** Keeps what an extension hides from the model out of summaries too, which pi itself builds from the stored text. */
export function redactSummaries(pi: ExtensionAPI, session: AgentSession): void {
  // This runs before the user's handlers, so a summariser of theirs gets the same messages.
  pi.on('session_before_compact', async ({ preparation }) => {
    for (const part of ['messagesToSummarize', 'turnPrefixMessages'] as const) {
      if (preparation[part].length > 0) preparation[part] = await session.extensionRunner.emitContext(preparation[part])
    }
  })
  // pi itself does not run the hooks on a summary's body.
  const { agent } = session
  const { streamFunction } = agent
  agent.streamFunction = (model, context, options) =>
    streamFunction(model, context, { onPayload: agent.onPayload, ...options })
}
