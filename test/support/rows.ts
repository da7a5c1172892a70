// Patch rows and provider settings for a host under test.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { checkout } from '../../scripts/setup/paths.mjs'
import type { Json } from './json.ts'

export const webRepairRows: Json[] = parse(readFileSync(join(checkout, 'docs/web-repair.yml'), 'utf8'))

export const skipWelcomeRow = { id: 'ui-settings-general', config: { welcomeNoticeVersion: '2026-09-28.1' } }

/** Keeps the host's own traffic on loopback. */
export function offlineRows(origin: string, web: boolean): Json[] {
  return [
    { id: 'session-telemetry-otel', disabled: true },
    { id: 'web-deepseek-api', config: { apiKeyEnv: 'DEEPSEEK_API_KEY', baseURL: `${origin}/web-api` } },
    { id: 'deepseek-account', config: { platformOrigin: origin, inferenceOrigin: origin, allowLoopbackHttp: true } },
    ...(web ? [{ id: 'ui-plugin-manager', config: { registryProbeEnabled: false } }] : []),
  ]
}

const APIS = { chat: 'openai-completions', anthropic: 'anthropic-messages', responses: 'openai-responses' }

/** The first path segment tells the scripted model which provider is calling. */
const urlOf = (origin: string, provider: string, api: string) =>
  `${origin}/${provider}${api === APIS.anthropic ? '' : '/v1'}`

const eachApi = (describe: (name: string, api: string) => Json) =>
  Object.fromEntries(Object.entries(APIS).map(([name, api]) => [name, describe(name, api)]))

const retryPolicy = { mode: 'normal', maxRetries: 2, backoff: { initialDelayMs: 10, maxDelayMs: 50 } }

export interface RouteOptions {
  /** The context window that the routes declare. The server enforces only `model.contextWindow`. */
  contextWindow?: number
  /** Merged into each of the three DSH providers, for example `{ streamIdleTimeoutMs: 500 }`. */
  provider?: Json
}

export function routeRows(origin: string, { contextWindow = 128_000, provider }: RouteOptions): Json[] {
  const reasoningEfforts = { off: null, low: 'low', medium: 'medium', high: 'high' }
  const providers = eachApi((name, api) => ({
    api,
    baseURL: urlOf(origin, name, api),
    apiKeyEnv: 'SCRIPTED_API_KEY',
    retryPolicy,
    models: [
      { id: 'mock', contextWindow, input: ['text', 'image'], reasoningEfforts },
      { id: 'plain', contextWindow, input: ['text'] },
    ],
    ...provider,
  }))
  return [
    { id: 'llm-pi-ai', config: { providers } },
    { id: 'llm-deepseek', config: { retryPolicy } },
  ]
}

/** pi's `models.json`. pi knows DeepSeek's key too, so its own `deepseek` provider is always pointed at loopback. */
export function piModels(origin: string, withProviders: boolean, { contextWindow = 128_000 }: RouteOptions) {
  const providers = eachApi((name, api) => ({
    api,
    baseUrl: urlOf(origin, `pi-${name}`, api),
    apiKey: 'sk-scripted-pi',
    models: [
      { id: 'mock', contextWindow, input: ['text', 'image'], reasoning: true },
      { id: 'plain', contextWindow, input: ['text'] },
    ],
  }))
  return { providers: { deepseek: { baseUrl: `${origin}/pi-deepseek/v1` }, ...(withProviders && providers) } }
}

/** Splits `provider/model`. The model's id may hold slashes of its own. */
export function parseRoute(route: string) {
  const [provider = '', ...rest] = route.split('/')
  return { provider, model: rest.join('/') }
}
