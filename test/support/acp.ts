import type { Handler } from './dialogs.ts'
import type { Json } from './json.ts'
import { JsonRpc } from './json-rpc.ts'
import { parseRoute } from './rows.ts'
import { type Content, partsOf } from './session.ts'
import type { World } from './world.ts'

/** A client of the acp profile. */
export class Acp {
  rpc: JsonRpc
  onPermission: Handler<'allow-once' | 'reject-once'> = () => 'reject-once'
  #world: World

  private constructor(world: World) {
    this.#world = world
    this.rpc = new JsonRpc(world.boot('acp'), async (_method, params) => {
      const optionId = await this.onPermission(params)
      return optionId && { outcome: { outcome: 'selected', optionId } }
    })
  }

  static async start(world: World) {
    const acp = new Acp(world)
    await acp.rpc.call('initialize', { protocolVersion: 1, clientCapabilities: {} })
    return acp
  }

  get permissions() {
    return this.rpc.paramsOf('session/request_permission')
  }

  /** Resolves with the new session's id. */
  async session(mcpServers: Json[] = []): Promise<string> {
    return (await this.rpc.call('session/new', { cwd: this.#world.workspace, mcpServers })).sessionId
  }

  updates(sessionId: string): Json[] {
    const own = this.rpc.paramsOf('session/update').filter((params) => params.sessionId === sessionId)
    return own.map((params) => params.update)
  }

  async prompt(sessionId: string, content: Content) {
    const before = this.updates(sessionId).length
    const { stopReason } = await this.rpc.call('session/prompt', { sessionId, prompt: partsOf(content) })
    const updates = this.updates(sessionId).slice(before)
    const chunks = updates.filter((update) => update.sessionUpdate === 'agent_message_chunk')
    return { stopReason, updates, text: chunks.map((update) => update.content.text).join('') }
  }

  cancel(sessionId: string) {
    this.rpc.notify('session/cancel', { sessionId })
  }

  selectModel(sessionId: string, route: string) {
    const { provider, model } = parseRoute(route)
    const value = JSON.stringify([provider, model])
    return this.rpc.call('session/set_config_option', { sessionId, configId: 'model', value })
  }

  close() {
    return this.rpc.close()
  }
}
