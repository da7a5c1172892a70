import type { AgentSession, ExtensionAPI } from '@earendil-works/pi-coding-agent'
import { DSH_API } from '../protocol/companion-api.ts'
import type { Host } from './host.ts'
import { isBuiltin } from './session.ts'

/** Keeps what an extension hides from the model out of summaries too, which pi itself builds from the stored text. */
export function redactSummaries(pi: ExtensionAPI, session: AgentSession): void {
  // This runs before the user's handlers, so a summariser of theirs gets the same messages.
  pi.on('session_before_compact', async ({ preparation }) => {
    for (const part of ['messagesToSummarize', 'turnPrefixMessages'] as const) {
      if (preparation[part].length > 0) preparation[part] = await session.extensionRunner.emitContext(preparation[part])
    }
  })
  const { agent } = session
  const { streamFunction } = agent
  agent.streamFunction = (model, context, options) =>
    streamFunction(model, context, { onPayload: agent.onPayload, ...options })
}

/** Gives the check for before each request. It says once that a hook on the request's body is being passed by. */
export function warnOfPayloadHooks(session: AgentSession, host: Host): () => void {
  let warned = false
  return () => {
    if (warned || session.model?.api !== DSH_API) return
    const paths = session.resourceLoader
      .getExtensions()
      .extensions.filter((each) => !isBuiltin(each) && each.handlers.get('before_provider_request')?.length)
      .map(({ path }) => path)
    warned = paths.length > 0
    if (!warned) return
    const text = `An extension's before_provider_request hook does not run, because DSH sends this model's requests.
Pick a model of a pi- provider to have it run. The hook is in ${paths.join(', ')}`
    host.notify('notice', { text, error: true })
  }
}
