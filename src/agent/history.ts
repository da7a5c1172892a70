/** Collects from the log what pi's session file is built from. */
import { isPiPrompt } from '../dsh/log/request.ts'
import { nodeAt, type SurfaceNode } from '../dsh/surface.ts'
import type { Session } from '../dsh/types.ts'
import type { History, StateRecord } from '../translate/session-file.ts'
import { piMetaOf } from '../translate/tool-results.ts'

export function historyOf(session: Session, cwd: string, state: StateRecord[]): History {
  const surface = session.surface.nodes.flatMap((seq) => nodeAt(session, seq) ?? [])
  const prompt = surface.findLast(({ message }) => message.role === 'system')
  const nodes = surface.filter(({ message }) => message.role !== 'system')
  const tools = prompt && isPiPrompt(prompt.message) ? session.requestHeader()?.tools : undefined
  return {
    id: session.id,
    cwd,
    nodes,
    state,
    tools,
    shadowed: shadowedState(session, nodes),
    eventAt: (seq) => session.eventAt(seq),
  }
}

/** Leaves out the prompts at the end that no model has answered. They may never have passed pi's input hooks. */
export function withoutUnanswered(history: History): History {
  const last = history.nodes.findLastIndex(
    ({ event, message }) => message.role !== 'user' || event.surfaceOp !== 'append',
  )
  return { ...history, nodes: history.nodes.slice(0, last + 1) }
}

export function usedTools({ nodes }: History): string[] {
  const calls = nodes.flatMap(({ message }) => message.content.filter((block) => block.type === 'tool-call'))
  return [...new Set(calls.map(({ name }) => name))]
}

/** Extensions find their state again by searching the whole session for their own results and messages. */
function shadowedState(session: Session, nodes: SurfaceNode[]): SurfaceNode[] {
  if (!nodes[0]?.message.source.pi) return []
  const current = new Set(session.surface.nodes)
  const shadowed: SurfaceNode[] = []
  for (let seq = 0; seq < nodes[0].event.seq; seq++) {
    const node = session.eventAt(seq)?.surfaceOp === 'append' && !current.has(seq) ? nodeAt(session, seq) : undefined
    if (node && (piMetaOf(node.event.data.meta).toolName || node.message.source.customType)) shadowed.push(node)
  }
  return shadowed
}
