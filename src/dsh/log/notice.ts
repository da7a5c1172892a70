import { randomUUID } from 'node:crypto'
import type { Session } from '../types.ts'

/** Shows a row in the chat that the model does not see. DSH has no notices, so it is a finished command. */
export function logNotice(session: Session, text: string, error = false): void {
  const commandId = `pi-${randomUUID()}`
  session.append('command/run', { commandId, name: 'pi', source: { kind: 'user' } })
  session.append('command/done', { commandId, kind: error ? 'error' : 'success', text })
}
