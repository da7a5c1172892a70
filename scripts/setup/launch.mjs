import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { bootstrap } from './bootstrap.mjs'
import { nodeExecutable, toolPath } from './paths.mjs'

/** Fetches what is missing, runs Node 24 with `args`, and exits as it does. */
export async function launch(args, parts) {
  try {
    await bootstrap(parts)
  } catch (error) {
    console.error(error.message)
    process.exit(1)
  }
  const child = spawn(nodeExecutable, args, { stdio: 'inherit', env: { ...process.env, PATH: toolPath } })
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal))
  const [code, signal] = await once(child, 'exit')
  process.exit(code ?? 128 + constants.signals[signal])
}
