/**
 * A tool call, between pi's shape and the log's. The log gets a superset in DSH's shape,
 * which DSH's cards and hooks understand. pi and the model keep the original.
 */
import type { ToolCallBlock } from '../dsh/types.ts'
import { sameJson } from '../protocol/content.ts'
import type { Arguments } from '../protocol/messages.ts'

export interface Call {
  name: string
  arguments: Arguments
}

/** Holds the original in the rare case that removing the additions would not restore it. */
const ORIGINAL = 'pi_call'

const filePath = ({ path }: Arguments): Arguments | undefined =>
  typeof path === 'string' ? { file_path: path } : undefined

function description({ command }: Arguments): Arguments | undefined {
  if (typeof command !== 'string') return undefined
  const line = command.trim().split('\n', 1)[0] || 'Run a command'
  return { description: [...line.slice(0, 160)].slice(0, 80).join('') }
}

/** DSH's edit has one pair of strings. They hold all of pi's, so that a hook that checks the text misses none. */
function replacement(args: Arguments): Arguments | undefined {
  const path = filePath(args)
  const edits = Array.isArray(args.edits) ? args.edits : []
  const usable = edits.filter((edit) => typeof edit?.oldText === 'string' && typeof edit.newText === 'string')
  if (!path || usable.length === 0) return path
  const joined = (key: string): string => usable.map((edit) => edit[key]).join('\n')
  return { ...path, old_string: joined('oldText'), new_string: joined('newText') }
}

/** The keys that DSH's tool of the same name takes, worked out from pi's. */
const ADDITIONS = new Map<string, (args: Arguments) => Arguments | undefined>([
  ['bash', description],
  ['powershell', description],
  ['read', filePath],
  ['write', filePath],
  ['edit', replacement],
])

/** The name of DSH's counterpart to one of pi's tools. */
const dshName = (name: string): string => (name === 'powershell' ? 'pwsh' : name)
const piName = (name: string): string => (name === 'pwsh' ? 'powershell' : name)

export function callToDsh(call: Call): Call {
  const additions = ADDITIONS.get(piName(call.name))?.(call.arguments)
  if (!additions) return call
  // Strict schemas make a model send null for what it leaves out, and the cards refuse that.
  const given = Object.entries(call.arguments).filter(([, value]) => value !== null)
  const shaped = { name: dshName(call.name), arguments: { ...Object.fromEntries(given), ...additions } }
  const original = { name: call.name, arguments: call.arguments }
  if (sameJson(callToPi(shaped), original)) return shaped
  return { ...shaped, arguments: { ...shaped.arguments, [ORIGINAL]: original } }
}

/** The inverse of `callToDsh`. A call that the built-in loop logged stays as it is. */
export function callToPi(call: Call): Call {
  const name = piName(call.name)
  const additions = ADDITIONS.get(name)?.(call.arguments)
  if (!additions || Object.entries(additions).some(([key, value]) => call.arguments[key] !== value)) return call
  const original = call.arguments[ORIGINAL]
  if (isObject(original) && typeof original.name === 'string' && isObject(original.arguments)) {
    return { name: original.name, arguments: original.arguments }
  }
  return {
    name,
    arguments: Object.fromEntries(Object.entries(call.arguments).filter(([key]) => !Object.hasOwn(additions, key))),
  }
}

/** The block's call, or undefined if the model's arguments are not a JSON object. */
export function parseCall(block: ToolCallBlock): Call | undefined {
  try {
    const parsed: unknown = JSON.parse(block.arguments.trim() || '{}')
    return isObject(parsed) ? { name: block.name, arguments: parsed } : undefined
  } catch {
    return undefined
  }
}

/** Applies `convert` to a logged block, and keeps the block itself where that changes nothing. */
export function convertBlock(block: ToolCallBlock, convert: (call: Call) => Call): ToolCallBlock {
  const call = parseCall(block)
  const converted = call && convert(call)
  if (!converted || converted === call) return block
  return { ...block, name: converted.name, arguments: JSON.stringify(converted.arguments) }
}

export function isObject(value: unknown): value is Arguments {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}
