import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { splitLines } from '../../src/protocol/lines.ts'

test('gives back every record, however the bytes are cut', () => {
  const records = fc.array(fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), fc.constant('\u2028\u2029\r\n你好🧑‍🚀')))
  const check = fc.property(records, fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (values, sizes) => {
    const sent = values.map((value) => JSON.stringify(value))
    const bytes = Buffer.from(`${sent.map((line) => `${line}\n`).join('')}unfinished`)
    const lines = []
    const feed = splitLines((line) => lines.push(line))
    for (let at = 0, index = 0; at < bytes.length; at += sizes[index++ % sizes.length]) {
      feed(bytes.subarray(at, at + sizes[index % sizes.length]))
    }
    expect(lines).toEqual(sent)
  })
  fc.assert(check, { seed: 1 })
})

test('the limit is on one line, and is met before the line ends', () => {
  const lines = []
  const feed = splitLines((line) => lines.push(line), 8)
  feed(Buffer.from('12345678\n12345678\n1234'))
  expect(lines).toHaveLength(2)
  expect(() => feed(Buffer.from('56789'))).toThrow(/longer than the limit/)
})
