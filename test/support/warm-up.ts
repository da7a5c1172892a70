import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { cache } from '../../scripts/setup/paths.mjs'
import { World } from './world.ts'

/** Fills the caches that worlds share, so that two hosts do not race to write the same file. */
export default async function warmUp() {
  if (existsSync(join(cache, 'shared'))) return
  const world = await World.create()
  try {
    await world.host.start()
    await (await world.host.session()).prompt('Warm up')
  } finally {
    await world.host.stop()
    await world.destroy()
  }
}
