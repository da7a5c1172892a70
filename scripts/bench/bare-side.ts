import assert from 'node:assert/strict'
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { type Json, textOf } from '../../test/support/json.ts'
import { parseRoute } from '../../test/support/rows.ts'
import { type Content, partsOf } from '../../test/support/session.ts'
import { Changes } from '../../test/support/wait.ts'
import type { World } from '../../test/support/world.ts'
import { checkout, toolPath } from '../setup/paths.mjs'
import { piSessionFile } from './history.ts'
import { type Chat, type Exchange, type Side, TURN_LIMIT_MS } from './side.ts'

const CLI = join(checkout, 'node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js')

/** `pi --mode rpc` with no host, log or sandbox: one process for each session. */
export class BareSide implements Side {
  name = 'bare'
  world: World
  busyUntil = 0
  #route: { provider: string; model: string }
  #children: ChildProcess[] = []

  /** `route` is in pi's spelling. */
  constructor(world: World, route: string) {
    this.world = world
    this.#route = parseRoute(route)
  }

  async start() {}

  chat(...args: string[]) {
    const { home, root, workspace } = this.world
    const { provider, model } = this.#route
    const env = { PATH: toolPath, HOME: home, TMPDIR: join(root, 'tmp'), PI_OFFLINE: '1', PI_TELEMETRY: '0' }
    const command = [CLI, '--mode', 'rpc', '--provider', provider, '--model', model, ...args]
    const child = spawn(process.execPath, command, { cwd: workspace, env, stdio: ['pipe', 'pipe', 'inherit'] })
    this.#children.push(child)
    return new RpcChat(child).ready()
  }

  async history(turns: number) {
    const file = this.world.write('~/history.jsonl', piSessionFile(this.world.workspace, this.#route, turns))
    return () => this.chat('--session', file)
  }

  pids() {
    const pi = this.#running().map(({ pid }) => pid as number)
    return { all: pi, host: [], pi }
  }

  async destroy() {
    await Promise.all(this.#running().map((child) => child.kill('SIGKILL') && once(child, 'exit')))
    await this.world.destroy()
  }

  #running() {
    return this.#children.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null)
  }
}

class RpcChat implements Chat {
  #child: ChildProcess
  #events: Json[] = []
  #changes = new Changes()

  constructor(child: ChildProcess) {
    this.#child = child
    let partial = ''
    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      const lines = (partial + text).split('\n')
      partial = lines.pop() ?? ''
      for (const line of lines) this.#events.push({ ...JSON.parse(line), at: performance.now() })
      this.#changes.notify()
    })
    child.on('exit', () => this.#changes.notify())
  }

  async ready() {
    await this.#exchange({ type: 'get_state' }, 'response')
    return this
  }

  async prompt(content: Content): Promise<Exchange> {
    const parts = partsOf(content)
    const images = parts.flatMap(({ type, data, mediaType }) =>
      type === 'image' ? [{ type, data, mimeType: mediaType }] : [],
    )
    const sent = performance.now()
    await this.#exchange({ type: 'prompt', message: textOf(parts), images }, 'agent_settled')
    const ended = performance.now()

    const messages = this.#events.filter(({ type }) => type === 'message_end').map(({ message }) => message)
    const deltas = this.#events.filter((event) => event.assistantMessageEvent?.type.endsWith('_delta'))
    const { content: reply, usage, errorMessage } = messages.at(-1)
    assert(!errorMessage, errorMessage)
    return {
      sent,
      firstToken: deltas[0].at,
      ended,
      text: textOf(reply),
      streamed: deltas.map(({ assistantMessageEvent: e }) => (e.type === 'text_delta' ? e.delta : '')).join(''),
      results: messages
        .filter(({ role }) => role === 'toolResult')
        .map(({ content, isError }) => ({ text: textOf(content), isError })),
      tokens: { input: usage.input + usage.cacheRead, cached: usage.cacheRead },
    }
  }

  async #exchange(command: Json, last: string) {
    this.#events = []
    this.#child.stdin?.write(`${JSON.stringify(command)}\n`)
    const done = () => {
      const event = this.#events.at(-1)
      assert(event?.success !== false, event?.error)
      assert(this.#child.exitCode === null, `pi exited with ${this.#child.exitCode}`)
      return event?.type === last
    }
    await this.#changes.until(`pi's ${last}`, done, { timeoutMs: TURN_LIMIT_MS })
  }
}
