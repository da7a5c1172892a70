import { execFileSync } from 'node:child_process'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { commandLine } from '../../src/pi/shell-quote.ts'

test('leaves plain words bare', () => {
  expect(commandLine(['pi', '--session', '/a/b.jsonl', '@a/b@1.0'], 'linux')).toBe('pi --session /a/b.jsonl @a/b@1.0')
  expect(commandLine(['pi', '--session', 'C:\\a\\b.jsonl'], 'win32')).toBe('pi --session C:\\a\\b.jsonl')
})

test('sh reads back the same words', () => {
  const word = fc.string({ unit: fc.constantFrom(...'a1 \n\t\'"\\$`*?~#&;|<>(){}[]!=-中') })
  fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), (words) => {
      const output = execFileSync('/bin/sh', ['-c', commandLine(['printf', '%s\\0', ...words], 'linux')], { env: {} })
      expect(output.toString().split('\0').slice(0, -1)).toEqual(words)
    }),
    { seed: 1, numRuns: 50 },
  )
})

test.each([
  [['C:\\Program Files\\node.exe', 'C:\\R&D\\cli.js'], "& 'C:\\Program Files\\node.exe' 'C:\\R&D\\cli.js'"],
  [['dsh', '@scope/name', '$HOME', 'a,b', '1kb', '-a.b', ''], "dsh '@scope/name' '$HOME' 'a,b' '1kb' '-a.b' ''"],
  [['pi', "it's", 'it\u2019s'], "pi 'it''s' 'it\u2019\u2019s'"],
])('quotes %j for PowerShell', (argv, line) => {
  expect(commandLine(argv, 'win32')).toBe(line)
})
