import { mkdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Json } from '../../test/support/json.ts'
import { until } from '../../test/support/wait.ts'
import { World, type WorldOptions } from '../../test/support/world.ts'
import { BareSide } from './bare-side.ts'
import { DshSide } from './dsh-side.ts'
import type { Options } from './options.ts'
import type { Line, Samples } from './report.ts'
import type { Side } from './side.ts'
import { cpuMs } from './usage.ts'

/** Gives lines for its group's comparison, or a table of its own. */
export type Row = (bench: Bench) => Promise<Line[] | string>

type Setup = Omit<WorldOptions, 'rows' | 'plugins' | 'env'> & { rows?: Json[] }
export type Measures = Record<string, number>

/** A title request would race the first turn, and not in the same way on both sides. */
const NO_TITLES = { id: 'session-title-llm', disabled: true }
/** Large enough that no history here is compacted. */
const CONTEXT_WINDOW = 1_000_000
const QUIET_MS = 150

/** The sides of one row. Each has a world of its own, so a row gives the same figures alone as in its group. */
export class Bench {
  options: Options
  #row: string
  #sides: Side[] = []

  constructor(row: string, options: Options) {
    this.#row = row
    this.options = options
  }

  /** pi's own route that speaks the same API as the DSH route, in pi's spelling. */
  get piRoute() {
    return this.options.route.replace(/^deepseek-official\/.*/, 'anthropic/mock')
  }

  /** One side, not started. Any name but `built-in` has the plugin. */
  async side(name: string, setup: Setup = {}) {
    const { profile } = this.options
    if (profile) mkdirSync(profile, { recursive: true })
    const world = await this.#world({
      ...setup,
      plugin: name !== 'built-in',
      rows: [NO_TITLES, ...(setup.rows ?? [])],
      ...(profile && {
        plugins: [join(import.meta.dirname, 'profiler.mjs')],
        env: { BENCH_PROFILE: resolve(profile, `${this.#row}-${name}.cpuprofile`) },
      }),
    })
    return this.#keep(new DshSide(name, world))
  }

  /** The built-in loop and the plugin, not started. */
  pair(setup: Setup = {}) {
    return Promise.all(['built-in', 'plugin'].filter(this.#wanted).map((name) => this.side(name, setup)))
  }

  /** Those two, with their web hosts running. */
  async hosts(setup: Setup = {}) {
    const sides = await this.pair(setup)
    await Promise.all(sides.map((side) => side.start()))
    return sides
  }

  /** Those two, and bare pi. */
  async all(setup: Setup = {}, piRoute = this.piRoute): Promise<Side[]> {
    const hosts = await this.hosts(setup)
    return this.#wanted('bare') ? [...hosts, this.#keep(new BareSide(await this.#world(setup), piRoute))] : hosts
  }

  /** Waits until no side has background work running or due, so that none is charged to the next timing. */
  async quiet() {
    await sleep(Math.max(0, ...this.#sides.map(({ busyUntil }) => busyUntil - performance.now())))
    // A profiler keeps its host busy.
    if (this.options.profile) return sleep(QUIET_MS * 4)
    const isQuiet = async () => {
      const pids = this.#sides.flatMap((side) => side.pids().all)
      const before = cpuMs(pids)
      await sleep(QUIET_MS)
      return cpuMs(pids) === before
    }
    await until('the processes to come to rest', isQuiet, { timeoutMs: 60_000 })
  }

  /** Samples each side once in every round. The side that goes first changes from round to round. */
  async rounds<S extends Side>(sides: S[], sample: (side: S) => Promise<Measures>, counts = this.options) {
    const samples: Samples = {}
    for (let round = -counts.warmups; round < counts.reps; round++) {
      if (round === 0) await this.#switchProfilers(sides)
      const first = (round + counts.warmups) % sides.length
      for (const side of [...sides.slice(first), ...sides.slice(0, first)]) {
        side.world.model.reset()
        const measures = await sample(side).catch((cause) => {
          throw new Error(`${side.name}: ${cause.message}`, { cause })
        })
        if (round >= 0) record(samples, side.name, measures)
      }
    }
    await this.#switchProfilers(sides)
    return samples
  }

  async close() {
    await Promise.all(this.#sides.splice(0).map((side) => side.destroy()))
  }

  #wanted = (name: string) => !this.options.sides || this.options.sides.split(',').includes(name)

  #world(options: WorldOptions) {
    const defaults = { piProviders: true, contextWindow: CONTEXT_WINDOW, defaultModel: this.options.route }
    return World.create({ ...defaults, ...options })
  }

  #keep<S extends Side>(side: S) {
    this.#sides.push(side)
    return side
  }

  /** A row that restarts its hosts leaves none running between samples, and so gives no profile. */
  async #switchProfilers(sides: Side[]) {
    if (!this.options.profile) return
    for (const { host } of sides.map(({ world }) => world).filter(({ host }) => host.running)) {
      const seen = host.output.length
      host.client.dsh.child.kill('SIGUSR2')
      await host.until('the profiler', () => host.output.includes('profiler switched', seen), 120_000)
    }
  }
}

export function record(samples: Samples, side: string, measures: Measures) {
  for (const [measure, value] of Object.entries(measures)) {
    samples[measure] = { ...samples[measure], [side]: [...(samples[measure]?.[side] ?? []), value] }
  }
}

/** The milliseconds that `work` takes, and its result. */
export async function timed<T>(work: () => Promise<T>): Promise<[number, T]> {
  const start = performance.now()
  const result = await work()
  return [performance.now() - start, result]
}
