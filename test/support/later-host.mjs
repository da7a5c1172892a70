// A row that gives the real DSH 0.2.1 the API of 0.2.2 and 0.2.3, and refuses what those releases refuse.
// It tests our reading of their source. Only the plugin's agents are affected, so the built-in loop still runs.
import { registerHooks } from 'node:module'

export const inject = ['loader', 'agents', 'sessions', 'tools', 'systemPrompt', 'sessionProjections']

const installed = Promise.withResolvers()
/** The plugin's import of dsh-agent waits for this, so its probes never see half of the API. */
export const ready = installed.promise

const part = (name) => new URL(`later-host/${name}.mjs`, import.meta.url).href
const NEW_MODULES = {
  '@deepseek-ai/dsh-tools/pipeline': part('tools'),
  '@deepseek-ai/dsh-tool-executor-native': part('native-executor'),
}

const AGENT_PACKAGE = `
  export * from '@deepseek-ai/dsh-agent'
  export { AgentModel, modelSelectionProjectionDefinition } from ${JSON.stringify(part('model'))}
  import { ready } from ${JSON.stringify(import.meta.url)}
  await ready`

// Before anything is awaited, because the rows of a profile load side by side.
registerHooks({
  resolve: (specifier, context, nextResolve) =>
    NEW_MODULES[specifier] ? { url: NEW_MODULES[specifier], shortCircuit: true } : nextResolve(specifier, context),
  // DSH hides from a resolve hook who imports its packages. It serves them only to files of a plugin, hence this name.
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context)
    if (url.endsWith('/bundle/plugin.js?agent')) return { ...loaded, source: AGENT_PACKAGE }
    if (!url.endsWith('/bundle/plugin.js')) return loaded
    return { ...loaded, source: String(loaded.source).replaceAll('"@deepseek-ai/dsh-agent"', '"./plugin.js?agent"') }
  },
})

export async function apply(ctx) {
  for (const name of ['projections', 'factory', 'model', 'tools']) await (await import(part(name))).install(ctx)
  installed.resolve()
}
