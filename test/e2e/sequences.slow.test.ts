import * as fc from 'fast-check'
import { expect } from 'vitest'
import { testWith } from '../support/fixture.ts'
import { stillRunning } from '../support/processes.ts'
import { cacheKey, calling, occurrences } from '../support/samples.ts'
import { until } from '../support/wait.ts'

const SEQUENCES = Number(process.env.DSH_TEST_SEQUENCES ?? 8)
const SEED = Number(process.env.DSH_TEST_SEED ?? 7)
const ROUTES = [
  'deepseek-official/deepseek-flash',
  'chat/mock',
  'pi-chat/mock',
  'pi-anthropic/mock',
  'pi-responses/mock',
]

// A budget this small lets /compact work on a short conversation.
const settings = { compaction: { keepRecentTokens: 20 }, retry: { maxRetries: 1, baseDelayMs: 1 } }
const test = testWith({ piProviders: true, files: { '~/.pi/agent/settings.json': settings } })

const action = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      do: fc.constant('prompt'),
      reply: fc.constantFrom('text', 'tool', 'load', 'retry', 'error'),
    }),
  },
  { weight: 6, arbitrary: fc.record({ do: fc.constant('hold'), tool: fc.boolean() }) },
  { weight: 5, arbitrary: fc.record({ do: fc.constantFrom('steer', 'stop', 'release') }) },
  { weight: 3, arbitrary: fc.record({ do: fc.constant('select'), route: fc.constantFrom(...ROUTES) }) },
  { weight: 4, arbitrary: fc.record({ do: fc.constantFrom('compact', 'kill') }) },
)

/** One session under test, and what the user knows of it. */
class Run {
  sent = []
  compacted = false
  holding = false

  constructor(world, session, folder) {
    Object.assign(this, { world, model: world.model, session, folder })
  }

  say(mode = 'queue') {
    this.sent.push(`<said ${this.sent.length}>`)
    return this.session.send(`${this.sent.at(-1)} ${'and so on '.repeat(12)}`, mode)
  }

  async settle() {
    this.model.respond('ok')
    this.model.release()
    await this.session.idle()
    this.model.reset()
    this.holding = false
  }

  async prompt({ reply }) {
    if (this.holding) return this.say()
    const replies = {
      text: [{ reasoning: 'Hm', text: 'Answer' }],
      tool: [{ reasoning: 'Hm', ...calling('bash', { command: 'echo out; exit 2' }) }],
      load: [calling('todo_write')],
      retry: [{ status: 503 }],
      error: [{ status: 401 }],
    }
    this.model.script(...replies[reply])
    await this.say()
    await this.model.next()
    await this.settle()
  }

  async hold({ tool }) {
    if (this.holding) return
    this.model.script({ text: 'Partial', ...(tool && calling('bash', { command: 'echo held' })), hold: true })
    await this.say()
    await this.model.next()
    this.holding = true
  }

  async steer() {
    await this.say('steer')
    if (!this.holding) await this.settle()
  }

  async stop() {
    // After a restart, DSH has no agent to stop until the session is used.
    await this.session.stop().catch((error) => expect(!this.holding && error.message).toContain('not attached'))
    await this.settle()
  }

  release() {
    return this.settle()
  }

  select({ route }) {
    return this.session.selectModel(route)
  }

  async compact() {
    const { sourceEventSeq } = await this.session.command('/compact')
    this.compacted ||= sourceEventSeq !== undefined
  }

  async kill() {
    const victims = this.world.host.pi(this.folder)
    for (const { pid } of victims) process.kill(pid, 'SIGKILL')
    await until('pi to die', () => stillRunning(victims).length === 0)
    await this.settle()
  }

  /** Gives the request of a prompt that is sent once all else has been answered. */
  async probe() {
    await this.settle()
    await this.say()
    await this.model.until('the prompt to be sent', () => this.model.requests.at(-1)?.text.includes(this.sent.at(-1)))
    await this.session.idle()
    expect((await this.session.events('turn/end')).at(-1).data.reason).toEqual({ kind: 'completed' })
    for (const text of this.sent)
      expect(this.compacted ? [0, 1] : [1], text).toContain(occurrences(this.model.last.text, text))
    return this.model.last
  }

  /** A pi route sends pi's own context, so there a live pi and a rebuilt one can be compared. */
  async expectRebuildToEqualLive(endPi) {
    const live = cacheKey(await this.probe())
    await endPi()
    expect(cacheKey(await this.probe()).slice(0, live.length)).toEqual(live)
  }
}

test('any sequence of actions delivers each message once, and leaves a log that rebuilds the same context', {
  timeout: 60_000 + SEQUENCES * 20_000,
}, async ({ world, host }) => {
  const sequence = fc.record({
    actions: fc.array(action, { minLength: 3, maxLength: 10 }),
    /** A restart takes seconds, so only some sequences have one. Its place is taken modulo their length. */
    restartAt: fc.oneof({ weight: 7, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: fc.nat() }),
    crash: fc.boolean(),
    route: fc.constantFrom(...ROUTES.slice(2)),
  })
  let count = 0
  const check = fc.asyncProperty(sequence, async ({ actions, restartAt, crash, route }) => {
    const folder = world.path(`../run${count++}`)
    world.write(`${folder}/AGENTS.md`, 'Be brief.')
    const run = new Run(world, await host.session({ workspace: folder }), folder)
    await run.select({ route: ROUTES[count % ROUTES.length] })
    for (const [index, each] of actions.entries()) {
      if (index === restartAt % actions.length) {
        // Only a flushed log survives a crash, and a request is what flushes it for certain.
        if (crash) await run.settle().then(() => run.hold({}))
        await (crash ? host.kill() : host.stop())
        await host.start()
        await run.settle()
      }
      await run[each.do](each)
    }
    await run.settle()
    await run.select({ route })
    await run.expectRebuildToEqualLive(() => run.kill())
  })
  await fc.assert(check, { seed: SEED, numRuns: SEQUENCES, endOnFailure: true })
})
