import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { callToDsh, callToPi, convertBlock, parseCall } from '../../src/translate/tool-calls.ts'

const edits = [
  { oldText: 'a', newText: 'b' },
  { oldText: 'c', newText: 'd' },
]
const block = (text: string, name = 'read') => ({ type: 'tool-call' as const, id: 'c1', name, arguments: text })

test.for([
  ['bash', { command: '\n ls -l\npwd' }, { description: 'ls -l' }],
  ['bash', { command: ' ' }, { description: 'Run a command' }],
  ['bash', { command: `a${'🌊'.repeat(100)}` }, { description: `a${'🌊'.repeat(79)}` }],
  ['read', { path: 'a.ts', offset: 2 }, { file_path: 'a.ts' }],
  ['write', { path: 'a.ts', content: '' }, { file_path: 'a.ts' }],
  ['edit', { path: 'a.ts', edits }, { file_path: 'a.ts', old_string: 'a\nc', new_string: 'b\nd' }],
  ['grep', { pattern: 'x' }, {}],
  ['read', { path: 7 }, {}],
] as const)('%s %j gains %j and nothing else', ([name, args, added]) => {
  expect(callToDsh({ name, arguments: args })).toEqual({ name, arguments: { ...args, ...added } })
})

test("PowerShell takes DSH's name, and nulls are kept from the card", () => {
  expect(callToDsh({ name: 'powershell', arguments: { command: 'dir' } }).name).toBe('pwsh')
  expect(callToDsh({ name: 'read', arguments: { path: 'a', limit: null } }).arguments).not.toHaveProperty('limit')
})

test("the built-in loop's calls stay as they are", () => {
  for (const logged of [block('{"file_path": "a"}'), block('{"command": "ls", "description": "List"}', 'bash')]) {
    expect(convertBlock(logged, callToPi)).toBe(logged)
  }
})

test.for(['{"path": "a', '[]', 'null', '"text"'])('the arguments %s are left alone', (text) => {
  expect(parseCall(block(text))).toBeUndefined()
  expect(convertBlock(block(text), callToDsh)).toEqual(block(text))
})

// Few names, keys and values, so that a model's own keys often collide with the added ones.
const name = fc.constantFrom('bash', 'powershell', 'pwsh', 'read', 'write', 'edit', 'grep', 'constructor')
const key = fc.constantFrom(
  ...'command description path file_path edits old_string new_string pi_call __proto__ 1'.split(' '),
)
const value = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom('a', 'b', null, edits, [null], { name: 'read', arguments: {} }) },
  fc.string({ unit: 'binary' }),
  fc.jsonValue({ maxDepth: 2 }),
)
const call = fc.record({ name, arguments: fc.array(fc.tuple(key, value), { maxLength: 8 }).map(Object.fromEntries) })

test('every call comes back from the log byte for byte', () => {
  const property = fc.property(call, ({ name, arguments: args }) => {
    const original = block(JSON.stringify(args), name)
    expect(convertBlock(convertBlock(original, callToDsh), callToPi)).toEqual(original)
  })
  fc.assert(property, {
    seed: 4,
    numRuns: 3000,
    examples: [[{ name: 'pwsh', arguments: { command: 'a', description: 'a' } }]],
  })
})
