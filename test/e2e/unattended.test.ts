import { readdirSync } from 'node:fs'
import { expect } from 'vitest'
import { Acp } from '../support/acp.ts'
import { bash, call, edit, read, write } from '../support/calls.ts'
import { testWith } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import { mcpServer } from '../support/mcp.ts'
import { within } from '../support/wait.ts'

const test = testWith({ files: { 'note.txt': 'milk' } })

test('delegation over ACP: two read-only conversations, a cancel, and a clean exit', async ({ shared: world }) => {
  const { model } = world
  world.configure({ env: { DSH_PERMISSION_MODE: 'read-only' } })
  const acp = await Acp.start(world)
  const apples = await acp.session([{ name: 'shelf', ...mcpServer(2), env: [] }])
  const pears = await acp.session()

  const lookUp = { calls: [call('mcp__shelf__tool_2', { query: 'cider' })] }
  model.script(lookUp, lookUp, 'Found')
  expect(await acp.prompt(apples, 'About apples')).toMatchObject({ stopReason: 'end_turn', text: 'Found' })
  expect(model.last.toolResults[1]?.text).toBe('tool_2 found cider')

  const escalated = bash('touch b', { sandbox_permissions: 'workspace-write', justification: 'Needed.' })
  model.script(
    { calls: [bash('touch a'), escalated, write('c'), edit('note.txt', ['milk', 'tea'])] },
    { calls: [read('note.txt')] },
  )
  await acp.prompt(pears, 'About pears')
  expect(model.last.toolResults.map(({ isError }) => isError === true)).toEqual([true, true, true, true, false])
  expect(acp.permissions.map(({ sessionId }) => sessionId)).toEqual([pears, pears, pears])

  await acp.prompt(apples, 'More')
  expect(model.last.text).toContain('About apples')
  expect(model.last.raw).not.toContain('pears')

  model.script({ text: 'Half', hold: true })
  const cancelled = acp.prompt(pears, 'More')
  const held = await model.next()
  expect(held.text).toContain('About pears')
  expect(held.text).not.toMatch(/apples|mcp__shelf/)
  acp.cancel(pears)
  expect((await within('the cancel', cancelled, { timeoutMs: 5000 })).stopReason).toBe('cancelled')
  await model.until('the request to end', () => held.closedEarly)

  expect(acp.rpc.dsh.pi(world.workspace)).toHaveLength(2)
  expect(await within('the exit', acp.close(), { timeoutMs: 5000 })).toBe(0)
  expect(await acp.rpc.dsh.survivors()).toEqual([])
  expect(acp.rpc.noise).toEqual([])
  expect(readdirSync(world.workspace)).toEqual(['note.txt'])
  expect(world.read('note.txt')).toBe('milk')
})

test('with no sandbox back end, commands are refused', async ({ shared: world }) => {
  const noBackEnd = `export const inject = ['sandbox']
    export function apply({ sandbox }) { sandbox.internals.chain = [] }`
  world.configure({ env: {}, plugins: [noBackEnd] })
  world.model.script({ calls: [bash('touch ran')] })
  expect((await headless(world, 'Go')).code).toBe(0)
  expect(world.model.last.toolResults).toMatchObject([
    { isError: true, text: expect.stringContaining('no sandbox backend') },
  ])
  expect(world.exists('ran')).toBe(false)
})
