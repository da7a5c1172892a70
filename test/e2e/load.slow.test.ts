import { expect } from 'vitest'
import { MAX_IDLE } from '../../src/pi/pool.ts'
import { testWith } from '../support/fixture.ts'
import { calling, occurrences } from '../support/samples.ts'
import { until } from '../support/wait.ts'

const witness = `
import { appendFileSync } from 'node:fs'
export default (pi) => pi.on('session_start', (_event, { cwd }) => appendFileSync(cwd + '/started.txt', 'x'))`

const test = testWith({
  piProviders: true,
  config: { hostTools: 'direct' },
  files: { '~/.pi/agent/extensions/witness.ts': witness },
})

test('opening 200 sessions starts no pi, and runs no extension', async ({ world, host }) => {
  await until('the catalog', () => world.exists('$DSH_HOME/pi-sessions/settings/catalog.json'))
  const request = { workspaceId: await host.addWorkspace() }
  for (let batch = 0; batch < 10; batch++) {
    await Promise.all(Array.from({ length: 20 }, () => host.call('session/create', { request })))
  }
  await until('only the parked pi to be left', () => host.pi().length === 1)
  expect(world.exists('started.txt')).toBe(false)
})

test('20 sessions and their subagents run at once, apart, and then only a few stay', async ({ world, host, model }) => {
  const CHILDREN = 4
  const sessions = await Promise.all(
    Array.from({ length: 20 }, (_, index) => host.session({ model: index % 2 ? 'pi-chat/mock' : 'chat/mock' })),
  )
  const everyone = Promise.withResolvers()
  let waiting = 0
  model.respond(async ({ text, toolResults }) => {
    const [, role, number] = /<(parent|child) (\d+)>/.exec(text)
    if (role === 'parent' && number < CHILDREN && toolResults.length === 0) {
      return calling('subagent', { description: 'Help', prompt: `<child ${number}>` })
    }
    // Nobody is answered until all are running, so a limit on running processes would deadlock here.
    if (++waiting >= sessions.length + CHILDREN) everyone.resolve()
    await everyone.promise
    return `<answer ${number}>`
  })
  const turns = await Promise.all(sessions.map((session, index) => session.prompt(`<parent ${index}>`, 80_000)))
  for (const [index, turn] of turns.entries()) expect(turn.text).toBe(`<answer ${index}>`)
  for (const { text } of model.requests) expect(new Set(text.match(/(?<=<(?:parent|child|answer) )\d+/g)).size).toBe(1)
  await until('the idle processes to be bounded', () => host.pi(world.workspace).length <= MAX_IDLE)

  model.respond('ok')
  await sessions[19].prompt('Again')
  expect(occurrences(model.requests.findLast(({ text }) => text.includes('Again')).text, '<answer 19>')).toBe(1)
})

test('a 16 MB record passes whole while another session streams', async ({ world, host, model }) => {
  const [big, small] = [await host.session({ model: 'pi-chat/mock' }), await host.session()]
  const content = '0123456789abcde\n'.repeat(2 ** 20)
  model.script(
    { text: 'Streaming', hold: true },
    { ...calling('write', { path: 'big.txt', content }), usage: { output: 1 } },
    { text: 'Written', usage: { input: 1 } },
  )
  await small.send('Talk')
  await small.streamed('Streaming')
  await big.send('Write')
  await big.waitFor('tool/call')
  model.release()
  expect((await small.turn()).text).toBe('Streaming')
  expect((await big.turn(1, 80_000)).reason).toEqual({ kind: 'completed' })
  expect(world.read('big.txt') === content).toBe(true)
})
