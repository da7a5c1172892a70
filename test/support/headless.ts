import { setTimeout as sleep } from 'node:timers/promises'
import type { Json } from './json.ts'
import type { World } from './world.ts'

/** Runs `dsh --profile headless ...args` to its end. With `--json`, `events` holds the parsed lines. */
export async function headless(world: World, ...args: string[]) {
  const dsh = world.boot('headless', args)
  dsh.child.stdin.end()
  // It exits by itself, so its descendants have to be noted while it runs.
  const watch = async () => {
    while (!dsh.exit) {
      await sleep(250)
      dsh.processes()
    }
  }
  void watch()
  const code = await dsh.finished()
  const lines = args.includes('--json') ? dsh.stdout.split('\n').filter(Boolean) : []
  return { code, stdout: dsh.stdout, stderr: dsh.stderr, events: lines.map((line): Json => JSON.parse(line)) }
}
