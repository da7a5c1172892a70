import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import type { Json } from '../../test/support/json.ts'

/** Passes requests on to a real model server, through `edit`, and notes its refusals. */
export class Relay {
  url = ''
  edit: (body: Json) => void = () => {}
  paths: string[] = []
  refusals: string[] = []
  #target: string
  #server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    this.#pass(incoming, response).catch((error) => {
      if (response.headersSent) response.destroy()
      else response.writeHead(400).end(`${this.#target} did not answer (${error.cause ?? error}). Check --url.`)
    })
  })

  private constructor(target: string) {
    this.#target = target.replace(/\/$/, '')
  }

  static async start(target: string) {
    if (!URL.canParse(target)) throw new Error('This row needs --url, such as --url http://127.0.0.1:8080/v1')
    const relay = new Relay(target)
    await once(relay.#server.listen(0, '127.0.0.1'), 'listening')
    relay.url = `http://127.0.0.1:${(relay.#server.address() as AddressInfo).port}`
    return relay
  }

  [Symbol.dispose]() {
    this.#server.close().closeAllConnections()
  }

  async #pass(incoming: IncomingMessage, response: ServerResponse) {
    const body = await json(incoming)
    this.edit(body)
    this.paths.push(incoming.url ?? '')
    const gone = new AbortController()
    response.on('close', () => gone.abort())
    const answer = await fetch(this.#target + incoming.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal: gone.signal,
    })
    if (!answer.ok) this.refusals.push(await answer.clone().text())
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') ?? '' })
    await pipeline(answer.body ?? [], response)
  }
}
