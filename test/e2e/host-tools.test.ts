import { describe, expect } from 'vitest'
import { bash, call, read, run, skillFile } from '../support/calls.ts'
import { testWith } from '../support/fixture.ts'
import type { Host } from '../support/host.ts'
import type { Json } from '../support/json.ts'
import { mcpRow } from '../support/mcp.ts'
import type { ModelRequest } from '../support/model/request.ts'
import { occurrences } from '../support/samples.ts'

/** Stands in for the search and fetch services, so that nothing leaves the machine. */
const web = `
export const inject = ['web']
export function apply({ web }) {
  const provider = { id: 'stub', available: () => true }
  web.registerSearchProvider({ ...provider, search: async ({ query }) => ({ sources: [{ url: 'http://127.0.0.1/a', title: 'About ' + query }], truncated: false }) })
  web.registerFetchProvider({ ...provider, fetch: async ({ url }) => ({ url, statusCode: 200, body: { kind: 'text', content: 'The page itself' }, truncated: false }) })
}`

const test = testWith({
  piProviders: true,
  plugins: [web],
  rows: [{ id: 'web', config: { searchProvider: 'stub', fetchProvider: 'stub' } }],
})
const load = (...names: string[]) => names.map((name) => call(name))
const prefixOf = ({ body, system, messages }: ModelRequest, length = messages.length) => ({
  tools: body.tools,
  system,
  messages: messages.slice(0, length),
})

describe('deferred', () => {
  test('the first request declares few tools and names the rest', async ({ model, session }) => {
    await session.prompt('Hello')
    expect(model.last.tools).toEqual(['read', 'bash', 'edit', 'write', 'tool_search', 'ask_user_question'])
    expect(model.last.system).toMatch(/<more_tools>.*subagent.*web_search.*<\/more_tools>/s)
  })

  test('a search loads a tool, and so does a call', async ({ model, session }) => {
    const todos = [{ content: 'Water the plants', status: 'in_progress' }]
    const search = call('web_search', { queries: ['tides'] })
    const [, , first, second, searched, , fetched] = await run(
      session,
      call('tool_search', { query: 'todo_write', limit: 1 }),
      call('todo_write', { todos }),
      [search, search],
      search,
      call('web_fetch'),
      call('web_fetch', { url: 'http://127.0.0.1/a' }),
    )
    expect((await session.projections()).todos).toEqual(todos)
    expect([first.text, second.text]).toEqual(Array(2).fill(expect.stringContaining('call it again')))
    expect([searched.text, fetched.text]).toEqual([
      expect.stringContaining('About tides'),
      expect.stringContaining('The page itself'),
    ])
    expect(model.last.tools.slice(6)).toEqual(['todo_write', 'web_search', 'web_fetch'])
    expect(new Set(model.requests.map(({ system }) => system)).size).toBe(1)
  })

  test('ask_user_question reaches the user', async ({ session }) => {
    session.onQuestion = () => [{ id: 'tea', selected: ['Green'] }]
    const questions = [{ id: 'tea', question: 'Which tea?', options: [{ label: 'Black' }, { label: 'Green' }] }]
    const [answer] = await run(session, call('ask_user_question', { questions }))
    expect(answer.text).toContain('Green')
  })

  test('plan mode brings its text and its tool, and ends on approval', async ({ model, session }) => {
    await session.command('/plan')
    const [result] = await run(session, call('exit_plan_mode', { plan: '# Paint\nPaint it.' }))
    expect(result.isError).toBe(false)
    expect(JSON.stringify(session.questions)).toContain('Paint it.')
    // On this route a changed prompt follows the history.
    const prompts = model.requests.map(
      ({ system, messages }) => messages.findLast(({ role }) => role === 'system')?.text ?? system,
    )
    expect(prompts.map((text) => occurrences(text, 'You are in plan mode.'))).toEqual([1, 0])
  })

  test('a goal goes on for further rounds until the model completes it', async ({ model, session }) => {
    const complete = ({ toolResults }: ModelRequest) => {
      const { id, revision } = JSON.parse(toolResults.at(-1)?.text ?? '').goal
      return { calls: [call('update_goal', { goal_id: id, revision, action: 'complete' })] }
    }
    const create = call('create_goal', { objective: 'Count the stars' })
    model.script(
      { calls: [create] },
      { calls: [create] },
      'Started',
      { calls: [call('get_goal')] },
      complete,
      'Counted',
    )
    await session.prompt('Keep at it')
    const round = await session.turn(2)
    expect(round).toMatchObject({ text: 'Counted', toolResults: [{ isError: false }, { isError: false }] })
    expect(round.toolResults[1]?.text).toContain('complete')
  })

  test.for([
    ['ptc', ['read', 'bash', 'edit', 'write', 'tool_search', 'ask_user_question'], 'glob'],
    ['cordis', ['read', 'bash', 'edit', 'write', 'tool_search', 'ask_user_question'], 'cordis_inspect_list'],
    ['minimal', ['bash', 'tool_search'], 'read_image'],
  ] as const)('the %s preset works with its own tools', async ([preset, declared, listed], { world, host, model }) => {
    const session = await host.session({ preset })
    const results = await run(
      session,
      [bash('echo hi; touch ../outside/x'), call('working_directory')],
      call('working_directory'),
    )
    expect(model.requests[0]?.tools.filter((name) => name !== 'skill')).toEqual(declared)
    expect(model.last.system).toContain(listed)
    expect(model.last.text).not.toContain('run_code')
    expect(results[0].text).toMatch(/^hi\n.*Read-only file system/s)
    expect(results[2].text).toContain(world.workspace)
  })

  test('what was loaded stays loaded after a restart, and the request keeps its prefix', async ({
    world,
    host,
    model,
  }) => {
    world.write('hay.txt', 'a needle')
    const before = []
    for (const route of ['deepseek-official/deepseek-flash', 'pi-chat/mock', 'pi-anthropic/mock']) {
      const session = await host.session({ model: route })
      await run(
        session,
        load('grep', 'todo_write'),
        [read('hay.txt'), bash('exit 2', { run_in_background: null })],
        load('glob'),
      )
      before.push({ session, request: model.last })
    }
    await host.restart()
    for (const { session, request } of before) {
      model.reset()
      const [found] = await run(session, call('grep', { pattern: 'needle' }))
      expect(found).toMatchObject({ isError: false, text: expect.stringContaining('hay.txt') })
      expect(prefixOf(model.requests[0] as ModelRequest, request.messages.length)).toEqual(prefixOf(request))
    }
  })
})

