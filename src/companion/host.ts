import { Socket } from 'node:net'
import { type CompanionApi, PIPE_KEY } from '../protocol/companion-api.ts'
import type { HostApi } from '../protocol/host-api.ts'
import { type Handlers, Peer } from '../protocol/peer.ts'

export type Host = Peer<CompanionApi, HostApi>

/** Opens the private pipe. `handlers` is filled in once pi has a session. */
export function connect(handlers: Partial<Handlers<CompanionApi>>): Host {
  const pipe = (globalThis as { [PIPE_KEY]?: Socket })[PIPE_KEY] ?? new Socket({ fd: 3 })
  const host: Host = new Peer(pipe, { handlers: handlers as Handlers<CompanionApi>, onFault: die })
  pipe.on('error', () => {})
  pipe.on('close', () => {
    host.close(new Error('DSH has gone'))
    // pi exits by itself when its stdin closes, unless it is still starting or a shutdown hook hangs.
    setTimeout(() => process.exit(1), 4000)
  })
  pipe.resume()
  return host
}

/** Ends pi rather than let it go on unguarded. The host reports what is on stderr. */
function die(error: Error): never {
  process.stderr.write(`${error.message}\n`)
  process.exit(1)
}
