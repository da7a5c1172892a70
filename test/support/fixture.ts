// The only file of the harness that imports vitest.
import { test as base } from 'vitest'
import type { Host } from './host.ts'
import type { ScriptedModel } from './model/server.ts'
import type { Session } from './session.ts'
import { verify } from './verify.ts'
import { World, type WorldOptions } from './world.ts'

interface Fixtures {
  /** The file's shared world and its running host, with the model's script and records cleared. */
  world: World
  host: Host
  model: ScriptedModel
  /** A new session on the shared host. */
  session: Session
  /** A world for this test alone, with nothing started. It takes none of the file's options. */
  createWorld(options?: WorldOptions): Promise<World>
  /** The same, with its web host running. */
  startWorld(options?: WorldOptions): Promise<World>
}

async function finish(world: World) {
  try {
    await verify(world)
  } finally {
    await world.destroy()
  }
}

/** A `test` whose shared world has these options. That world boots only if a test uses it. */
export function testWith(options: WorldOptions = {}) {
  return base.extend<Fixtures & { shared: World }>({
    shared: [
      // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
      async ({}, use) => {
        const world = await World.create({ defaultModel: 'deepseek-official/deepseek-flash', ...options })
        await use(world)
        await finish(world)
      },
      { scope: 'file' },
    ],
    world: async ({ shared }, use) => {
      if (!shared.host.running) await shared.host.start()
      shared.model.reset()
      await use(shared)
      if (shared.host.running) await shared.host.reset()
    },
    host: ({ world }, use) => use(world.host),
    model: ({ world }, use) => use(world.model),
    session: async ({ host }, use) => use(await host.session()),
    // biome-ignore lint/correctness/noEmptyPattern: as above
    createWorld: async ({}, use) => {
      const worlds: World[] = []
      await use(async (own) => {
        const world = await World.create(own)
        worlds.push(world)
        return world
      })
      for (const result of await Promise.allSettled(worlds.map(finish))) {
        if (result.status === 'rejected') throw result.reason
      }
    },
    startWorld: ({ createWorld }, use) =>
      use(async (own) => {
        const world = await createWorld(own)
        await world.host.start()
        return world
      }),
  })
}

export const test = testWith({ piProviders: true })
