import { toolPath } from '../../../scripts/setup/paths.mjs'
import { Direct, directRow } from '../direct.ts'
import { openTurn } from '../logs.ts'
import type { Reply } from '../model/server.ts'
import type { Turn } from '../turn.ts'
import { DEADLINE_MS, until } from '../wait.ts'
import { World } from '../world.ts'

const REAL_MODEL_DEADLINE_MS = 180_000

export type Scenario = (run: Run) => Promise<void>

/** Runs scenarios one after another on a DSH that listens on no port. */
export class Smoke {
  world: World
  host: Direct
  route: string
  /** A model of the user's own pi answers, so nothing can be scripted. */
  real: boolean

  private constructor(world: World, model: string | undefined) {
    this.world = world
    this.real = model !== undefined
    this.route = model ? `pi-${model}` : 'pi-chat/mock'
    this.host = this.#boot()
  }

  /** `model` is a `provider/id` that the user's pi is logged in to. */
  static async start(model?: string) {
    return new Smoke(await World.create(model ? { env: userEnvironment } : { piProviders: true }), model)
  }

  /** Rejects at the first check that fails. `report` gets each one that holds. */
  async run(scenario: Scenario, report: (checked: string) => void) {
    const run = new Run(this, report)
    try {
      this.world.model.reset()
      await this.#awaitRoute()
      run.id = await this.host.create(this.world.workspace, this.route)
      await scenario(run)
      await run.restart()
    } catch (error) {
      // The next scenario must not inherit a turn that is still running.
      await this.host.dsh.destroy()
      this.host = this.#boot()
      throw error
    }
  }

  /** Resolves with the processes that outlived the old host. */
  async restart() {
    await this.host.dsh.stop()
    const survivors = await this.host.dsh.survivors()
    this.host = this.#boot()
    return survivors
  }

  close() {
    return this.world.destroy()
  }

  #boot() {
    return new Direct(this.world.boot('direct', [], [directRow]))
  }

  /** pi's catalog may arrive after the host is up. */
  async #awaitRoute() {
    let routes: string[] = []
    const listed = async () => {
      routes = await this.host.routes()
      return routes.includes(this.route)
    }
    const explain = () => `DSH lists: ${routes.join(', ')}\n${this.host.dsh.stderr}`
    await until(`pi to offer ${this.route.slice('pi-'.length)}`, listed, { explain })
  }
}

/** One scenario's session. */
export class Run {
  smoke: Smoke
  id = ''
  #report: (checked: string) => void
  #turns = 0

  constructor(smoke: Smoke, report: (checked: string) => void) {
    this.smoke = smoke
    this.#report = report
  }

  get host() {
    return this.smoke.host
  }

  get world() {
    return this.smoke.world
  }

  check(claim: string, holds: unknown, seen?: unknown) {
    if (!holds) throw new Error(`Not true: ${claim}${seen === undefined ? '' : `\nSeen: ${JSON.stringify(seen)}`}`)
    this.#report(claim)
  }

  /** What the scripted model answers. A real model is left to follow the prompt. */
  script(...replies: Reply[]) {
    this.world.model.script(...replies)
  }

  send(text: string) {
    return this.host.followup(this.id, text)
  }

  until<T>(what: string, probe: () => T) {
    const check = () => {
      const found = probe()
      const ended = this.host.events(this.id).find(({ type, data }) => type === 'turn/end' && data.turn > this.#turns)
      if (!found && ended) throw new Error(`The turn ended before ${what}: ${JSON.stringify(ended.data.reason)}`)
      return found
    }
    return this.host.until(what, check, this.#deadline)
  }

  /** Waits for the next turn to end in the way expected. */
  async turn(ending = 'completed'): Promise<Turn> {
    const turn = await this.host.turn(this.id, ++this.#turns, this.#deadline)
    this.check(`turn ${turn.number} ends as ${ending}`, turn.reason.kind === ending, turn.reason)
    // The built-in loop, which the plugin can fall back to, would pass most other checks.
    if (turn.number === 1)
      this.check('a pi process serves the session', this.pi().length > 0, this.host.dsh.processes())
    return turn
  }

  async prompt(text: string, ...replies: Reply[]) {
    this.script(...replies)
    await this.send(text)
    return this.turn()
  }

  pi() {
    return this.host.dsh.pi(this.world.workspace)
  }

  /** Stops DSH, and resumes the session in a new one. */
  async restart() {
    const survivors = await this.smoke.restart()
    this.check('no process outlives the host', survivors.length === 0, survivors)
    const stored = this.world.logs().find(({ header }) => header.id === this.id)?.events ?? []
    this.check('the stored log leaves no turn open', openTurn(stored) === undefined)
    await this.host.resume(this.id, this.smoke.route)
    const { events } = await this.host.load(this.id)
    const turns = events.filter(({ type }) => type === 'turn/end').length
    this.check(`a restarted host loads the session and its ${this.#turns} turn(s)`, turns === this.#turns, turns)
  }

  get #deadline() {
    return this.smoke.real ? REAL_MODEL_DEADLINE_MS : DEADLINE_MS
  }
}

/** The user's own home and keys, for pi's login. DSH's home stays a temporary one. */
function userEnvironment(world: World): NodeJS.ProcessEnv {
  const unset = { DEEPSEEK_API_KEY: undefined, DEEPSEEK_BASE_URL: undefined, PI_OFFLINE: undefined }
  return { ...unset, ...process.env, PATH: toolPath, DSH_HOME: world.dshHome }
}
