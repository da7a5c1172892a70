import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { type Change, cardFor, outcomeToPi } from '../../src/translate/tool-results.ts'

const place = { cwd: '/w', resolve: (path: string) => `/w/${path}`, language: () => 'ts' }
const outcome = (text: string, isError = false) => ({ content: [{ type: 'text' as const, text }], isError })
const card = (name: string, args: Record<string, unknown>, text: string, isError = false, change?: Change) =>
  cardFor({ name, arguments: args }, outcome(text, isError), place, change)

test('a failed command is a result with an exit code, and a timeout stays an error', () => {
  expect(card('bash', {}, 'no\n\nCommand exited with code 2', true)).toMatchObject(outcome('no\n[exit code: 2]'))
  expect(card('bash', {}, 'Command timed out after 1 seconds', true)).toEqual({ meta: { cwd: '/w' } })
})

test.for([
  ['a\r\nb\r\n', undefined, [1, 2], 2],
  ['a\nb\n\n[7 more lines in file. Use offset=5 to continue.]', 3, [3, 4], 11],
  ['a\nb\n\n[Showing lines 1-2 of 90 (50.0KB limit). Use offset=3 to continue.]', 0, [1, 2], 90],
] as const)('a read of %j gets numbered lines', ([text, offset, [first, second], totalLines]) => {
  const lines = [
    { number: first, text: 'a' },
    { number: second, text: 'b' },
  ]
  expect(card('read', { path: 'a.ts', offset }, text).meta).toEqual({
    path: '/w/a.ts',
    offset: first,
    lines,
    totalLines,
    lang: 'ts',
  })
})

test('each edit of a call gets a diff, and a failed call gets none', () => {
  const edits = [
    { oldText: 'a', newText: 'b' },
    { oldText: 'c', newText: '' },
  ]
  expect(card('edit', { path: 'f', edits }, 'Done').meta).toEqual({
    path: '/w/f',
    diffs: edits.map((each) => ({ path: '/w/f', ...each })),
  })
  expect(card('edit', { path: 'f', edits }, 'No match', true)).toEqual({})
})

test('a write over a file shows the changed lines with their context', () => {
  const lines = (text: string) => [...text].join('\n')
  const meta = (before: string | null) =>
    card('write', { path: 'f' }, 'Done', false, { before, after: lines('12345X789ab') }).meta
  expect(meta(lines('123456789ab'))).toMatchObject({
    diffs: [{ oldText: lines('3456789'), newText: lines('345X789') }],
  })
  expect(meta(null)).toMatchObject({ diffs: [] })
})

test('grep groups its matches by file, without the lines of context', () => {
  const text =
    'a.ts-1- see b.ts:9: here\na.ts:2: x: 1\nmy-2-b.ts:3: y\na.ts:4: z\n\n[3 matches limit reached. Use limit=6 for more]'
  expect(card('grep', {}, text).meta).toEqual({
    shape: 'matches',
    files: [
      {
        path: 'a.ts',
        matches: [
          { lineNumber: 2, line: 'x: 1' },
          { lineNumber: 4, line: 'z' },
        ],
      },
      { path: 'my-2-b.ts', matches: [{ lineNumber: 3, line: 'y' }] },
    ],
    truncated: true,
    total: 3,
  })
})

// Texts and paths that imitate the markers of either side.
const marker = fc.constantFrom(
  '\n\nCommand exited with code 1',
  '\n[exit code: 007]',
  '</path>\n<type>file</type>\n<content>\n',
  '\n</content>',
  '\n\n[2 more lines in file.]',
  '$1$&',
  '\n',
)
const text = fc
  .array(fc.oneof(marker, fc.string({ unit: 'binary', maxLength: 4 })), { maxLength: 5 })
  .map((parts) => parts.join(''))

test('every result comes back from the log as pi gave it', () => {
  const name = fc.constantFrom('bash', 'powershell', 'read', 'write', 'edit', 'grep', 'ls')
  const property = fc.property(
    name,
    text,
    fc.array(text, { maxLength: 2 }),
    fc.boolean(),
    (name, path, texts, isError) => {
      const original = { content: texts.map((text) => ({ type: 'text' as const, text })), isError }
      const { meta, shape, ...changed } = cardFor({ name, arguments: { path } }, original, place)
      expect(outcomeToPi({ ...original, ...changed }, { ...meta, pi: { shape } })).toEqual(original)
    },
  )
  fc.assert(property, { seed: 4, numRuns: 3000 })
})
