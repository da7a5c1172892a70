/** Wires the parts together. */
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expandHomePath, resolveDshHome } from '@deepseek-ai/dsh-home-paths'
import { Factory } from './agent/factory.ts'
import { inboxProjection } from './agent/inbox.ts'
import type { Runtime } from './agent/runtime.ts'
import { readConfig } from './config.ts'
import type { Context } from './dsh/context.ts'
import { attachmentMedia } from './dsh/media.ts'
import { openPort } from './dsh/port.ts'
import { ProjectTrust } from './extensions/trust.ts'
import { PiAdapter } from './models/adapter.ts'
import { Catalog } from './models/catalog.ts'
import { overlayDefaultModel } from './models/default-model.ts'
import { guardSideRequests, sessionIdOf } from './models/privacy.ts'
import { errand } from './pi/errand.ts'
import { Pool } from './pi/pool.ts'
import type { PiProcess } from './pi/process.ts'
import { Store } from './pi/store.ts'
import { messageOf } from './protocol/errors.ts'
import { reply } from './protocol/messages.ts'
import { Consent } from './tools/consent.ts'

/** Housekeeping waits this long, so that it does not slow DSH's boot. */
const AFTER_BOOT_MS = 3000
const SWEEP_MS = 24 * 60 * 60_000

const say = (line: string): void => console.error(`pi-agent: ${line}`)

export async function start(ctx: Context, raw: unknown): Promise<Factory> {
  const { config, problem } = readConfig(raw)
  if (problem) say(problem)
  const port = await openPort(ctx, inboxProjection)
  const home = resolveDshHome()
  const store = new Store(
    config.piSessionDir ? resolve(home, expandHomePath(config.piSessionDir)) : join(home, 'pi-sessions'),
  )
  const pool = new Pool({
    store,
    bundleDir: dirname(fileURLToPath(import.meta.url)),
    piPath: config.piPath || undefined,
    profile: ctx.get('profileContext')?.name,
    debug: config.debug ? say : undefined,
  })
  const runtime: Runtime = {
    ctx,
    config,
    problem,
    port,
    pool,
    store,
    catalog: new Catalog(pool, store),
    media: attachmentMedia(ctx),
    consent: new Consent(store, config.trustedTools),
    trust: new ProjectTrust(store, pool),
  }
  const factory = new Factory(runtime)
  ctx.effect(() => async () => {
    await factory.dispose()
    await pool.dispose()
    port.dispose()
  })
  // The web's first prompt waits for a person, so its boot comes first. The other profiles need pi at once.
  const booted = ctx.get('profileContext')?.name === 'web' ? ctx.loader.await() : Promise.resolve()
  if (!problem) booted.finally(() => pool.park()).catch((error) => say(messageOf(error)))

  for (const name of ['provider', 'model'] as const) {
    ctx.systemPrompt.variable(name, ({ modelSelection, agent }) => (modelSelection ?? agent?.options)?.[name])
  }
  await offerModels(runtime, factory)
  const sweep = (delayMs: number): void =>
    later(ctx, delayMs, () => {
      sweep(SWEEP_MS)
      return store.sweep(async (id) => Boolean(await ctx.get('sessionPersistence')?.stat(id)))
    })
  sweep(AFTER_BOOT_MS)
  return factory
}

async function offerModels(
  { ctx, config, problem, catalog, media, pool, store }: Runtime,
  { agents }: Factory,
): Promise<void> {
  new PiAdapter({
    catalog,
    media,
    listed: ({ provider, id }) => config.catalog || config.model === `${provider}/${id}`,
    async complete(request, { sessionId = '', signal }) {
      const ask = async (pi: PiProcess) => {
        await pi.ready
        return reply.parse(await pi.peer.call('complete', request, signal))
      }
      const link = agents.get(sessionIdOf(sessionId))?.link
      const pi = link?.live?.pi
      return pi ? link.inUse(() => ask(pi)) : errand(pool, store, ask, signal)
    },
  }).register(ctx)
  guardSideRequests(ctx, config, (id) => agents.get(id)?.link.exposure)
  await overlayDefaultModel(ctx, store, config.model)

  const restored = await catalog.restore()
  const profile = ctx.get('profileContext')?.name
  // A one-off task has no selector and no menu. It reads the catalog only if its route is pi's.
  if (problem || profile === 'headless') return
  if (restored) later(ctx, AFTER_BOOT_MS, () => catalog.refresh())
  else if (profile === 'web') void catalog.refresh()
  // An ACP or SDK client is told the models once, so the very first boot waits for them.
  else await catalog.refresh()
}

function later(ctx: Context, delayMs: number, chore: () => Promise<void>): void {
  ctx.effect(() => {
    // A chore that fails is done the next time.
    const timer = setTimeout(() => chore().catch(() => {}), delayMs).unref()
    return () => clearTimeout(timer)
  })
}