/** What a reader of the log learns of one turn with a failed attempt and two tool calls. */
async function audit(host: Host, route: string, pathKey: string) {
  const calls = [bash('exit 3', { description: 'Fail' }), call('read', { [pathKey]: 'missing' })]
  host.world.model.script(
    { status: 503 },
    { calls, usage: { input: 100, output: 20, cached: 7 } },
    { text: 'Done', usage: { input: 150, output: 5 } },
  )
  const turn = await (await host.session({ model: route })).prompt('Audit')
  const tokens = ({ inputTokens, outputTokens, cacheReadTokens = 0 }: Json) => [
    inputTokens,
    outputTokens,
    cacheReadTokens,
  ]
  return {
    events: turn.types.filter((type) => /^(step|assistant|llm)\//.test(type)),
    tokens: turn.data('assistant/message').map(({ step, usage }) => [step, ...tokens(usage)]),
    failures: turn.data('llm/retry').map(({ step, retry, failure }) => [step, retry, failure.code]),
    tools: turn.toolResults.map(({ name, isError, text }) => [name, isError, /\[exit code: \d+\]$/.exec(text)?.[0]]),
  }
}

test('a search by name loads only that tool, and in a long session a load brings all the rest', async ({
  session,
  model,
}) => {
  await run(session, call('tool_search', { query: 'todo_write' }))
  expect(model.last.tools.slice(model.requests[0].tools.length)).toEqual(['todo_write'])

  await session.prompt('A long story. '.repeat(3000))
  expect(model.last.tools).not.toContain('workflow')
  await run(session, call('tool_search', { query: 'glob' }))
  expect(model.last.text).toContain('"name":"workflow"')
})

test('beside the built-in loop, the first request is at most a third and the log tells an auditor the same', async ({
  host,
  model,
}) => {
  const withPi = await audit(host, 'deepseek-official/deepseek-flash', 'path')
  const onPiRoute = await audit(host, 'pi-anthropic/mock', 'path')
  const piBytes = model.requests[0]?.bytes
  await host.restart({ plugin: false })
  model.reset()
  const builtIn = await audit(host, 'deepseek-official/deepseek-flash', 'file_path')

  expect(model.last.tools).toContain('workflow')
  expect(piBytes).toBeLessThanOrEqual((model.requests[0]?.bytes ?? 0) / 3)
  expect(builtIn).toMatchObject({
    tokens: [
      [1, 100, 20, 7],
      [2, 150, 5, 0],
    ],
    failures: [[1, 1, 'SERVER']],
  })
  expect(withPi).toEqual(builtIn)
  expect(onPiRoute).toEqual(builtIn)
})

describe('the other modes', () => {
  const setUp = (hostTools: string) => ({
    plugin: true,
    plugins: [],
    config: { hostTools },
    rows: [mcpRow('vault', 2)],
  })

  test('direct declares every tool, and no search', async ({ world, host, model }) => {
    world.write('.dsh/skills/brew/SKILL.md', skillFile('brew', 'How to brew tea', 'Boil water'))
    await host.restart(setUp('direct'))
    const [found] = await run(await host.session(), call('mcp__vault__tool_2', { query: 'x' }))
    expect(found.text).toBe('tool_2 found x')
    expect(model.last.tools).toEqual(expect.arrayContaining(['read', 'grep', 'workflow', 'subagent', 'skill']))
    expect(model.last.text).not.toMatch(/tool_search|more_tools/)
    expect(model.last.tools).toEqual(model.requests[0]?.tools)
  })

  test("off leaves pi's own tools, confined, and pi lists DSH's skills", async ({ world, host, model }) => {
    world.write('.dsh/skills/brew/SKILL.md', skillFile('brew', 'How to brew tea', 'Boil water'))
    await host.restart(setUp('off'))
    const [missing] = await run(await host.session(), [call('todo_write'), bash('touch ../outside/off')])
    expect(model.last.tools).toEqual(['read', 'bash', 'edit', 'write'])
    expect(missing.text).toContain('not found')
    expect(world.exists('../outside/off')).toBe(false)
    expect(model.last.text).not.toMatch(/run_in_background|mcp__vault|subagent|`skill`/)
    expect(occurrences(model.last.text, 'How to brew tea')).toBe(1)
    expect(model.last.system).toContain(world.path('.dsh/skills/brew/SKILL.md'))
  })
})
