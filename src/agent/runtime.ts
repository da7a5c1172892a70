import type { Config } from '../config.ts'
import type { Context } from '../dsh/context.ts'
import type { Port } from '../dsh/port.ts'
import type { ProjectTrust } from '../extensions/trust.ts'
import type { Catalog } from '../models/catalog.ts'
import type { Pool } from '../pi/pool.ts'
import type { Store } from '../pi/store.ts'
import type { Consent } from '../tools/consent.ts'
import type { Media } from '../translate/content.ts'

/** What all agents share. */
export interface Runtime {
  ctx: Context
  config: Config
  /** What is wrong with the configuration. Sessions open, and every prompt fails with this. */
  problem?: string
  port: Port
  pool: Pool
  store: Store
  catalog: Catalog
  media: Media
  consent: Consent
  trust: ProjectTrust
}
