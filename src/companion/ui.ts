import type { AgentSession, ExtensionUIDialogOptions } from '@earendil-works/pi-coding-agent'
import type { Dialog } from '../protocol/host-api.ts'
import type { Host } from './host.ts'

type Bindings = Parameters<AgentSession['bindExtensions']>[0]

/**
 * Sends extensions' dialogs, notices and errors to the host over the private pipe.
 * Unlike pi's stdin, that is read during start-up, so a dialog there does not hang.
 */
export function redirectUi(bindings: Bindings, host: Host): Bindings {
  const { uiContext, commandContextActions } = bindings
  if (!uiContext || !commandContextActions) throw new Error('This pi does not bind extensions as pi 1.11 does.')
  const notice = (text: string, error: boolean): void => host.notify('notice', { text: String(text), error })

  const ask = async (dialog: Dialog, { signal, timeout }: ExtensionUIDialogOptions = {}) => {
    const limits = [signal, timeout ? AbortSignal.timeout(timeout) : undefined].filter((limit) => limit !== undefined)
    return (await host.call('dialog', dialog, AbortSignal.any(limits)).catch(() => null)) ?? undefined
  }
  const refuse = (what: string) => async () => {
    notice(`An extension tried to ${what}, which DSH cannot follow. Use DSH's own new session or branch button.`, true)
    return { cancelled: true }
  }

  return {
    ...bindings,
    uiContext: Object.assign(uiContext, {
      select: (title, options, limits) => ask({ kind: 'select', title, options }, limits),
      confirm: async (title, detail, limits) => (await ask({ kind: 'confirm', title, detail }, limits)) !== undefined,
      input: (title, detail, limits) => ask({ kind: 'input', title, detail }, limits),
      editor: (title, detail) => ask({ kind: 'editor', title, detail }),
      notify: (text, type) => notice(text, type === 'error'),
    } satisfies Partial<typeof uiContext>),
    commandContextActions: {
      ...commandContextActions,
      newSession: refuse('start another pi session'),
      switchSession: refuse("switch pi's session"),
      fork: refuse("fork pi's session"),
      navigateTree: refuse("move to another branch of pi's session"),
      // A new process, so that the project's files are checked again before they load.
      reload: async () => host.notify('reload', null),
    },
    onError: ({ extensionPath, event, error }) =>
      notice(`The extension ${extensionPath} failed in ${event}: ${error}\nTo switch it off, run "pi config".`, true),
  }
}
