// Scripted work that several rows share. Each piece checks that it was really done.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import type { Json } from '../../test/support/json.ts'
import type { ModelRequest } from '../../test/support/model/request.ts'
import type { ReplyOptions } from '../../test/support/model/server.ts'
import type { Content } from '../../test/support/session.ts'
import { PAST } from './history.ts'
import type { Chat, Side } from './side.ts'
import { cpuMs } from './usage.ts'

export interface Call {
  name: string
  args: Json
}

/** A turn with a short answer. */
export async function answer({ world }: Side, chat: Chat, prompt: Content = 'Go on.') {
  const text = `Answer ${randomUUID()}`
  world.model.script(text)
  const exchange = await chat.prompt(prompt)
  assert.equal(exchange.text, text)
  return exchange
}

/** A new session that has had its first turn. */
export async function warmChat(side: Side) {
  const chat = await side.chat()
  await answer(side, chat)
  return chat
}

export function assertHistory({ world }: Side, turns: number) {
  const sent = world.model.last.messages.filter(({ text }) => text === PAST.reply).length
  assert.equal(sent, turns, `The request holds ${sent} of the ${turns} past turns`)
}

/** A call that prints a new file with `mark` in it. No two are alike, because DSH objects to a repeated call. */
export function printCall(side: Side, tool: string, padding = '') {
  const mark = randomUUID()
  const path = `notes/${mark.slice(0, 8)}.txt`
  side.world.write(path, `${mark}\n${padding}`)
  const builtIn = side.name === 'built-in'
  const read = builtIn ? { file_path: path } : { path }
  const bash = { command: `cat ${path}`, ...(builtIn && { description: 'Print a note' }) }
  return { mark, call: { name: tool, args: tool === 'read' ? read : bash } }
}

/** A model that makes the calls in order and then answers. It first searches for a tool that it was not shown. */
export function caller(calls: Call[], text: string) {
  const left = [...calls]
  let sought: Call | undefined
  return ({ tools }: ModelRequest): ReplyOptions => {
    const [call] = left
    if (!call) return { text }
    if (tools.includes(call.name)) return { calls: left.splice(0, 1) }
    assert(sought !== call, `A search did not load ${call.name}`)
    sought = call
    return { calls: [{ name: 'tool_search', args: { query: call.name } }] }
  }
}

/** Scripts a step for each tool and a last answer. Gives the check for the results that the model got. */
export function scriptSteps(side: Side, tools: string[], onRequest = () => {}) {
  const { model } = side.world
  const prints = tools.map((tool) => printCall(side, tool))
  for (const reply of [...prints.map(({ call }) => ({ calls: [call] })), 'Done']) {
    model.script(() => {
      onRequest()
      return reply
    })
  }
  return () => {
    const results = model.last.toolResults.slice(-prints.length)
    for (const [index, { mark }] of prints.entries()) {
      assert(results[index]?.text.includes(mark), `Call ${index + 1} gave ${results[index]?.text}`)
    }
  }
}

/** The time from one model request to the next, and the processor time of the host and of pi in it. */
export async function timeSteps(side: Side, chat: Chat, tool: string, count: number) {
  const { host, pi } = side.pids()
  const marks: { step: number; host: number; pi: number }[] = []
  let requests = 0
  const check = scriptSteps(side, Array(count).fill(tool), () => {
    if (requests++ % count === 0) marks.push({ step: performance.now(), host: cpuMs(host), pi: cpuMs(pi) })
  })
  await chat.prompt('Go through the notes.')
  check()
  const [first, last] = marks
  assert(first && last)
  const each = (key: keyof typeof first) => (last[key] - first[key]) / count
  return {
    step: each('step'),
    ...(host.length > 0 && { host: each('host') }),
    ...(pi.length > 0 && { pi: each('pi') }),
  }
}
