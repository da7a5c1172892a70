import type { Agent } from '../dsh/context.ts'
import { askUser, codeBlock, plainText } from '../dsh/questions.ts'
import type { Dialog } from '../protocol/host-api.ts'

const YES = 'Yes'

/** Shows an extension's dialog as a DSH question. Null is a cancelled dialog, and a "no". */
export async function showDialog(agent: Agent, dialog: Dialog, signal: AbortSignal): Promise<string | null> {
  const { kind, title, options } = dialog
  const choices = kind === 'confirm' ? [YES, 'No'] : [...new Set(options)].filter((label) => label.trim())
  if (kind === 'select' && choices.length === 0) return null
  const [heading = '', ...more] = title.trim().split('\n')
  const detail = [plainText(more.join('\n')), detailOf(dialog)].filter(Boolean).join('\n\n')
  const question = {
    header: 'pi extension',
    question: heading || 'An extension asks',
    ...(detail && { detail }),
    ...(choices.length > 0 && { options: choices.map((label) => ({ label })) }),
  }
  const answer = await askUser(agent, question, signal)
  if (answer.kind !== 'answered') return null
  if (kind === 'input' || kind === 'editor') return answer.text
  // DSH always offers a free-text field, but the extension expects one of its own options.
  const picked =
    choices.find((label) => label === answer.text) ??
    choices.find((label) => label.toLowerCase() === answer.text.trim().toLowerCase())
  return picked === undefined || (kind === 'confirm' && picked !== YES) ? null : picked
}

/** DSH's answer field takes neither a placeholder nor a text to edit. */
function detailOf({ kind, detail }: Dialog): string {
  if (!detail?.trim()) return ''
  if (kind === 'editor') return `Your answer replaces this text:\n\n${codeBlock(detail)}`
  return plainText(kind === 'input' ? `Hint: ${detail}` : detail)
}
