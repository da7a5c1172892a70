import assert from 'node:assert/strict'
import { type Content, Session } from '../../test/support/session.ts'
import { streamedText } from '../../test/support/turn.ts'
import type { World } from '../../test/support/world.ts'
import { PAST, repeatLastTurn } from './history.ts'
import { type Chat, type Exchange, type Side, TURN_LIMIT_MS } from './side.ts'

/** Each is a little longer than the plugin's own timer: for its chores after boot, and to park the next pi. */
const AFTER_BOOT_MS = 3300
const AFTER_PI_START_MS = 500
/** What the page asks for when it opens a session. */
const FIRST_PAGE = { maxMessages: 500, turnWindow: { minMessages: 50, minTurns: 2 } }

/** DSH's web host, with the plugin or without. */
export class DshSide implements Side {
  name: string
  world: World
  busyUntil = 0

  constructor(name: string, world: World) {
    this.name = name
    this.world = world
  }

  async start() {
    await this.world.host.start()
    this.booted()
  }

  booted() {
    this.busyUntil = performance.now() + AFTER_BOOT_MS
  }

  mayHaveStartedPi() {
    this.busyUntil = Math.max(this.busyUntil, performance.now() + AFTER_PI_START_MS)
  }

  async chat(model?: string) {
    return new WebChat(this, await this.world.host.session({ model }))
  }

  async open(id: string) {
    const session = new Session(this.world.host, id)
    session.page = FIRST_PAGE
    await session.follow()
    return new WebChat(this, session)
  }

  async history(turns: number) {
    const chat = await this.chat()
    this.world.model.respond(PAST.reply)
    // The first turn also logs the prompt and the tools, so the second is the one to repeat.
    for (let turn = 0; turn < Math.min(turns, 2); turn++) await chat.prompt(PAST.prompt)
    await this.world.host.stop()
    repeatLastTurn(this.world, chat.session.id, turns - 2)
    await this.start()
    return () => this.open(chat.session.id)
  }

  pids() {
    const live = this.world.runs.filter((run) => !run.exit)
    const host = live.map((run) => run.child.pid as number)
    const all = [...host, ...live.flatMap((run) => run.processes().map(({ pid }) => pid))]
    return { all, host, pi: live.flatMap((run) => run.pi().map(({ pid }) => pid)) }
  }

  destroy() {
    return this.world.destroy()
  }
}

export class WebChat implements Chat {
  session: Session
  #side: DshSide
  #started = false

  constructor(side: DshSide, session: Session) {
    this.#side = side
    this.session = session
  }

  async prompt(content: Content): Promise<Exchange> {
    // The client searches these at every message, and that time would count as the host's.
    this.session.log = []
    this.session.frames = []
    const sent = performance.now()
    const turn = await this.session.prompt(content, TURN_LIMIT_MS)
    const ended = performance.now()
    if (!this.#started) this.#side.mayHaveStartedPi()
    this.#started = true

    // A real model may run into its limit.
    assert(['completed', 'max-tokens'].includes(turn.reason.kind), `The turn ended with ${JSON.stringify(turn.reason)}`)
    const firstToken = turn.frames.find(({ chunk }) => chunk?.type.endsWith('-delta'))?.at
    assert(firstToken, 'Nothing was streamed')
    const { inputTokens = 0, cacheReadTokens: cached = 0 } = turn.data('assistant/message').at(-1).usage ?? {}
    return {
      sent,
      firstToken,
      ended,
      text: turn.text,
      streamed: streamedText(turn.frames),
      results: turn.toolResults,
      tokens: { input: inputTokens + cached, cached },
    }
  }
}
