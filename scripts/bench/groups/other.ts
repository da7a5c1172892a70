// Everything else that a user waits for, in each profile that has it.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { Acp } from '../../../test/support/acp.ts'
import { headless } from '../../../test/support/headless.ts'
import type { ModelRequest } from '../../../test/support/model/request.ts'
import { type Row, timed } from '../bench.ts'
import type { DshSide } from '../dsh-side.ts'
import type { Line, Samples } from '../report.ts'
import { answer, caller, scriptSteps } from '../work.ts'

const TASK = ['read', 'bash', 'read', 'bash', 'read']
const TASK_LABEL = `task of ${TASK.length} tool calls`
const CHILD_PROMPT = 'Work as the child.'
const OTHER_ROUTE = 'chat/plain'

const linesOf = (profile: string, samples: Samples): Line[] =>
  Object.entries(samples).map(([label, bySide]) => ({ label: `${profile}: ${label}`, unit: 'ms', bySide }))

async function timeTask(side: DshSide, run: (prompt: string) => Promise<unknown>) {
  const check = scriptSteps(side, TASK)
  const [time] = await timed(() => run('Go through the notes.'))
  check()
  side.mayHaveStartedPi()
  return time
}

/** From the model's call of `subagent` to the child's first request. */
async function timeSubagent(side: DshSide, run: (prompt: string) => Promise<unknown>, thinkingMs = 0) {
  const { model } = side.world
  const parent = caller([{ name: 'subagent', args: { description: 'Look', prompt: CHILD_PROMPT } }], 'Delegated')
  const isChild = ({ messages }: ModelRequest) => messages[0]?.text.includes(CHILD_PROMPT)
  let called = 0
  let asked = 0
  model.respond(async (request) => {
    if (isChild(request)) {
      asked ||= performance.now()
      return 'The child is done.'
    }
    const reply = parent(request)
    if (reply.calls?.[0]?.name !== 'subagent') return reply
    await sleep(thinkingMs)
    called = performance.now()
    return reply
  })
  await run('Delegate this.')
  await model.until("the child's request", () => model.requests.some(isChild))
  side.mayHaveStartedPi()
  assert(called > 0 && asked > called, 'No subagent was started')
  return asked - called
}

export const other: Record<string, Row> = {
  async web(bench) {
    const samples = await bench.rounds(await bench.hosts(), async (side) => {
      const { host, model } = side.world
      const times: Record<string, number> = {}
      const time = async <T>(label: string, work: () => Promise<T>) => {
        await bench.quiet()
        const [ms, result] = await timed(work)
        times[label] = ms
        return result
      }

      const catalog = await time('open the model selector', () => host.call('session/modelCatalog'))
      assert(JSON.stringify(catalog).includes('deepseek-flash'))
      const chat = await side.chat()
      const { session } = chat
      const commands = await time('list the `/` commands of a new session', () => session.commands())
      assert(commands.some(({ name }) => name === 'compact'))
      const permission = await time('run `/permission`', () => session.command('/permission workspace-write'))
      assert.equal(permission.kind, 'success')
      await bench.quiet()
      times[`${TASK_LABEL}, new session`] = await timeTask(side, (prompt) => chat.prompt(prompt))

      model.script({ text: 'Half', hold: true })
      await session.send('Start on it.')
      await session.streamed('Half')
      const [, stopped] = await time('Stop, to the end of the turn', () =>
        Promise.all([session.stop(), session.turn()]),
      )
      assert.equal(stopped.reason.kind, 'aborted')

      await time('fork, and a turn in the fork', async () => answer(side, await side.open((await session.fork()).id)))
      assert(model.last.toolResults.length === TASK.length, 'The fork lacks its history')

      // pi keeps the latest 20,000 tokens, so there must be more than that to compact.
      for (const part of ['one', 'two', 'three']) await answer(side, chat, `${part} `.repeat(15_000))
      const compacted = await time('`/compact`', () => session.command('/compact'))
      assert.equal(compacted.kind, 'success', compacted.text)
      await time('the turn after it', () => answer(side, chat))
      assert(model.last.text.includes('Scripted summary'), 'The summary was not sent')

      await time('pick another model, and a turn on it', async () => {
        await session.selectModel(OTHER_ROUTE)
        await answer(side, chat)
      })
      assert.equal(model.last.model, 'plain')

      const parent = await side.chat()
      await answer(side, parent)
      await bench.quiet()
      times['start a subagent'] = await timeSubagent(side, (prompt) => parent.prompt(prompt))
      await bench.quiet()
      return times
    })
    return linesOf('Web', samples)
  },

  async headless(bench) {
    const samples = await bench.rounds(await bench.pair(), async (side) => {
      const run = async (prompt: string) => {
        const { code, stderr } = await headless(side.world, prompt)
        assert.equal(code, 0, stderr)
      }
      await bench.quiet()
      const task = await timeTask(side, run)
      await bench.quiet()
      const atOnce = await timeSubagent(side, run)
      await bench.quiet()
      side.world.model.reset()
      return {
        [`${TASK_LABEL}, from launch to exit`]: task,
        'start a subagent at once': atOnce,
        'start one after the model has taken 1 s': await timeSubagent(side, run, 1000),
      }
    })
    return linesOf('Headless', samples)
  },

  async acp(bench) {
    const samples = await bench.rounds(await bench.pair(), async (side) => {
      const { model } = side.world
      const [launch, acp] = await timed(() => Acp.start(side.world))
      side.booted()
      await bench.quiet()
      const [create, id] = await timed(() => acp.session())
      const run = async (prompt: string) => assert.equal((await acp.prompt(id, prompt)).stopReason, 'end_turn')
      const task = await timeTask(side, run)

      model.script({ text: 'Half', hold: true })
      const held = acp.prompt(id, 'Start on it.')
      await model.next()
      await bench.quiet()
      acp.cancel(id)
      const [stop, { stopReason }] = await timed(() => held)
      assert.equal(stopReason, 'cancelled')

      await bench.quiet()
      const [pick] = await timed(() => acp.selectModel(id, OTHER_ROUTE).then(() => run('Go on.')))
      assert.equal(model.last.model, 'plain')

      await bench.quiet()
      const subagent = await timeSubagent(side, run)
      await bench.quiet()
      const [exit, code] = await timed(() => acp.close())
      assert.equal(code, 0)
      return {
        'launch, to the answer to `initialize`': launch,
        'create a session': create,
        [`${TASK_LABEL}, new session`]: task,
        'Stop, to the end of the turn': stop,
        'pick another model, and a turn on it': pick,
        'start a subagent': subagent,
        exit,
      }
    })
    return linesOf('ACP', samples)
  },
}
