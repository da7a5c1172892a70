import type { Json } from './json.ts'
import { JsonRpc } from './json-rpc.ts'
import { parseRoute } from './rows.ts'
import { type Content, partsOf } from './session.ts'
import { readTurn } from './turn.ts'
import type { World } from './world.ts'

/** A client of the sdk profile. */
export class Sdk {
  rpc: JsonRpc

  private constructor(world: World) {
    this.rpc = new JsonRpc(world.boot('sdk'))
  }

  static async start(world: World, route = world.options.defaultModel ?? 'deepseek-official/deepseek-flash') {
    const sdk = new Sdk(world)
    await sdk.rpc.call('initialize', { cwd: world.workspace, ...parseRoute(route) })
    return sdk
  }

  events(sessionId: string): Json[] {
    const own = this.rpc.paramsOf('session.event').filter((params) => params.sessionId === sessionId)
    return own.map((params) => params.event)
  }

  /** A new id creates the session. */
  async prompt(sessionId: string, content: Content) {
    const last = this.events(sessionId).findLast(({ type }) => type === 'turn/end')?.data.turn ?? 0
    await this.rpc.call('session/prompt', { sessionId, contentBlocks: partsOf(content) })
    await this.rpc.call('session/wait', { sessionId })
    return this.rpc.dsh.until('the end of the turn', () => readTurn(this.events(sessionId), [], last + 1))
  }

  async close() {
    this.rpc.dsh.processes()
    await this.rpc.call('shutdown')
    return this.rpc.close()
  }
}
