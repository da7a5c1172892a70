import { fauxAssistantMessage, fauxProvider, fauxToolCall, InMemoryCredentialStore } from '@earendil-works/pi-ai'
import {
  createAgentSession,
  DefaultResourceLoader,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from '@earendil-works/pi-coding-agent'
import { replyStream } from './replies.ts'

/**
 * Takes a parked pi through one short turn, in memory and with no provider, so that its code is compiled
 * before a user waits for it. `folder` is the plugin's own.
 */
export async function rehearse(folder: string): Promise<void> {
  const settingsManager = SettingsManager.inMemory()
  const modelRuntime = await ModelRuntime.create({ credentials: new InMemoryCredentialStore(), modelsPath: null })
  const faux = fauxProvider()
  modelRuntime.registerNativeProvider(faux.provider)
  await modelRuntime.refresh({ allowNetwork: false })
  const places = { cwd: folder, agentDir: folder, settingsManager }
  const { session } = await createAgentSession({
    ...places,
    modelRuntime,
    model: faux.getModel(),
    sessionManager: SessionManager.inMemory(folder),
    // It is never loaded, so it looks for nothing.
    resourceLoader: new DefaultResourceLoader(places),
  })
  const calls = [fauxToolCall('read', { path: 'cordis.patch.yml' })]
  session.agent.streamFunction = (model) =>
    replyStream(model, undefined, async () => fauxAssistantMessage(calls.pop() ?? 'Done'))
  await session.prompt('Rehearse')
  session.dispose()
}
