import { join } from 'node:path'
import type { DshProcess } from './dsh-process.ts'
import type { Json } from './json.ts'
import { JsonRpc } from './json-rpc.ts'
import { parseRoute } from './rows.ts'
import { readTurn } from './turn.ts'

export const directRow = { insert: [{ id: 'direct', name: join(import.meta.dirname, 'direct-row.mjs') }] }

/** Drives the agents of a DSH that was started with `directRow` and no front end. */
export class Direct {
  dsh: DshProcess
  #rpc: JsonRpc

  constructor(dsh: DshProcess) {
    this.dsh = dsh
    this.#rpc = new JsonRpc(dsh)
  }

  create(cwd: string, route: string): Promise<string> {
    return this.#rpc.call('create', { cwd, route: parseRoute(route) })
  }

  resume(id: string, route: string) {
    return this.#rpc.call('resume', { id, route: parseRoute(route) })
  }

  followup(id: string, text: string) {
    return this.#rpc.call('send', { id, as: 'followup', text })
  }

  steer(id: string, text: string) {
    return this.#rpc.call('send', { id, as: 'steer', text })
  }

  cancel(id: string) {
    return this.#rpc.call('cancel', { id })
  }

  dispose(id: string) {
    return this.#rpc.call('dispose', { id })
  }

  isLive(id: string): Promise<boolean> {
    return this.#rpc.call('isLive', { id })
  }

  load(id: string): Promise<{ events: Json[]; projections: Json }> {
    return this.#rpc.call('load', { id })
  }

  /** Every `provider/model` on offer. */
  routes(): Promise<string[]> {
    return this.#rpc.call('routes')
  }

  /** The events that this host has appended to a session. */
  events(id: string): Json[] {
    return this.#received('event', id)
  }

  frames(id: string): Json[] {
    return this.#received('frame', id)
  }

  until<T>(what: string, probe: () => T, timeoutMs?: number) {
    return this.dsh.until(what, probe, timeoutMs, () => `--- stderr of DSH ---\n${this.dsh.stderr}`)
  }

  turn(id: string, number: number, timeoutMs?: number) {
    return this.until(`the end of turn ${number}`, () => readTurn(this.events(id), this.frames(id), number), timeoutMs)
  }

  #received(method: string, id: string) {
    return this.#rpc.paramsOf(method).flatMap((params) => (params.id === id ? [params[method]] : []))
  }
}
