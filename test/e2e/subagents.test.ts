import { expect } from 'vitest'
import { bash, call, run, skillFile, write } from '../support/calls.ts'
import { testWith } from '../support/fixture.ts'
import { mcpRow } from '../support/mcp.ts'
import type { ModelRequest } from '../support/model/request.ts'
import type { Reply, ScriptedModel } from '../support/model/server.ts'
import { routeRows } from '../support/rows.ts'
import { occurrences } from '../support/samples.ts'
import type { World } from '../support/world.ts'

const plugin = (name: string, config?: object, id = name) => ({ id, name: `@deepseek-ai/dsh-${name}`, config })
const preset = (id: string, agentOptions: object) => {
  const plugins = [plugin('tool-subagent-control'), plugin('tool-subagent', { provider: 'spawn', agentOptions })]
  return plugin('agent-preset', { id, plugins }, `preset-${id}`)
}
const extension = `export default (pi) => pi.registerTool({ name: 'note', label: 'Note', description: 'Takes a note',
  parameters: { type: 'object', properties: {} }, execute: async () => ({ content: [{ type: 'text', text: 'noted' }] }) })`

/** Adds the route `hasty`, which is `chat` with little patience. */
function withHastyRoute({ model }: World) {
  const [row] = routeRows(model.origin, {})
  row.config.providers.hasty = { ...row.config.providers.chat, streamIdleTimeoutMs: 50 }
  return row
}

const test = testWith({
  piProviders: true,
  rows: (world) => [
    withHastyRoute(world),
    mcpRow('vault', 27),
    {
      insert: [
        preset('responses', { provider: 'responses', model: 'mock', maxTokens: 777 }),
        preset('pi-responses', { provider: 'pi-responses', model: 'mock', maxTokens: 777 }),
      ],
    },
  ],
  files: {
    '.dsh/skills/vault/SKILL.md': skillFile('vault', 'Looks things up in the vault.', 'Ask mcp__vault__tool_27.'),
    '~/.pi/agent/extensions/note.ts': extension,
  },
})

const isChild = ({ text }: ModelRequest) => text.includes('You are a delegated subagent')
const spawn = (prompt: string, tool = 'subagent') => call(tool, { description: 'A task', prompt })
const childId = ({ toolResults }: ModelRequest) =>
  toolResults.map(({ text }) => /started subagent (\S+)/.exec(text)?.[1]).find(Boolean)

/** Gives the parent and each child, known by its task, a script of its own. */
function cast(model: ScriptedModel, parent: Reply[], children: Record<string, Reply[]>) {
  model.respond((request) => {
    const task = Object.keys(children).find((each) =>
      request.messages.some((m) => m.role === 'user' && m.text.includes(each)),
    )
    return (isChild(request) ? children[task ?? ''] : parent)?.shift() ?? 'Nothing more'
  })
}
const heard = (model: ScriptedModel, ...parts: string[]) =>
  model.until(`the parent to hear ${parts}`, () =>
    model.requests.find((r) => !isChild(r) && parts.every((part) => r.text.includes(part))),
  )
const calls = (...list: ReturnType<typeof call>[]) => ({ calls: list })

test('a knowledge vault: a skill, 27 MCP tools and two subagents on a slow local route', async ({
  world,
  host,
  model,
}) => {
  // Far shorter than the silence below, so the test fails if one of pi's limits applies to a route of DSH's.
  const settings = world.read('~/.pi/agent/settings.json')
  world.write('~/.pi/agent/settings.json', { httpIdleTimeoutMs: 50, retry: { provider: { timeoutMs: 50 } } })
  const session = await host.session({ model: 'chat/mock' })
  const lookUp = (tool: number, query: string) => calls(call(`mcp__vault__tool_${tool}`, { query }))
  const report = ({ toolResults }: ModelRequest) => ({ text: `Report: ${toolResults.at(-1)?.text}`, hold: true })
  cast(
    model,
    [
      { ...calls(call('skill', { name: 'vault' })), delayMs: 500 },
      calls(call('tool_search', { query: 'vault shelf 27', limit: 1 }), call('subagent')),
      lookUp(27, 'index'),
      calls(spawn('Find tides'), spawn('Find moons')),
    ],
    {
      'Find tides': [lookUp(1, 'tides'), lookUp(1, 'tides'), report],
      'Find moons': [lookUp(2, 'moons'), lookUp(2, 'moons'), report],
    },
  )
  const turn = await session.prompt('Study the vault')
  expect(turn.types).not.toContain('llm/retry')
  expect(turn.toolResults.map(({ text }) => text)).toEqual(
    expect.arrayContaining([expect.stringContaining('Ask mcp__vault'), 'tool_27 found index']),
  )
  await model.until(
    'both reports',
    () => model.requests.filter((r) => isChild(r) && r.toolResults.length === 2).length >= 2,
  )
  const pis = host.pi(world.workspace).length
  model.release()
  await heard(model, 'Report: tool_1 found tides', 'Report: tool_2 found moons')
  world.write('~/.pi/agent/settings.json', settings)

  expect(pis).toBe(3)
  expect(occurrences(model.requests[0]?.system ?? '', 'mcp__vault__tool_')).toBe(27)
  expect(model.requests[0]?.tools.join()).not.toContain('mcp__vault')
  expect(new Set(model.requests.map(({ path, headers }) => `${path} ${headers.authorization}`))).toEqual(
    new Set(['/chat/v1/chat/completions Bearer sk-scripted-route']),
  )
})

