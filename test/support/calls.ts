// Shorthands for tests of tool calls.
import type { Json } from './json.ts'
import type { Session } from './session.ts'
import type { ToolResult } from './turn.ts'

export interface Call {
  name: string
  args?: Json
}

export const call = (name: string, args: Json = {}): Call => ({ name, args })
export const bash = (command: string, more: Json = {}) => call('bash', { command, ...more })
export const read = (path: string, more: Json = {}) => call('read', { path, ...more })
export const write = (path: string, content = 'new') => call('write', { path, content })
export const edit = (path: string, ...pairs: [string, string][]) =>
  call('edit', { path, edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) })

/** One turn in which the model makes these calls, a step each. A list is one step's batch. Gives their results. */
export async function run(session: Session, ...steps: (Call | Call[])[]): Promise<Json[] & ToolResult[]> {
  session.host.world.model.script(...steps.map((step) => ({ calls: [step].flat() })), 'Done')
  const { reason, toolResults } = await session.prompt('Go')
  if (reason.kind !== 'completed') throw new Error(`The turn ended with ${JSON.stringify(reason)}`)
  return toolResults
}

export const skillFile = (name: string, description: string, body: string) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`
