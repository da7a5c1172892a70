import { AsyncLocalStorage } from 'node:async_hooks'
import type { AgentSession, ExtensionUIDialogOptions } from '@earendil-works/pi-coding-agent'
import type { Dialog } from '../protocol/host-api.ts'
import type { Host } from './host.ts'

type Bindings = Parameters<AgentSession['bindExtensions']>[0]

/** The signal of the command whose code is running. Once that is stopped, it must not go on to its next dialog. */
export const runningCommand = new AsyncLocalStorage<AbortSignal>()

export function failureText(path: string, where: string, error: string): string {
  return `An extension failed in ${where}: ${error}\nExtension: ${path}\nTo switch it off, run "pi config" or move it away, then run /pi reload.`
}

/**
 * Sends extensions' dialogs, notices and errors to the host over the private pipe.
 * Unlike pi's stdin, that is read during start-up, so a dialog there does not hang.
 */
export function redirectUi(bindings: Bindings, session: AgentSession, host: Host): Bindings {
  const { uiContext, commandContextActions } = bindings
  if (!uiContext || !commandContextActions) throw new Error('This pi does not bind extensions as pi 1.11 does.')
  const notice = (text: string, error: boolean): void => host.notify('notice', { text: String(text), error })

  const ask = async ({ kind, title, detail, options }: Dialog, { signal, timeout }: ExtensionUIDialogOptions = {}) => {
    // Nothing checks an extension's types, and the host ends a pi that sends it anything but text.
    const dialog = { kind, title: String(title), detail: String(detail ?? ''), options: options?.map(String) }
    const expiry = timeout && timeout > 0 ? new AbortController() : undefined
    const timer = expiry && setTimeout(() => expiry.abort(), timeout)
    const limits = [signal, expiry?.signal, runningCommand.getStore(), session.agent.signal]
    const ended = AbortSignal.any(limits.filter((limit) => limit !== undefined))
    const answer = ended.aborted ? null : await host.call('dialog', dialog, ended).catch(() => null)
    clearTimeout(timer)
    return answer ?? undefined
  }
  const refuse = (what: string) => async () => {
    notice(`An extension tried to ${what}, which DSH cannot follow.\nUse DSH's own new session or branch button.`, true)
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
      setEditorText(text) {
        if (text) notice(`An extension suggests this prompt:\n${text}`, false)
      },
      async custom() {
        notice('An extension tried to open a terminal screen.\nTo use it, run /pi export and continue in pi.', true)
        return undefined as never
      },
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
    onError({ extensionPath, event, error }) {
      const command = session.extensionRunner.getCommand(extensionPath.replace(/^command:/, ''))
      if (command) notice(failureText(command.sourceInfo.path, `/${command.invocationName}`, error), true)
      // pi does not know which extension made a call such as sendMessage.
      else if (extensionPath.startsWith('<')) notice(`An extension failed in ${event}: ${error}`, true)
      else notice(failureText(extensionPath, event, error), true)
    },
  }
}
