// Steps at ten times the usual size.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { crc32, deflateSync } from 'node:zlib'
import { mcpRow } from '../../../test/support/mcp.ts'
import { type Bench, type Row, timed } from '../bench.ts'
import type { DshSide } from '../dsh-side.ts'
import { figure, type Line } from '../report.ts'
import type { Chat, Side } from '../side.ts'
import { residentMb } from '../usage.ts'
import { answer, assertHistory, caller, printCall, timeSteps, warmChat } from '../work.ts'

const IMAGE_SIDE = 256

/** Times `read` steps in one prepared session on each side. `check` looks at the last request. */
async function stepLines(
  bench: Bench,
  sides: Side[],
  label: string,
  prepare: (side: Side) => Promise<Chat>,
  check?: (side: Side) => void,
): Promise<Line[]> {
  const chats = new Map<Side, Chat>()
  for (const side of sides) chats.set(side, await prepare(side))
  const { step, host, pi } = await bench.rounds(sides, async (side) => {
    await bench.quiet()
    const measures = await timeSteps(side, chats.get(side) as Chat, 'read', bench.options.steps)
    check?.(side)
    return measures
  })
  return [
    { label: `Step, ${label}`, unit: 'ms', bySide: step },
    { label: '… processor time in the host', unit: 'ms', bySide: host },
    { label: '… processor time in pi', unit: 'ms', bySide: pi },
  ]
}

/** A PNG of noise, about 200 kB like a screenshot. */
function noisePng() {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data])
    return Buffer.concat([word(data.length), body, word(crc32(body))])
  }
  const scanlines = Array.from({ length: IMAGE_SIDE }, () => [Buffer.of(0), randomBytes(IMAGE_SIDE * 3)])
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([word(IMAGE_SIDE), word(IMAGE_SIDE), Buffer.of(8, 2, 0, 0, 0)])),
    chunk('IDAT', deflateSync(Buffer.concat(scanlines.flat()))),
    chunk('IEND', Buffer.of()),
  ])
}

async function liveHeapMb({ world: { host } }: Side) {
  const seen = host.output.length
  host.client.dsh.child.kill('SIGWINCH')
  return Number(await host.until('the heap', () => /heap (\d+) bytes/.exec(host.output.slice(seen))?.[1])) / 2 ** 20
}

export const scale: Record<string, Row> = {
  baseline: async (bench) => stepLines(bench, await bench.all(), 'short session', warmChat),

  async messages(bench) {
    const turns = Math.ceil(bench.options.messages / 2)
    const prepare = async (side: Side) => {
      const chat = await (await side.history(turns))()
      await answer(side, chat)
      return chat
    }
    const check = (side: Side) => assertHistory(side, turns)
    return stepLines(bench, await bench.all(), `${figure(turns * 2)} messages`, prepare, check)
  },

  async mcp(bench) {
    const { mcp } = bench.options
    const prepare = async (side: Side) => {
      await bench.quiet()
      const chat = await side.chat()
      side.world.model.respond(caller([{ name: `mcp__vault__tool_${mcp}`, args: { query: 'keys' } }], 'Found'))
      assert.equal((await chat.prompt('Look it up.')).results.at(-1)?.text, `tool_${mcp} found keys`)
      return chat
    }
    return stepLines(bench, await bench.hosts({ rows: [mcpRow('vault', mcp)] }), `${mcp} MCP tools`, prepare)
  },

  async images(bench) {
    const { images } = bench.options
    const prepare = async (side: Side) => {
      const chat = await side.chat()
      for (let image = 0; image < images; image++) {
        const picture = { type: 'image', mediaType: 'image/png', data: noisePng().toString('base64') }
        await answer(side, chat, [{ type: 'text', text: 'Look at this.' }, picture])
      }
      return chat
    }
    const check = ({ world }: Side) => assert.equal(world.model.last.images, images)
    // DeepSeek's route would try to upload each image, which the scripted model does not serve.
    const sides = await bench.all({ defaultModel: 'anthropic/mock' }, 'anthropic/mock')
    return stepLines(bench, sides, `${images} images, Anthropic messages`, prepare, check)
  },

  async growth(bench) {
    const half = Math.ceil(bench.options.long / 2)
    const sample = async (side: DshSide) => {
      const chat = await warmChat(side)
      const grow = async () => {
        const before = await liveHeapMb(side)
        for (let turn = 0; turn < half; turn++) {
          side.world.model.reset()
          await (turn % 10 ? answer(side, chat) : timeSteps(side, chat, 'read', 1))
        }
        return (await liveHeapMb(side)) - before
      }
      return {
        first: await grow(),
        second: await grow(),
        pi: residentMb(side.world.host.pi(side.world.workspace).map(({ pid }) => pid)),
      }
    }
    const sides = await bench.hosts({
      rows: [{ insert: [{ id: 'heap', name: join(import.meta.dirname, '../heap.mjs') }] }],
    })
    const { first, second, pi } = await bench.rounds(sides, sample, { ...bench.options, reps: 1, warmups: 0 })
    return [
      { label: `Growth of the host's live heap in ${figure(half)} turns`, unit: 'MB', bySide: first },
      { label: `… in the next ${figure(half)}`, unit: 'MB', bySide: second },
      {
        label: "… resident memory of the session's pi by then",
        unit: 'MB',
        bySide: pi?.plugin && { plugin: pi.plugin },
      },
    ]
  },

  async sessions(bench) {
    const { sessions, steps } = bench.options
    const sample = async (side: DshSide) => {
      const prints = Array.from({ length: sessions }, () =>
        Array.from({ length: steps }, () => printCall(side, 'read')),
      )
      const { model } = side.world
      // Every session waits here for the last to start, so that all of them then step at once.
      const allStarted = Promise.withResolvers<void>()
      let waiting = 0
      let started = 0
      let memory = 0
      model.respond(async ({ text, toolResults }) => {
        if (toolResults.length === 0 && ++waiting === sessions) {
          started = performance.now()
          side.mayHaveStartedPi()
          await bench.quiet()
          memory = residentMb(side.pids().all)
          allStarted.resolve()
        }
        await allStarted.promise
        const next = prints[Number(text.match(/Session number (\d+)/)?.[1])]?.[toolResults.length]
        return next ? { calls: [next.call] } : 'Done'
      })
      await bench.quiet()
      const start = performance.now()
      const turns = Promise.all(
        prints.map(async (own, index) => {
          const { results } = await (await side.chat()).prompt(`Session number ${index}`)
          assert(own.every(({ mark }, step) => results[step]?.text.includes(mark)))
        }),
      )
      await Promise.race([allStarted.promise, turns])
      const [stepping] = await timed(() => turns)
      return { start: started - start, step: stepping / steps, memory }
    }
    const { start, step, memory } = await bench.rounds(await bench.hosts(), sample)
    return [
      { label: `${sessions} new sessions at once, to the last one's request`, unit: 'ms', bySide: start },
      { label: '… one step in all of them', unit: 'ms', bySide: step },
      { label: '… resident memory, whole process tree', unit: 'MB', bySide: memory },
    ]
  },
}
