import { type Json, textOf } from './json.ts'

export interface ToolResult {
  id: string
  name: string
  /** As logged, parsed where they are JSON. */
  args: Json
  text: string
  isError: boolean
  event: Json
}

/** A finished turn, read from the log. */
export interface Turn {
  number: number
  /** From `turn/start` to `turn/end`. */
  events: Json[]
  types: string[]
  /** `{ kind: 'completed' }`, `{ kind: 'error', error }` and so on. */
  reason: Json
  /** The text of the last assistant message that has any. */
  text: string
  reasoning: string
  toolResults: ToolResult[]
  /** The live `start`, `chunk` and `end` frames that this client saw, each with its arrival time as `at`. */
  frames: Json[]
  /** The data of the events of one type. */
  data(type: string): Json[]
}

export function readTurn(log: Json[], frames: Json[], number: number): Turn | undefined {
  const indexOf = (wanted: string) => log.findLastIndex(({ type, data }) => type === wanted && data.turn === number)
  const end = indexOf('turn/end')
  if (end < 0) return undefined
  const events = log.slice(indexOf('turn/start'), end + 1)
  const data = (type: string) => events.filter((event) => event.type === type).map((event) => event.data)
  const contents = data('assistant/message').map(({ message }) => message.content)
  const attempts = new Set(frames.filter((f) => f.type === 'start' && f.turn === number).map((f) => f.attemptId))
  const thoughts = contents.flat().filter((block) => block.type === 'reasoning')
  return {
    number,
    events,
    types: events.map((event) => event.type),
    reason: log[end].data.reason,
    text: contents.map((content) => textOf(content)).findLast(Boolean) ?? '',
    reasoning: thoughts.map((block) => block.text).join(''),
    toolResults: events.filter(({ type }) => type === 'tool/result').map((event) => resultOf(event, data('tool/call'))),
    frames: frames.filter((frame) => attempts.has(frame.attemptId)),
    data,
  }
}

/** The text that the frames have streamed so far. */
export function streamedText(frames: Json[]): string {
  return frames.map(({ chunk }) => (chunk?.type === 'text-delta' ? chunk.text : '')).join('')
}

function resultOf(event: Json, calls: Json[]): ToolResult {
  const { toolCallId: id, content, isError } = event.data.message
  const call = calls.find(({ callId }) => callId === id)
  return {
    id,
    name: call?.name,
    args: parsed(call?.arguments),
    text: textOf(content),
    isError: isError === true,
    event,
  }
}

function parsed(text: string) {
  try {
    return JSON.parse(text)
  } catch {
    // A model may send arguments that are not JSON.
    return text
  }
}
