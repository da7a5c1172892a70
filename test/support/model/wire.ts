// Writes one answer as the server-sent events of each API.
import type { Json } from '../json.ts'
import type { Api } from './request.ts'

export interface Answer {
  /** Makes ids and signatures unique. */
  serial: number
  model: string
  reasoning: string[]
  text: string[]
  calls: { id: string; name: string; args: string }[]
  /** `input` leaves out the cached tokens. */
  usage: { input: number; output: number; cached: number }
  length: boolean
}

/** `content` stops with the last block still open, where a stalled or broken stream would. */
export interface Frames {
  content: string[]
  ending: string[]
}

const data = (value: Json) => `data: ${JSON.stringify(value)}\n\n`
const event = (type: string, value: Json = {}) => `event: ${type}\n${data({ type, ...value })}`
const halves = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)]
const signature = (serial: number) => Buffer.from(`signed reasoning ${serial}`).toString('base64')

function chat({ serial, model, reasoning, text, calls, usage, length }: Answer): Frames {
  const chunk = (rest: Json) => data({ id: `chatcmpl-${serial}`, object: 'chat.completion.chunk', model, ...rest })
  const delta = (delta: Json, finish_reason: string | null = null) =>
    chunk({ choices: [{ index: 0, delta, finish_reason }] })
  const prompt = usage.input + usage.cached
  return {
    content: [
      delta({ role: 'assistant' }),
      ...reasoning.map((part) => delta({ reasoning_content: part })),
      ...text.map((part) => delta({ content: part })),
      ...calls.flatMap(({ id, name, args }, index) => [
        delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
        ...halves(args).map((part) => delta({ tool_calls: [{ index, function: { arguments: part } }] })),
      ]),
    ],
    ending: [
      delta({}, length ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'),
      chunk({
        choices: [],
        usage: {
          prompt_tokens: prompt,
          completion_tokens: usage.output,
          total_tokens: prompt + usage.output,
          prompt_tokens_details: { cached_tokens: usage.cached },
        },
      }),
      'data: [DONE]\n\n',
    ],
  }
}

/** Lays blocks end to end, moving what closes the last one to the ending. */
function sequence(start: string, blocks: Frames[], ending: string[]): Frames {
  const last = blocks.at(-1)
  return {
    content: [start].concat(...blocks.map((block) => block.content.concat(block === last ? [] : block.ending))),
    ending: [...(last?.ending ?? []), ...ending],
  }
}

function anthropic({ serial, model, reasoning, text, calls, usage, length }: Answer): Frames {
  const blocks: Frames[] = []
  const add = (content_block: Json, deltas: Json[], closing: Json[] = []) => {
    const index = blocks.length
    const frame = (delta: Json) => event('content_block_delta', { index, delta })
    blocks.push({
      content: [event('content_block_start', { index, content_block }), ...deltas.map(frame)],
      ending: [...closing.map(frame), event('content_block_stop', { index })],
    })
  }
  if (reasoning.length > 0) {
    const deltas = reasoning.map((thinking) => ({ type: 'thinking_delta', thinking }))
    add({ type: 'thinking', thinking: '' }, deltas, [{ type: 'signature_delta', signature: signature(serial) }])
  }
  if (text.length > 0) {
    const deltas = text.map((part) => ({ type: 'text_delta', text: part }))
    add({ type: 'text', text: '' }, deltas)
  }
  for (const { id, name, args } of calls) {
    const deltas = halves(args).map((partial_json) => ({ type: 'input_json_delta', partial_json }))
    add({ type: 'tool_use', id, name, input: {} }, deltas)
  }
  const counts = { input_tokens: usage.input, cache_read_input_tokens: usage.cached, output_tokens: 0 }
  const message = { id: `msg_${serial}`, type: 'message', role: 'assistant', model, content: [], usage: counts }
  const stop_reason = length ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn'
  return sequence(event('message_start', { message }), blocks, [
    event('message_delta', { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: usage.output } }),
    event('message_stop'),
  ])
}

function responses({ serial, model, reasoning, text, calls, usage, length }: Answer): Frames {
  const blocks: Frames[] = []
  const output: Json[] = []
  const add = (opened: Json, finished: Json, events: [string, Json][]) => {
    const output_index = blocks.length
    const item = { ...opened, ...finished }
    output.push(item)
    blocks.push({
      content: [
        event('response.output_item.added', { output_index, item: opened }),
        ...events.map(([type, rest]) => event(`response.${type}`, { output_index, item_id: item.id, ...rest })),
      ],
      ending: [event('response.output_item.done', { output_index, item })],
    })
  }
  const deltas = (type: string, parts: string[], position: Json = {}) =>
    parts.map((delta): [string, Json] => [`${type}.delta`, { ...position, delta }])

  if (reasoning.length > 0) {
    const part = { type: 'summary_text', text: '' }
    add(
      { type: 'reasoning', id: `rs_${serial}`, summary: [] },
      { summary: [{ ...part, text: reasoning.join('') }], encrypted_content: signature(serial) },
      [
        ['reasoning_summary_part.added', { summary_index: 0, part }],
        ...deltas('reasoning_summary_text', reasoning, { summary_index: 0 }),
      ],
    )
  }
  if (text.length > 0) {
    const part = { type: 'output_text', text: '', annotations: [] }
    add(
      { type: 'message', id: `msg_${serial}`, role: 'assistant', status: 'in_progress', content: [] },
      { status: 'completed', content: [{ ...part, text: text.join('') }] },
      [['content_part.added', { content_index: 0, part }], ...deltas('output_text', text, { content_index: 0 })],
    )
  }
  for (const [index, { id, name, args }] of calls.entries()) {
    add(
      { type: 'function_call', id: `fc_${serial}_${index}`, call_id: id, name, arguments: '' },
      { status: 'completed', arguments: args },
      deltas('function_call_arguments', halves(args)),
    )
  }
  const response = { id: `resp_${serial}`, object: 'response', model }
  const status = length ? 'incomplete' : 'completed'
  const input_tokens = usage.input + usage.cached
  const final = {
    ...response,
    status,
    incomplete_details: length ? { reason: 'max_output_tokens' } : null,
    output,
    usage: {
      input_tokens,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens: usage.output,
      total_tokens: input_tokens + usage.output,
    },
  }
  const start = event('response.created', { response: { ...response, status: 'in_progress', output: [] } })
  return sequence(start, blocks, [event(`response.${status}`, { response: final })])
}

export const encoders = { chat, anthropic, responses }

const ERROR_TYPES: Record<number, string> = { 401: 'authentication_error', 429: 'rate_limit_error' }

export function errorBody(api: Api, status: number, message: string, code: string | null = null) {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error')
  return api === 'anthropic' ? { type: 'error', error: { type, message } } : { error: { message, type, code } }
}

/** DeepSeek speaks Anthropic messages, but words this error as chat completions do. */
export function overflowBody(api: Api, provider: string, tokens: number, limit: number) {
  const message = {
    chat: `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
    anthropic: `prompt is too long: ${tokens} tokens > ${limit} maximum`,
    responses: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
  }[provider === 'deepseek-official' ? 'chat' : api]
  return errorBody(api, 400, message, 'context_length_exceeded')
}
