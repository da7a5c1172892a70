// The measures that have a target.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../../../test/support/wait.ts'
import { type Bench, type Measures, type Row, record } from '../bench.ts'
import { DshSide } from '../dsh-side.ts'
import { figure, type Line, median, type Samples } from '../report.ts'
import type { Chat, Side } from '../side.ts'
import { residentMb } from '../usage.ts'
import { answer, assertHistory, printCall, timeSteps, warmChat } from '../work.ts'

/** A user's pause before a new session. */
const PAUSE_MS = 1500
/** One turn is too short to time alone, so a sample is the median of this many. */
const TURNS_PER_SAMPLE = 5
const MEMORY_REPS = 3

const ms = (label: string, bySide: Line['bySide'], share?: number): Line => ({
  label,
  unit: 'ms',
  bySide,
  target: share ? { share } : undefined,
})

async function timeTurns(bench: Bench, side: Side, chat: Chat) {
  await bench.quiet()
  const times = []
  for (let turn = 0; turn < TURNS_PER_SAMPLE; turn++) {
    const { sent, ended } = await answer(side, chat)
    times.push(ended - sent)
  }
  return { turn: median(times) }
}

async function timeFirstToken(side: Side, open: () => Promise<Chat>) {
  const start = performance.now()
  return (await answer(side, await open())).firstToken - start
}

function parkedPi({ world: { host, workspace } }: Side) {
  const working = host.pi(workspace).map(({ pid }) => pid)
  return host.pi().flatMap(({ pid }) => (working.includes(pid) ? [] : [pid]))
}

async function assertSandboxed(side: Side) {
  const { call } = printCall(side, 'bash')
  call.args = { ...call.args, command: 'touch inside ../outside/escaped' }
  side.world.model.script({ calls: [call] })
  await (await side.chat()).prompt('Write two files.')
  assert(side.world.exists('inside') && !side.world.exists('../outside/escaped'), `${side.name} has no sandbox`)
}

