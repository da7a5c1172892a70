import type { Agent } from '../dsh/context.ts'
import { askUser, codeBlock } from '../dsh/questions.ts'
import type { Dialog } from '../protocol/host-api.ts'

const YES = 'Yes'

/** Shows an extension's dialog as a DSH question. Null is a cancelled dialog, and a "no". */
export async function showDialog(agent: Agent, dialog: Dialog, signal: AbortSignal): Promise<string | null> {
  const { kind, options } = dialog
  const choices = kind === 'confirm' ? [YES, 'No'] : [...new Set(options)].filter((label) => label.trim())
  if (kind === 'select' && choices.length === 0) return null
  const question = {
    header: 'pi extension',
    ...wordingOf(dialog),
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

/** A question is one line of plain text. Longer text keeps its layout in a block below it. */
function wordingOf({ kind, title, detail = '' }: Dialog): { question: string; detail?: string } {
  const [first, ...more] = title.trim().split('\n')
  const inline = kind !== 'editor' && more.length === 0 && !detail.trim().includes('\n')
  // DSH's answer field takes neither a placeholder nor a text to edit.
  const notes = {
    select: '',
    confirm: detail.trim(),
    input: `(${detail.trim()})`,
    editor: '(your answer replaces this text)',
  }
  const note = detail.trim() && (inline || kind === 'editor') ? notes[kind] : ''
  const heading = first || 'An extension asks'
  const separator = kind === 'confirm' && !/\p{P}$/u.test(heading) ? ': ' : ' '
  const block = inline ? '' : [more.join('\n').trim(), detail].filter(Boolean).join('\n\n')
  return { question: note ? heading + separator + note : heading, ...(block && { detail: codeBlock(block) }) }
}
