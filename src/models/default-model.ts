import { z } from 'zod'
import type { Context } from '../dsh/context.ts'
import { SettingsFile } from '../dsh/settings-file.ts'
import type { Selection } from '../dsh/types.ts'
import type { Store } from '../pi/store.ts'
import { isPiProvider, parsePiRoute } from '../translate/routes.ts'

const stored = z.object({ provider: z.string(), model: z.string(), reasoningEffort: z.string().optional() }).nullable()

/**
 * Makes new sessions start on the configured pi model, or on the last one picked.
 * DSH saves each pick as its default, which would break every new session once the plugin is gone.
 * So a pick of pi's is kept here instead, and laid over DSH's own only while the plugin runs.
 */
export async function overlayDefaultModel(ctx: Context, store: Store, configured: string): Promise<void> {
  const fixed = configured ? parsePiRoute(configured) : undefined
  const file = new SettingsFile(store.path('settings', 'default-model.json'), stored)
  // A damaged file is replaced at the next pick.
  let picked: Selection | null | undefined = await file.read().catch(() => undefined)
  const defaults = ctx.get('agentDefaultModel')
  if (!defaults) return
  const { currentSelection, saveSelection } = defaults
  ctx.effect(() => {
    defaults.currentSelection = () => ({ ...(fixed ?? picked ?? currentSelection.call(defaults)) })
    defaults.saveSelection = async (selection) => {
      const own = isPiProvider(selection.provider) ? selection : null
      const changed = own || picked
      picked = own
      if (changed) await file.write(own)
      if (!own) await saveSelection.call(defaults, selection)
    }
    return () => {
      Reflect.deleteProperty(defaults, 'currentSelection')
      Reflect.deleteProperty(defaults, 'saveSelection')
    }
  })
}