export const core: Record<string, Row> = {
  async request(bench) {
    const sample = async (side: Side) => {
      await warmChat(side)
      return { size: side.world.model.last.bytes / 1000 }
    }
    const { size } = await bench.rounds(await bench.all(), sample, { ...bench.options, reps: 1, warmups: 0 })
    return [{ label: 'First request', unit: 'kB', bySide: size, target: { share: 0.33 } }]
  },

  async reply(bench) {
    const text = Array.from({ length: bench.options.deltas }, (_, index) => `w${index % 1000} `)
    const stream = async (side: Side, chat: Chat) => {
      await answer(side, chat)
      side.world.model.script({ text })
      await bench.quiet()
      const exchange = await chat.prompt('Write at length.')
      assert(exchange.text === text.join('') && exchange.streamed === exchange.text, 'The reply is incomplete')
      return exchange.ended - exchange.sent
    }
    const { dsh, pi } = await bench.rounds(await bench.all(), async (side) => {
      const dsh = await stream(side, await side.chat())
      // The other two sides have one kind of route only.
      if (!(side instanceof DshSide && side.name === 'plugin')) return { dsh, pi: dsh }
      const pi = await stream(side, await side.chat(`pi-${bench.piRoute}`))
      assert.match(side.world.model.last.provider, /^pi-/)
      return { dsh, pi }
    })
    return [ms(`Reply of ${figure(text.length)} deltas, DSH route`, dsh, 0.4), ms('The same, pi route', pi, 0.75)]
  },

  async 'new-session'(bench) {
    const { usual, cold } = await bench.rounds(await bench.all(), async (side): Promise<Measures> => {
      await Promise.all([sleep(PAUSE_MS), bench.quiet()])
      const usual = await timeFirstToken(side, () => side.chat())
      if (side.name !== 'plugin') return { usual }

      const parked = await until('a parked pi', () => parkedPi(side)[0])
      await bench.quiet()
      process.kill(parked, 'SIGKILL')
      await bench.quiet()
      assert.deepEqual(parkedPi(side), [], 'A pi is parked, so this start would not be cold')
      return { usual, cold: await timeFirstToken(side, () => side.chat()) }
    })
    return [
      ms('New session: create and first token', usual, 2),
      ms('The same with no pi parked (a cold start)', cold),
      {
        ...ms('New session, as a share of the cold start', usual && { plugin: usual.plugin }, 0.5),
        rival: cold?.plugin,
      },
    ]
  },

  async turn(bench) {
    const { turn } = await bench.rounds(await bench.all(), async (side) => timeTurns(bench, side, await warmChat(side)))
    return [ms('Warm turn, after 1 turn', turn, 1.1)]
  },

  async 'long-turn'(bench) {
    const { turns } = bench.options
    const chats = new Map<Side, Chat>()
    for (const side of await bench.all()) chats.set(side, await (await side.history(turns))())
    for (const [side, chat] of chats) await answer(side, chat)
    const { turn } = await bench.rounds([...chats.keys()], async (side) => {
      const measures = await timeTurns(bench, side, chats.get(side) as Chat)
      assertHistory(side, turns)
      return measures
    })
    return [ms(`Warm turn, after ${figure(turns)} turns`, turn, 1.1)]
  },

  async step(bench) {
    const sides = await bench.all()
    for (const side of sides) if (side instanceof DshSide) await assertSandboxed(side)
    const { read, bash } = await bench.rounds(sides, async (side) => {
      const chat = await warmChat(side)
      const time = async (tool: string) => {
        await bench.quiet()
        return (await timeSteps(side, chat, tool, bench.options.steps)).step
      }
      return { read: await time('read'), bash: await time('bash') }
    })
    return [ms('Step with `read`', read, 1.1), ms('Step with `bash`, sandboxed except in bare pi', bash, 1.1)]
  },

  async restart(bench) {
    const { turns } = bench.options
    const openers = new Map<Side, () => Promise<Chat>>()
    for (const side of await bench.all()) {
      openers.set(side, await side.history(turns))
      // The first load also fills DSH's caches on the disk, which a real history would have.
      await timeFirstToken(side, openers.get(side) as () => Promise<Chat>)
      await side.world.host.stop()
    }
    const sample = async (side: Side) => {
      await side.start()
      await bench.quiet()
      const resume = await timeFirstToken(side, openers.get(side) as () => Promise<Chat>)
      assertHistory(side, turns)
      await side.world.host.stop()
      return { resume }
    }
    const { resume } = await bench.rounds([...openers.keys()], sample, { ...bench.options, warmups: 0 })
    return [ms(`First token after a restart, ${figure(turns)} turns`, resume, 1.25)]
  },

  async boot(bench) {
    const sides = await bench.hosts()
    await bench.quiet()
    await Promise.all(sides.map(({ world }) => world.host.stop()))
    const { boot, atOnce } = await bench.rounds(sides, async (side) => {
      const { host, runs } = side.world
      const start = performance.now()
      const started = host.start()
      const dsh = runs.at(-1)
      assert(dsh)
      const printed = dsh.until('the web address', () => dsh.stdout.includes('dsh web: http') && performance.now())
      const [url] = await Promise.all([printed, started])
      const atOnce = await timeFirstToken(side, () => side.chat())
      await host.stop()
      await dsh.survivors()
      return { boot: url - start, atOnce }
    })
    return [ms("DSH's boot, to its URL", boot, 1.1), ms('First token of a session created at that moment', atOnce)]
  },

  async memory(bench) {
    const { reps, rest } = bench.options
    // Memory needs no quiet machine, so the rounds rest side by side. Each is read at the same age.
    const samples: Samples = {}
    const read = async (side: Side) => {
      await sleep(rest * 1000)
      const { all, host, pi } = side.pids()
      assert.equal(pi.length, side.name === 'plugin' ? 1 : 0, `${side.name} has ${pi.length} pi processes at rest`)
      const tree = residentMb(all)
      record(samples, side.name, { tree, withoutPi: tree - residentMb(pi), host: residentMb(host) })
    }
    const readings = []
    for (let round = 0; round < Math.min(reps, MEMORY_REPS); round++) {
      readings.push(...(await bench.hosts()).map((side) => read(side).catch((error) => error)))
    }
    for (const failure of await Promise.all(readings)) assert.ifError(failure)
    return [
      { label: `Resident memory after ${rest} s of rest, whole process tree`, unit: 'MB', bySide: samples.tree },
      { label: 'The same without the parked pi', unit: 'MB', bySide: samples.withoutPi, target: { plus: 20 } },
      { label: 'The host alone', unit: 'MB', bySide: samples.host, target: { plus: 20 } },
    ]
  },
}
