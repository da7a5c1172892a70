import type { AgentSession } from '@earendil-works/pi-coding-agent'
import { DSH_API } from '../protocol/companion-api.ts'
import { fitBudgets } from './budgets.ts'
import type { Host } from './host.ts'
import type { Loop } from './loop.ts'

/** Tells the host about pi's compactions, and fits their budgets to the model without touching the user's settings. */
export function mirrorCompaction(session: AgentSession, host: Host, loop: Loop): void {
  const { settingsManager } = session
  const configured = settingsManager.getCompactionSettings.bind(settingsManager)
  settingsManager.getCompactionSettings = (asked) => {
    const settings = configured(asked)
    const { model } = session
    if (!model) return settings
    // pi shortens its own requests' output limit to what fits. DSH's adapters send theirs as it is.
    const outputTokens = model.api === DSH_API ? model.maxTokens : 0
    return { ...settings, ...fitBudgets(settings, model.contextWindow, outputTokens) }
  }

  session.subscribe((event) => {
    if (event.type === 'compaction_start' && loop.isAttended) host.notify('compacting', null)
    if (event.type !== 'compaction_end') return
    if (event.result) loop.endStep()
    loop.report()
    if (event.result) return
    host.notify('compactionFailed', event.errorMessage ?? 'Compaction was cancelled.')
    // The turn goes on after this one, so nothing else would tell the user.
    if (event.reason === 'threshold' && event.errorMessage) {
      host.notify('notice', { text: `${event.errorMessage}\nThe conversation is unchanged.`, error: true })
    }
  })
}
