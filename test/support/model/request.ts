// Reads a request of any of the three APIs into one shape.
import type { IncomingHttpHeaders } from 'node:http'
import { type Json, textOf } from '../json.ts'

export type Api = 'chat' | 'anthropic' | 'responses'

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool'
  text: string
  reasoning?: string
  calls?: { id: string; name: string; args: string }[]
  /** Set on a tool result. Only Anthropic messages can mark one as an error. */
  id?: string
  isError?: boolean
  images?: number
}

export interface ModelRequest {
  kind: 'chat' | 'title' | 'summary'
  api: Api
  path: string
  /** The provider that sent it, as DSH names it: `deepseek-official`, `chat`, `pi-chat` and so on. */
  provider: string
  model: string
  headers: IncomingHttpHeaders
  raw: string
  body: Json
  /** The leading system prompt. Later system messages are in `messages`. */
  system: string
  tools: string[]
  messages: Message[]
  toolResults: Message[]
  images: number
  /** Everything that the model can read, tool schemas included. */
  text: string
  /** The size of the body without DSH's `dsh_*` fields. */
  bytes: number
  /** Whether the client went away before the reply was complete. */
  closedEarly: boolean
}

export function apiOf(path: string): Api | undefined {
  if (path.endsWith('/chat/completions')) return 'chat'
  if (path.endsWith('/messages')) return 'anthropic'
  if (path.endsWith('/responses')) return 'responses'
}

export function readRequest(api: Api, path: string, headers: IncomingHttpHeaders, raw: string): ModelRequest {
  const body = JSON.parse(raw)
  const all: Message[] = readers[api](body)
  const head = all.findIndex((message) => message.role !== 'system')
  const messages = head < 0 ? [] : all.slice(head)
  const system = all
    .slice(0, all.length - messages.length)
    .map((message) => message.text)
    .join('\n')
  const schemas: Json[] = (body.tools ?? []).map((tool: Json) => tool.function ?? tool)
  const visible = messages.flatMap(({ reasoning, text, calls = [] }) => [reasoning, text, ...calls.map((c) => c.args)])
  const ownFields = Object.entries(body).filter(([key]) => !key.startsWith('dsh_'))
  return {
    kind: kindOf(system, messages),
    api,
    path,
    provider: path.split('/')[1] ?? '',
    model: body.model,
    headers,
    raw,
    body,
    system,
    tools: schemas.map((tool) => tool.name),
    messages,
    toolResults: messages.filter((message) => message.role === 'tool'),
    images: messages.reduce((sum, message) => sum + (message.images ?? 0), 0),
    text: [system, ...schemas.map((tool) => JSON.stringify(tool)), ...visible].filter(Boolean).join('\n'),
    bytes: Buffer.byteLength(JSON.stringify(Object.fromEntries(ownFields))),
    closedEarly: false,
  }
}

function kindOf(system: string, messages: Message[]): ModelRequest['kind'] {
  if (system.includes('Create a concise title')) return 'title'
  const fromPi = system.includes('You are a context summarization assistant')
  const fromDsh = messages.at(-1)?.text.includes('You are now acting as a compaction engine')
  return fromPi || fromDsh ? 'summary' : 'chat'
}

const blocks = (content: Json, type: RegExp): Json[] =>
  Array.isArray(content) ? content.filter((block) => type.test(block.type)) : []

function message(role: string, content: Json, extra: Partial<Message> = {}): Message {
  const images = blocks(content, /image/).length
  const known = Object.entries({ images, ...extra }).filter(([, v]) => (Array.isArray(v) ? v.length > 0 : v))
  return {
    role: (role === 'developer' ? 'system' : role) as Message['role'],
    text: textOf(content, '\n'),
    ...Object.fromEntries(known),
  }
}

const readers = {
  chat: (body: Json) =>
    body.messages.map((item: Json) =>
      message(item.role, item.content, {
        id: item.tool_call_id,
        reasoning: item.reasoning_content,
        calls: item.tool_calls?.map(({ id, function: call }: Json) => ({ id, name: call.name, args: call.arguments })),
      }),
    ),

  anthropic: (body: Json) => [
    ...(body.system ? [message('system', body.system)] : []),
    ...body.messages.flatMap(({ role, content }: Json) => {
      const results = blocks(content, /^tool_result$/).map((block) =>
        message('tool', block.content, { id: block.tool_use_id, isError: block.is_error }),
      )
      if (results.length > 0 && results.length === content.length) return results
      const reasoning = blocks(content, /^thinking$/).map((block) => block.thinking)
      const calls = blocks(content, /^tool_use$/).map((b) => ({
        id: b.id,
        name: b.name,
        args: JSON.stringify(b.input),
      }))
      return [...results, message(role, content, { reasoning: reasoning.join(''), calls })]
    }),
  ],

  responses(body: Json) {
    const messages = body.instructions ? [message('system', body.instructions)] : []
    // One assistant message arrives as several items in a row.
    const assistant = () => {
      if (messages.at(-1)?.role !== 'assistant') messages.push(message('assistant', ''))
      return messages.at(-1) as Message
    }
    for (const item of body.input) {
      if (item.type === 'reasoning') assistant().reasoning = item.summary.map((part: Json) => part.text).join('')
      else if (item.type === 'function_call') {
        assistant().calls = [...(assistant().calls ?? []), { id: item.call_id, name: item.name, args: item.arguments }]
      } else if (item.type === 'function_call_output') messages.push(message('tool', item.output, { id: item.call_id }))
      else if (item.role === 'assistant') assistant().text += textOf(item.content)
      else if (item.role) messages.push(message(item.role, item.content))
    }
    return messages
  },
}
