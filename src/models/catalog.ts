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

/** pi's models and global commands. The last listing is kept on disk, so that they are there when DSH boots. */
export class Catalog {
  listing: Listing = { models: [], commands: [], thinking: 'medium' }
  /** Why the last refresh failed. */
  problem: string | undefined
  readonly #pool: Pool
  readonly #store: Store
  readonly #file: SettingsFile<Listing>
  readonly #listeners = new Set<() => void>()
  /** Models that only some sessions' pi has. A refresh does not see them, and must not drop them. */
  readonly #added: PiModel[] = []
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

  /** Adds models that only one session's pi has, such as those of a project's extension. */
  add(models: PiModel[]): void {
    const fresh = models.filter(({ provider, id }) => !this.lookUp(provider, id))
    this.#added.push(...fresh)
    if (fresh.length > 0) this.#set(this.listing)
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
    return this.listing.models.find((model) => model.provider === provider && model.id === id)
  }

  async #load(): Promise<void> {
    const [{ models }, { commands }, state] = await errand(this.#pool, this.#store, ({ rpc }) =>
      Promise.all([rpc.query('get_available_models'), rpc.query('get_commands'), rpc.query('get_state')]),
    )
    // pi reports "off" for a model that cannot think, which says nothing of the user's wish.
    const thinks = models.some(
      ({ id, provider, reasoning }) => reasoning && id === state.model?.id && provider === state.model.provider,
    )
    this.problem = undefined
    const loaded = { models, commands, thinking: thinks ? state.thinkingLevel : 'medium' }
    this.#set(loaded)
    await this.#file.write(loaded)
  }

  #set(next: Listing): void {
    this.listing = next
    const added = this.#added.filter(({ provider, id }) => !this.lookUp(provider, id))
    this.listing = { ...next, models: [...next.models, ...added] }
    for (const listener of this.#listeners) listener()
  }
}
