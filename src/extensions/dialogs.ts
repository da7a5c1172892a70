import type { Agent } from '../dsh/context.ts'
import { askUser, codeBlock } from '../dsh/questions.ts'
import type { Dialog } from '../protocol/host-api.ts'

const YES = 'Yes'

/** Shows an extension's dialog as a DSH question. Null is a cancelled dialog, and a "no". */
export async function showDialog(
  agent: Agent,
  { kind, title, detail, options }: Dialog,
  signal: AbortSignal,
): Promise<string | null> {
  const choices = kind === 'confirm' ? [YES, 'No'] : [...new Set(options)].filter(Boolean)
  const [heading = '', ...more] = title.trim().split('\n')
  const body = [more.join('\n').trim(), detail].filter(Boolean).join('\n\n')
  const question = {
    header: 'pi extension',
    question: heading || 'An extension asks',
    ...(body && { detail: codeBlock(body) }),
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
