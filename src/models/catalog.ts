import { z } from 'zod'
import { SettingsFile } from '../dsh/settings-file.ts'
import { errand } from '../pi/errand.ts'
import type { Pool } from '../pi/pool.ts'
import { type PiModel, piCommand, piModel } from '../pi/rpc.ts'
import type { Store } from '../pi/store.ts'
import { messageOf } from '../protocol/errors.ts'
import { providerToPi } from '../translate/routes.ts'

const listing = z.object({ models: z.array(piModel), commands: z.array(piCommand), thinking: z.string() })
export type Listing = z.infer<typeof listing>

const LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']

/** The thinking levels that a model offers. The top two need the model's own word. */
export function levelsOf({ reasoning, thinkingLevelMap: map = {} }: PiModel): string[] {
  if (!reasoning) return []
  return LEVELS.filter((level, index) => map[level] !== null && (index < 5 || level in map))
}

/** The level that pi would use for `wanted`: that one, the next above, or else the highest. */
export function nearestLevel(model: PiModel, wanted: string): string | undefined {
  const levels = levelsOf(model)
  return levels.find((level) => LEVELS.indexOf(level) >= LEVELS.indexOf(wanted)) ?? levels.at(-1)
}

const same = (left: PiModel, right: Pick<PiModel, 'provider' | 'id'>): boolean =>
  left.provider === right.provider && left.id === right.id

/** pi's models and global commands. The last listing is kept on disk, so that they are there when DSH boots. */
export class Catalog {
  listing: Listing = { models: [], commands: [], thinking: 'medium' }
  /** Why the last refresh failed. */
  problem: string | undefined
  readonly #pool: Pool
  readonly #store: Store
  readonly #file: SettingsFile<Listing>
  readonly #listeners = new Set<() => void>()
  #global = this.listing
  /** The models that only a project has, by its folder. A refresh does not see them. */
  readonly #projects = new Map<string, PiModel[]>()
  #refreshing: Promise<void> | undefined

  constructor(pool: Pool, store: Store) {
    this.#pool = pool
    this.#store = store
    this.#file = new SettingsFile(store.path('settings', 'catalog.json'), listing)
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  /** False if no listing is stored, or it is damaged. */
  async restore(): Promise<boolean> {
    const stored = await this.#file.read().catch(() => undefined)
    if (stored) this.#set(stored)
    return stored !== undefined
  }

  /** Never fails: see `problem`. */
  refresh(): Promise<void> {
    this.#refreshing ??= this.#load()
      .catch((error) => {
        this.problem = messageOf(error)
      })
      .finally(() => {
        this.#refreshing = undefined
      })
    return this.#refreshing
  }

  /** Sets the models of the pi that has just started in `folder`, with those that a project's extension adds. */
  setProject(folder: string, models: PiModel[]): void {
    if (models.length === 0 && !this.#projects.has(folder)) return
    this.#projects.set(
      folder,
      models.filter((model) => !this.#global.models.some((each) => same(each, model))),
    )
    this.#set(this.#global)
  }

  /** Takes a route in DSH's spelling. */
  async find(route: { provider: string; model: string }): Promise<PiModel> {
    const provider = providerToPi(route.provider)
    if (!this.lookUp(provider, route.model)) await this.refresh()
    const model = this.lookUp(provider, route.model)
    if (model) return model
    const advice = 'Log in to that provider in pi (run "pi", then /login), or pick another model.'
    throw new Error(this.problem ?? `pi has no model ${provider}/${route.model} that it has a key for. ${advice}`)
  }

  lookUp(provider: string, id: string): PiModel | undefined {
    return this.listing.models.find((model) => same(model, { provider, id }))
  }

  async #load(): Promise<void> {
    const [{ models }, { commands }, state] = await errand(this.#pool, this.#store, ({ rpc }) =>
      Promise.all([rpc.query('get_available_models'), rpc.query('get_commands'), rpc.query('get_state')]),
    )
    // pi reports "off" for a model that cannot think, which says nothing of the user's wish.
    const thinks = models.some((model) => model.reasoning && state.model && same(model, state.model))
    this.problem = undefined
    const loaded = { models, commands, thinking: thinks ? state.thinkingLevel : 'medium' }
    this.#set(loaded)
    await this.#file.write(loaded)
  }

  #set(global: Listing): void {
    const models = [...global.models]
    for (const own of [...this.#projects.values()].flat()) if (!models.some((each) => same(each, own))) models.push(own)
    this.#global = global
    this.listing = { ...global, models }
    for (const listener of this.#listeners) listener()
  }
}
