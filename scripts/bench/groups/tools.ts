// What deferring DSH's tools costs and saves over a long session. Sizes do not vary, so each case runs once.
import assert from 'node:assert/strict'
import type { Json } from '../../../test/support/json.ts'
import type { ModelRequest } from '../../../test/support/model/request.ts'
import type { Bench, Row } from '../bench.ts'
import type { DshSide } from '../dsh-side.ts'
import { figure, table } from '../report.ts'
import { sum } from '../usage.ts'
import { type Call, caller, printCall } from '../work.ts'

const ROUTES = { DeepSeek: 'deepseek-official/deepseek-flash', 'Chat completions': 'chat/mock' }
/** First used at even intervals through the session. */
const DSH_CALLS: Call[] = [
  { name: 'glob', args: { pattern: '*.md' } },
  { name: 'grep', args: { pattern: 'Example', path: 'README.md' } },
  { name: 'todo_write', args: { todos: [{ content: 'Read the notes', status: 'completed' }] } },
  { name: 'job_list', args: {} },
  { name: 'schedule_list', args: {} },
]
const FILE_TEXT = 'const value = compute(input, options) // one line of an ordinary source file\n'.repeat(40)
/** What providers commonly charge for a cached token, as a share of a new one. */
const CACHED_PRICE = 0.1

/** Each turn reads a 3 kB file and answers. */
async function play(side: DshSide, route: string, turns: number, dshCalls: Call[]) {
  const { model } = side.world
  model.reset()
  const chat = await side.chat(route)
  const turnOf = (index: number) => Math.floor((index * turns) / dshCalls.length)
  for (let turn = 0; turn < turns; turn++) {
    const calls = [...dshCalls.filter((_, index) => turnOf(index) === turn), printCall(side, 'read', FILE_TEXT).call]
    model.respond(caller(calls, 'The file computes a value from its input. '.repeat(8)))
    const { results } = await chat.prompt(`Explain file ${turn + 1}.`)
    assert(results.length >= calls.length && !results.some(({ isError }) => isError), JSON.stringify(results))
  }
  return model.requests
}

/** A request in the order in which a provider caches it. */
function promptOf({ body }: ModelRequest, keeps: (tool: Json) => boolean) {
  const parts = [...body.tools.filter(keeps), body.system ?? '', ...body.messages]
  return Buffer.from(parts.map((part) => JSON.stringify(part)).join('\n'))
}

function uncachedBytes(requests: ModelRequest[], keeps: (tool: Json) => boolean = () => true) {
  const prompts = requests.map((request) => promptOf(request, keeps))
  const fresh = prompts.map((prompt, index) => {
    const firstChange = prompt.findIndex((byte, at) => byte !== prompts[index - 1]?.[at])
    return firstChange < 0 ? 0 : prompt.length - firstChange
  })
  return sum(fresh)
}

function cells(requests: ModelRequest[]) {
  const sent = sum(requests.map((request) => promptOf(request, () => true).length))
  // A tool marked defer_loading enters the prompt where it was loaded, and leaves the prefix before it whole.
  const late = requests.at(-1)?.body.tools.filter((tool: Json) => tool.defer_loading)
  const lateBytes = sum(late.map((tool: Json) => Buffer.byteLength(JSON.stringify(tool))))
  const honoured = uncachedBytes(requests, (tool) => !tool.defer_loading) + lateBytes
  const weighted = honoured + (sent - honoured) * CACHED_PRICE
  const sizes = [sent, uncachedBytes(requests), honoured, weighted].map((bytes) => `${figure(bytes / 1000)} kB`)
  return [String(requests.length), ...sizes]
}

async function deferral(bench: Bench) {
  const { length } = bench.options
  const files = { 'README.md': '# Example\n' }
  const sides = [
    await bench.side('built-in', { files }),
    await bench.side('deferred', { files, config: { hostTools: 'deferred' } }),
    await bench.side('direct', { files, config: { hostTools: 'direct' } }),
  ]
  await Promise.all(sides.map((side) => side.start()))
  const rows = []
  for (const [api, route] of Object.entries(ROUTES)) {
    for (const calls of [[], DSH_CALLS.slice(0, 2), DSH_CALLS]) {
      const played = sides.map(async (side) => [side.name, ...cells(await play(side, route, length, calls))])
      rows.push(...(await Promise.all(played)).map((row) => [api, String(calls.length), ...row]))
    }
  }
  const head = ['Route', 'DSH tools used', 'Loop', 'Requests', 'Sent', 'Uncached']
  return [
    `Sessions of ${length} turns. Uncached bytes are those past the prefix shared with the previous request.`,
    table([...head, 'Uncached if `defer_loading` is honoured', `That, plus ${CACHED_PRICE} of the rest`], rows),
  ].join('\n\n')
}

export const tools: Record<string, Row> = { deferral }
