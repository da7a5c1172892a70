import { parseArgs } from 'node:util'

const SIZES = {
  reps: [5, 'measured rounds; memory takes 3 at most'],
  warmups: [1, 'rounds before those, not counted'],
  deltas: [20_000, 'deltas in the long reply'],
  turns: [1000, 'turns in the long history'],
  steps: [20, 'tool calls in a turn that times steps'],
  rest: [20, 'seconds of rest before memory is read'],
  messages: [10_000, 'scale: messages in the history'],
  mcp: [200, 'scale: MCP tools'],
  images: [20, 'scale: images in the history'],
  sessions: [20, 'scale: sessions at once'],
  long: [2000, 'scale: turns over which memory is followed'],
  length: [40, 'tools: turns in the session'],
  context: [6144, "local-checks: the server's context size"],
} as const

const TEXTS = {
  route: ['deepseek-official/deepseek-flash', 'the DSH route, or chat/mock, anthropic/mock, responses/mock'],
  sides: ['', 'run only these, such as plugin,built-in'],
  profile: ['', "a folder for a CPU profile of each side's host"],
  url: ['', 'local: an OpenAI-compatible server, such as http://127.0.0.1:8080/v1'],
  model: ['local', 'local: the id of its model'],
} as const

export type Options = Record<keyof typeof SIZES, number> & Record<keyof typeof TEXTS, string>

const ALL = Object.entries({ ...SIZES, ...TEXTS })

export const optionsHelp = ALL.map(
  ([name, [fallback, about]]) => `  --${name.padEnd(10)}${about}${fallback ? ` (${fallback})` : ''}`,
).join('\n')

export function readArguments(args: string[]) {
  const declared = ALL.map(([name, [fallback]]) => [name, { type: 'string', default: String(fallback) }])
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: Object.fromEntries(declared) })
  const given = values as Record<string, string>
  const sizes = Object.keys(SIZES).map((name) => {
    const least = name === 'warmups' ? 0 : 1
    const size = Number(given[name])
    if (Number.isInteger(size) && size >= least) return [name, size]
    throw new Error(`--${name} takes a whole number from ${least} up, not "${given[name]}".`)
  })
  return { names: positionals, options: { ...given, ...Object.fromEntries(sizes) } as Options }
}
