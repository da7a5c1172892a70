// A real model behind --url. These rows take minutes on a CPU.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import type { Json } from '../../../test/support/json.ts'
import type { Bench, Row } from '../bench.ts'
import type { DshSide } from '../dsh-side.ts'
import { Relay } from '../relay.ts'
import { figure } from '../report.ts'
import type { Side } from '../side.ts'

const HELLO = 'Say hello in one short sentence. Use no tools.'
const REPLY_TOKENS = 48
const [CHAT, RESPONSES] = ['openai-completions', 'openai-responses']

/** A small model rambles, and the length of its reply is not what these rows are about. */
function keepShort(body: Json) {
  const limit = body.input ? { max_output_tokens: REPLY_TOKENS } : { max_tokens: REPLY_TOKENS, stop: ['.', '\n'] }
  Object.assign(body, { max_completion_tokens: undefined, temperature: 0 }, limit)
}

/** The same server as the provider `local` of DSH and of pi. */
function setupFor({ options }: Bench, { url }: Relay, api: string, contextWindow: number) {
  const models = [{ id: options.model, contextWindow, maxTokens: 256, input: ['text'] }]
  const local = { api, baseURL: url, apiKeyEnv: 'SCRIPTED_API_KEY', models }
  return {
    defaultModel: `local/${options.model}`,
    rows: [{ id: 'llm-pi-ai', config: { providers: { local } } }],
    files: {
      // Without its own entry, pi's deepseek provider would point at the real service.
      '~/.pi/agent/models.json': {
        providers: { deepseek: { baseUrl: url }, local: { api, baseUrl: url, apiKey: 'none', models } },
      },
    },
  }
}

/** A check of the plugin alone. Its result is one sentence on what was seen. */
function check(api: string, run: (side: DshSide, relay: Relay, context: number) => Promise<string>): Row {
  return async (bench) => {
    using relay = await Relay.start(bench.options.url)
    relay.edit = keepShort
    const side = await bench.side('plugin', setupFor(bench, relay, api, bench.options.context))
    await side.start()
    return await run(side, relay, bench.options.context)
  }
}

export const local: Record<string, Row> = {
  async 'first-token'(bench) {
    using relay = await Relay.start(bench.options.url)
    // A new mark at both places where a prompt can begin makes any server's cache miss.
    relay.edit = (body) => {
      keepShort(body)
      const mark = randomUUID().slice(0, 8)
      const [{ function: tool }] = body.tools
      tool.description = `${mark} ${tool.description}`
      body.messages[0].content = `${mark} ${body.messages[0].content}`
    }
    const setup = setupFor(bench, relay, CHAT, 128_000)
    const sample = async (side: Side) => {
      await bench.quiet()
      const start = performance.now()
      const { firstToken, tokens } = await (await side.chat()).prompt(HELLO)
      assert(tokens.cached <= tokens.input / 20, `${tokens.cached} of ${tokens.input} tokens were cached`)
      return { seconds: (firstToken - start) / 1000, tokens: tokens.input }
    }
    const sides = await bench.all(setup, setup.defaultModel)
    const { seconds, tokens } = await bench.rounds(sides, sample, { ...bench.options, warmups: 0 })
    return [
      { label: 'First token from a local model, new session', unit: 's', bySide: seconds, target: { share: 0.2 } },
      { label: '… its prompt', unit: 'tokens', bySide: tokens },
    ]
  },
}

export const localChecks: Record<string, Row> = {
  responses: check(RESPONSES, async (side, relay) => {
    const chat = await side.chat()
    await chat.prompt(HELLO)
    const { text, streamed, tokens } = await chat.prompt('Say it again.')
    assert(text !== '' && streamed === text, `Streamed "${streamed}", logged "${text}"`)
    assert.deepEqual(new Set(relay.paths), new Set(['/responses']))
    return `Responses: two turns completed, the second with a prompt of ${figure(tokens.input)} tokens.`
  }),

  cache: check(CHAT, async (side) => {
    const chat = await side.chat()
    const before = (await chat.prompt(HELLO)).tokens
    await side.world.host.restart()
    const { input, cached } = (await chat.prompt('Say it again.')).tokens
    const seen = `${figure(cached)} of ${figure(input)} tokens were cached; the prompt before had ${figure(before.input)}`
    assert(before.input > 0 && cached >= before.input, seen)
    return `After a restart: ${seen}.`
  }),

  overflow: check(CHAT, async (side, relay, context) => {
    const chat = await side.chat()
    const room = context - (await chat.prompt(HELLO)).tokens.input
    assert(room >= 3000, `The first request leaves ${room} tokens. Give the server, and --context, a larger size.`)
    // Ten tokens a sentence. These turns are what a compaction can remove.
    const prose = 'The little boat went down the river at night. '.repeat(room * 0.011)
    for (let turn = 0; turn < 3; turn++) await chat.prompt(`${prose}Reply with OK.`)
    // Each of these characters is a token, but pi counts four to the token, so it does not see the overflow coming.
    const { tokens } = await chat.prompt(`${'7 '.repeat(room * 0.36)}Reply with OK.`)
    assert(relay.refusals.length > 0, `The server refused nothing. Is its context size ${context}, as --context says?`)
    const types = chat.session.log.map(({ type }) => type)
    assert(types.includes('compaction/summary'), `The turn has no compaction: ${types}`)
    return `Overflow: the server said \`${relay.refusals[0]}\`. The same turn compacted and completed, at ${figure(tokens.input)} tokens.`
  }),
}
