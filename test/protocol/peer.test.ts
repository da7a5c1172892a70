import { once } from 'node:events'
import { duplexPair } from 'node:stream'
import { setImmediate as tick } from 'node:timers/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { DeltaBuffer } from '../../src/protocol/deltas.ts'
import { Peer } from '../../src/protocol/peer.ts'

function connect(handlers) {
  const [near, far] = duplexPair()
  const faults = []
  const onFault = (error) => faults.push(error.message)
  return {
    caller: new Peer(near, { handlers: {}, onFault }),
    server: new Peer(far, { handlers, onFault }),
    near,
    faults,
  }
}

test('a call waits for the notifications before it, but not for other calls', async () => {
  const seen = []
  const { caller } = connect({
    note: async (text) => seen.push(await tick(text)),
    hang: () => new Promise(() => {}),
    read: () => [...seen],
  })
  void caller.call('hang', null)
  caller.notify('note', 'a')
  caller.notify('note', 'b')
  expect(await caller.call('read', null)).toEqual(['a', 'b'])
})

test('a cancel reaches the handler, and closing fails what is open', async () => {
  const { caller } = connect({
    wait: async (_params, signal) => {
      await once(signal, 'abort')
      throw new Error('gave up')
    },
  })
  const stop = new AbortController()
  const cancelled = caller.call('wait', null, stop.signal)
  const open = caller.call('wait', null)
  await tick()
  stop.abort()
  await expect(cancelled).rejects.toThrow('gave up')
  caller.close(new Error('gone'))
  await expect(open).rejects.toThrow('gone')
  await expect(caller.call('wait', null)).rejects.toThrow('gone')
})

test('any line is either ignored or reported as a fault', async () => {
  const frame = fc.record(
    { id: fc.jsonValue(), method: fc.jsonValue(), cancel: fc.jsonValue(), error: fc.jsonValue() },
    { requiredKeys: [] },
  )
  const line = fc.oneof(
    fc.string(),
    fc.json(),
    frame.map((value) => JSON.stringify(value)),
  )
  const check = fc.asyncProperty(line, async (text) => {
    const { caller, near, faults } = connect({ echo: (value) => value })
    near.write(`${text}\n`)
    expect(await caller.call('echo', 'alive')).toBe('alive')
    expect(faults.length).toBeLessThanOrEqual(1)
  })
  await fc.assert(check, { seed: 2 })

  const { near, faults } = connect({})
  near.write('{"method":"constructor"}\n')
  await tick()
  expect(faults).toEqual(['unknown message "constructor"'])
})

test('merging deltas changes no block and no order', () => {
  const deltas = fc.array(fc.record({ kind: fc.constant('text'), index: fc.nat(2), text: fc.string({ minLength: 1 }) }))
  const characters = (list) => list.flatMap(({ index, text }) => [...text].map((character) => `${index}${character}`))
  const check = fc.property(deltas, (sent) => {
    const merged = []
    const buffer = new DeltaBuffer((batch) => merged.push(...batch))
    for (const delta of sent) buffer.push(delta)
    buffer.flush()
    expect(characters(merged)).toEqual(characters(sent))
    expect(merged.filter(({ index }, at) => merged[at + 1]?.index === index)).toEqual([])
  })
  fc.assert(check, { seed: 3 })
})
