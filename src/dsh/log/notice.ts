import { randomUUID } from 'node:crypto'
import type { Session } from '../types.ts'

/** About what a row shows in a window of ordinary width. */
const ROW_CHARACTERS = 90

/** The chat cuts a row at its edge, and lets the user open it only if the text has a line break. */
export function rowText(text: string): string {
  return text.length > ROW_CHARACTERS && !text.includes('\n') ? `${text}\n` : text
}

/** Shows a row in the chat that the model does not see. DSH has no notices, so it is a finished command. */
export function logNotice(session: Session, text: string, error = false): void {
  const commandId = `pi-${randomUUID()}`
  session.append('command/run', { commandId, name: 'pi', source: { kind: 'user' } })
  session.append('command/done', { commandId, kind: error ? 'error' : 'success', text: rowText(text) })
}
