import { getCurrentSystemPrompt, type Message, type SystemMessage, type Tool } from '@earendil-works/pi-ai'
import { hasFailed } from './session.ts'

/**
 * Puts pi's system messages in the one form that the log can reproduce: the whole prompt at the head,
 * and each tool that was loaded later just before the first reply that could use it.
 * A rebuilt pi then sends the same bytes as the one it replaces, and no patch has to be stored.
 */
export function foldSystemMessages(context: Message[], addendum: string) {
  const system = context.filter((message) => message.role === 'system')
  const prompt = [getCurrentSystemPrompt(system), addendum].filter(Boolean).join('\n\n')

  const declared = new Map<string, { tool: Tool; by: SystemMessage }>()
  for (const message of system) {
    const added = message.toolsAdded ?? []
    for (const { name } of message.toolsRemoved ?? []) {
      // pi spells a changed definition as a removal and an addition. The tool keeps its place.
      if (!added.some((tool) => tool.name === name)) declared.delete(name)
    }
    for (const tool of added) declared.set(tool.name, { tool, by: declared.get(tool.name)?.by ?? message })
  }
  const byMessage = Map.groupBy(declared.values(), ({ by }) => by)
  const toolsOf = (message?: SystemMessage): Tool[] =>
    (message && byMessage.get(message)?.map(({ tool }) => tool)) ?? []

  const messages: Message[] = [{ role: 'system', content: prompt, toolsAdded: toolsOf(system[0]), timestamp: 0 }]
  let loaded: Tool[] = []
  const declareLoaded = (): void => {
    if (loaded.length > 0) messages.push({ role: 'system', content: '', toolsAdded: loaded, timestamp: 0 })
    loaded = []
  }
  for (const message of context) {
    if (message.role === 'system') {
      if (message !== system[0]) loaded.push(...toolsOf(message))
      continue
    }
    if (message.role === 'assistant') {
      if (hasFailed(message)) continue
      declareLoaded()
    }
    messages.push(message)
  }
  declareLoaded()
  return { messages, prompt, tools: [...declared.values()].map(({ tool }) => tool) }
}
