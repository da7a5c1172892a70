/** Builds pi's session file from the log. */
import type { SurfaceNode } from '../dsh/surface.ts'
import type { SessionEvent } from '../dsh/types.ts'
import { textOf, withTotals } from '../protocol/content.ts'
import type { PiMessage, ToolSchema } from '../protocol/messages.ts'
import type { Media } from './content.ts'
import { nodesToPi } from './messages.ts'
import { isObject } from './tool-calls.ts'

/** An extension's record, with the length that the log had when it was made. */
export interface StateRecord {
  seq: number
  customType: string
  data?: unknown
}

export interface History {
  id: string
  cwd: string
  /** The surface, without its system messages. */
  nodes: SurfaceNode[]
  /** Compacted messages that hold an extension's state. The model does not see them. */
  shadowed: SurfaceNode[]
  state: StateRecord[]
  /** The tools of pi's last request. Undefined lets pi start from its defaults. */
  tools?: ToolSchema[]
  eventAt(seq: number): SessionEvent | undefined
}

interface Draft {
  seq: number
  time: number
  /** Only the entries that stand for a surface node have one yet. */
  id?: string
  fields: object
}

/** The id of the entry that a rebuild makes for a surface node. */
export const entryIdOf = (seq: number): string => `s${seq}`

/** Gives the file's lines. */
export async function buildSessionFile(history: History, media: Media): Promise<string[]> {
  const [first] = history.nodes
  const checkpoint = first && isObject(first.message.source.pi) ? first : undefined
  const compactedAt = checkpoint?.event.seq ?? -1
  const nodes = history.nodes.slice(checkpoint ? 1 : 0)
  const { head, loads } = toolHistory(nodes, history.tools, compactedAt)
  const conversation = await draftsOf(
    nodes.filter(({ message }) => message.role !== 'developer'),
    media,
    compactedAt,
  )

  const drafts: Draft[] = []
  const system = head && { role: 'system', content: '', toolsAdded: head, timestamp: 0 }
  if (system) drafts.push({ seq: -1, time: 0, fields: { type: 'message', message: system } })
  if (checkpoint) {
    drafts.push(...(await draftsOf(history.shadowed, media, compactedAt)))
    const summary = textOf(history.eventAt(compactedAt - 1)?.data.summary as [])
    const id = entryIdOf(compactedAt)
    const fields = { type: 'compaction', summary, firstKeptEntryId: id, systemMessage: system }
    const seq = drafts.at(-1)?.seq ?? -1
    drafts.push({
      seq,
      time: checkpoint.event.time,
      id,
      fields: { ...(checkpoint.message.source.pi as object), ...fields },
    })
  }
  const bySeq = new Map([...conversation, ...loads].map((draft) => [draft.seq, draft]))
  drafts.push(...nodes.flatMap(({ event }) => bySeq.get(event.seq) ?? []))

  const header = { type: 'session', version: 3, id: history.id, timestamp: new Date().toISOString(), cwd: history.cwd }
  let parentId: string | null = null
  const lines = withState(drafts, history.state).map(({ time, fields, id }, index) => {
    const entry = { ...fields, id: id ?? `x${index}`, parentId, timestamp: new Date(time).toISOString() }
    parentId = entry.id
    return JSON.stringify(entry)
  })
  return [JSON.stringify(header), ...lines]
}

async function draftsOf(nodes: SurfaceNode[], media: Media, compactedAt: number): Promise<Draft[]> {
  const messages = await nodesToPi(nodes, media)
  return nodes.map(({ event: { seq, time } }, index) => {
    let message = messages[index] as PiMessage
    // Usage from before a compaction would set off another one.
    if (message.role === 'assistant' && seq < compactedAt) message = { ...message, usage: withTotals() }
    const fields = message.role === 'custom' ? { type: 'custom_message', ...message } : { type: 'message', message }
    return { seq, time, id: entryIdOf(seq), fields }
  })
}

/** Splits the tools into those of the head and those loaded later, each at its place. */
function toolHistory(nodes: SurfaceNode[], tools: ToolSchema[] | undefined, compactedAt: number) {
  const head = new Map(tools?.map((tool) => [tool.name, tool]))
  const loads: Draft[] = []
  for (const { event, message } of nodes.toReversed()) {
    if (message.role !== 'developer' || event.seq < compactedAt) continue
    const toolsAdded = message.content.flatMap(
      (block) => (block.type === 'tool-addition' && head.get(block.toolName)) || [],
    )
    for (const { name } of toolsAdded) head.delete(name)
    const fields = { type: 'message', message: { role: 'system', content: '', toolsAdded, timestamp: event.time } }
    if (toolsAdded.length > 0) loads.push({ seq: event.seq, time: event.time, fields })
  }
  return { head: tools && [...head.values()], loads }
}

function withState(drafts: Draft[], state: StateRecord[]): Draft[] {
  const waiting = state.toReversed()
  const due = (seq: number, time: number): Draft[] => {
    const records: Draft[] = []
    for (let next = waiting.at(-1); next && next.seq <= seq; next = waiting.at(-1)) {
      records.push({ seq, time, fields: { type: 'custom', customType: next.customType, data: next.data } })
      waiting.pop()
    }
    return records
  }
  return [
    ...drafts.flatMap((draft) => [...due(draft.seq, draft.time), draft]),
    ...due(Infinity, drafts.at(-1)?.time ?? 0),
  ]
}