test("the route's own timeout ends a silence", async ({ host, model }) => {
  model.respond({ delayMs: 600_000 })
  const { reason } = await (await host.session({ model: 'hasty/mock' })).prompt('Hello')
  expect(reason).toMatchObject({ kind: 'error', error: { code: 'TIMEOUT' } })
})

test.for(['responses', 'pi-responses'])(
  'private subagents stay on their route %s, with its token limit',
  async (route, { host, model }) => {
    const session = await host.session({ preset: route })
    await session.prompt('The door code is 4711')
    cast(model, [calls(spawn('Sort the files')), calls(spawn('Sort the files'))], {
      'Sort the files': [{ reasoning: 'Private thought', text: 'Sorted' }],
    })
    await session.prompt('Delegate')
    await heard(model, 'Sorted')

    expect(model.requests.filter(isChild)).toMatchObject([{ provider: route, body: { max_output_tokens: 777 } }])
    expect(model.requests.filter(isChild)[0]?.raw).not.toContain('4711')
    const toDeepSeek = model.all.filter(({ provider }) => provider !== route)
    expect(toDeepSeek.filter(({ raw }) => /You are a delegated subagent|Private thought/.test(raw))).toEqual([])
    expect(toDeepSeek.filter(({ kind, text }) => kind !== 'chat' && text.includes('Sort the files'))).toEqual([])
  },
)

test("a fork knows the conversation, has its parent's consent, and can ask nobody", async ({
  world,
  model,
  session,
}) => {
  await run(session, call('subagent_fork'), call('note'))
  const escalated = bash('touch ../outside/child', {
    sandbox_permissions: 'danger-full-access',
    justification: 'Needed.',
  })
  cast(model, [calls(spawn('Carry on', 'subagent_fork'))], {
    'Carry on': [calls(call('note'), write('../outside/child'), escalated, write('inside')), 'Carried'],
  })
  await session.prompt('Delegate')
  await heard(model, 'Carried')
  const last = model.requests.findLast(isChild) as ModelRequest
  const nobody = expect.stringContaining('nobody can be asked')
  expect(last.toolResults.slice(1).map(({ text }) => text)).toEqual([
    'noted',
    'noted',
    nobody,
    nobody,
    expect.stringContaining('wrote'),
  ])
  expect(occurrences(last.text, 'You are a delegated subagent')).toBe(1)
  expect(world.exists('../outside/child')).toBe(false)
  expect(session.host.approvals).toEqual([])
})

test('a subagent works in the background, is interrupted, and takes a follow-up', async ({ model, session }) => {
  const toParent = calls(call('send_message', { agent_id: session.id, message: 'Now in French' }))
  cast(model, [calls(spawn('Write a poem')), calls(spawn('Write a poem'))], {
    'Write a poem': [{ text: 'Roses', hold: true }, toParent, 'Voilà'],
  })
  expect((await session.prompt('Delegate')).reason.kind).toBe('completed')
  const held = await model.until('the child', () => model.requests.find(isChild))
  const agent_id = childId(model.requests.findLast((request) => !isChild(request)) as ModelRequest)
  await run(session, call('interrupt_agent', { agent_id }))
  await model.until('its request to end', () => held.closedEarly)
  const [child] = await session.children()
  expect((await child?.turn(1))?.reason.kind).toBe('aborted')
  await session.idle()

  const followUp = calls(call('send_message', { agent_id, message: 'Try another language' }))
  cast(model, [followUp], { 'Try another language': [toParent, 'Voilà'] })
  await session.send('Again')
  await heard(model, 'Now in French', 'Voilà')
  expect(model.requests.findLast(isChild)?.text).toContain('Write a poem')
})

test("a workflow's agent answers through structured output", async ({ model, session }) => {
  const schema = { type: 'object', properties: { moons: { type: 'number' } }, required: ['moons'] }
  const workflow = call('workflow', {
    meta: { name: 'count', description: 'Counts moons' },
    script: `return await agent('Count the moons', { schema: ${JSON.stringify(schema)} })`,
  })
  cast(model, [calls(workflow), calls(workflow)], {
    'Count the moons': [calls(call('structured_output', { moons: 95 }))],
  })
  const { toolResults } = await session.prompt('Count')
  expect(toolResults[1]?.text).toMatch(/"moons": ?95/)
  expect(model.requests.filter(isChild)).toHaveLength(1)
})
