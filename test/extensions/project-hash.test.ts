import { execFileSync } from 'node:child_process'
import {
  linkSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import * as fc from 'fast-check'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { MAX_PROJECT_BYTES, MAX_PROJECT_FILES } from '../../src/extensions/file-ledger.ts'
import { fingerprintProject } from '../../src/extensions/project-hash.ts'

type Files = Record<string, string | object>

let sandbox: string
let root: string
beforeEach(() => {
  sandbox = realpathSync(mkdtempSync(join(tmpdir(), 'project hash ')))
  root = join(sandbox, 'project')
  mkdirSync(root)
  vi.stubEnv('HOME', sandbox)
})
afterEach(() => {
  vi.unstubAllEnvs()
  rmSync(sandbox, { recursive: true })
})

function write(files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), typeof content === 'string' ? content : JSON.stringify(content))
  }
}

function link(name: string, target: string): void {
  mkdirSync(dirname(join(root, name)), { recursive: true })
  symlinkSync(target, join(root, name))
}

const hash = async () => (await fingerprintProject(root))?.hash
const extension = (source: string): Files => ({ '.pi/extensions/a.ts': source })
const settings = (value: object): Files => ({ '.pi/settings.json': value })
const server = (value: object): Files => ({ '.pi/mcp.json': { mcpServers: { broken: 1, tools: value } } })

/** Whether creating the file changes the hash, and whether editing it then does. */
async function noticed(name: string): Promise<boolean[]> {
  const before = await hash()
  write({ [name]: '// one' })
  const created = await hash()
  write({ [name]: '// two' })
  return [created !== before, (await hash()) !== created]
}

test('skills, themes and empty folders need no consent', async () => {
  expect(await fingerprintProject(root)).toBeUndefined()
  write({ '.pi/skills/a/SKILL.md': 'a', '.pi/themes/a.json': {}, '.agents/skills/b/SKILL.md': 'b', 'AGENTS.md': 'c' })
  mkdirSync(join(root, '.pi/extensions'))
  expect(await fingerprintProject(root)).toBeUndefined()
})

test("pi's user folder is not project content in the home folder", async () => {
  vi.stubEnv('HOME', root)
  write({ '.pi/agent/extensions/a.ts': '', '.pi/agent/settings.json': {} })
  expect(await fingerprintProject(root)).toBeUndefined()
  write(settings({ prompts: ['.'] }))
  expect(await noticed('.pi/agent/sessions/a.jsonl')).toEqual([false, false])
})

test('names the top-level things', async () => {
  write({ ...extension('import "../../lib.ts"'), 'lib.ts': '', 'tools/a.ts': '', '.pi/SYSTEM.md': '' })
  write(settings({ extensions: ['../tools', '../absent', '!b.ts'], packages: ['npm:a'] }))
  expect((await fingerprintProject(root))?.files).toEqual([
    '.pi/extensions',
    '.pi/settings.json',
    '.pi/SYSTEM.md',
    'tools',
  ])
})

test.each<[string, Files]>([
  ['.pi/extensions/a/data/rules.txt', {}],
  ['.pi/settings.json', {}],
  ['.pi/mcp.json', {}],
  ['.pi/SYSTEM.md', {}],
  ['.pi/APPEND_SYSTEM.md', {}],
  ['.pi/prompts/a.md', {}],
  ['.pi/commands/a.md', {}],
  ['.pi/skills/a/run.js', extension('import "../skills/a/run.js"')],
  ['lib/a.ts', extension('export * from "../../lib/a.js"')],
  ['lib/b.js', { ...extension('require("../../lib/b")'), 'lib/b.ts': '' }],
  ['lib.mts', { ...extension("import '../../lib'"), 'lib/index.ts': '' }],
  ['lib/index.tsx', extension('await import( /* lazy */\r\n // why\r\n `../../lib`)')],
  ['lib/c.mjs', extension('import("../../lib/c.mjs?fresh")')],
  ['lib/main.js', { ...extension('import "../../lib"'), 'lib/package.json': { main: 'main' } }],
  ['worker.js', extension('new Worker(new URL("../../worker.js", import.meta.url))')],
  ['../sibling/a.ts', extension('import "../../../sibling/a.ts"')],
  ['src/x.ts', { ...extension('import "#lib/x"'), 'package.json': { imports: { '#lib/*': { node: './src/*.ts' } } } }],
  ['src/y.ts', { ...extension('import "app/y"'), 'package.json': { name: 'app', exports: { './y': './src/y.ts' } } }],
  ['node_modules/@s/a/data.bin', extension('import "@s/a/sub"')],
  ['node_modules/a.js', extension('createRequire(import.meta.url)("a")')],
  ['.pi/node_modules/a/index.js', { ...extension('import "a"'), 'node_modules/a/index.js': '' }],
  ['node_modules/undeclared/index.js', { ...extension('import "a"'), 'node_modules/a/x.js': 'require("undeclared")' }],
  [
    'node_modules/a-linux/a.node',
    { ...extension('import "a"'), 'node_modules/a/package.json': { optionalDependencies: { 'a-linux': '1' } } },
  ],
  ['node_modules/typebox/index.js', { '.pi/extensions/a/index.js': 'import "typebox"' }],
  ['src/entry.ts', { '.pi/extensions/a/package.json': { pi: { extensions: ['../../../src/entry.ts'] } } }],
  ['tools/a.ts', { '.pi/settings.json': '\uFEFF{\r\n"packages": 1, "extensions": [" ../tools "]\r\n}\r\n' }],
  ['docs/a.md', settings({ prompts: ['~/project/docs'] })],
  ['kit/extensions/a.ts', settings({ packages: [{ source: '../kit' }] })],
  ['kit/index.ts', settings({ packages: ['../kit'] })],
  ['src/new.ts', { ...settings({ packages: ['..'] }), 'package.json': { pi: { extensions: ['src/*.ts'] } } }],
  ['bin/shell', settings({ shellPath: './bin/shell' })],
  ['.pi/npm/node_modules/a/index.js', settings({ packages: ['npm:a'] })],
  ['.pi/npm/.npmrc', settings({ packages: ['npm:a'] })],
  ['.pi/git/example.com/a/b/index.ts', settings({ packages: ['git:example.com/a/b'] })],
  ['my tools/run.py', server({ command: 'python', args: ['my tools/run.py'] })],
  ['mcp/b.js', { ...server({ command: 'node', args: ['.'], cwd: 'mcp' }), 'mcp/index.js': 'require("./b")' }],
  ['start.sh', server({ command: 'sh', args: ['-c', 'true && ./start.sh'] })],
  ['token.sh', server({ url: 'http://127.0.0.1', headers: { Authorization: '!echo $(./token.sh)' } })],
  ['node_modules/@s/mcp/cli.js', server({ command: 'npx', args: ['-y', '@s/mcp@1'] })],
])('covers %s', async (name, files) => {
  write(files)
  expect(await noticed(name)).toEqual([true, true])
})

test.each<[string, Files]>([
  ['.pi/skills/a/SKILL.md', {}],
  ['.pi/themes/a.json', settings({ themes: ['themes'] })],
  ['lib/a.test.ts', extension('import "../../lib/a"')],
  ['package.json', extension('import "a"; path.resolve("../..")')],
  ['node_modules/next/index.js', extension('const direction = "next"')],
  ['node_modules/typebox/index.js', extension('import { Type } from "typebox"')],
  ['../node_modules/a/index.js', extension('import "a"')],
  ['skills/a/SKILL.md', { ...settings({ packages: ['..'] }), 'package.json': { pi: { skills: ['skills'] } } }],
  ['index.js', server({ command: 'npx', args: ['files', '.'] })],
])('ignores %s', async (name, files) => {
  write({ '.pi/SYSTEM.md': '', ...files })
  expect(await noticed(name)).toEqual([false, false])
})

test.each([
  ['.pi/package.json', { name: 'a', exports: './skills/a.js' }],
  ['lib/package.json', { main: 'other.js' }],
])('a new %s that redirects an import changes the hash', async (name, manifest) => {
  write({ ...extension('import "a"; import "../../lib"'), 'lib/index.js': '', 'node_modules/a/index.js': '' })
  const before = await hash()
  write({ [name]: manifest })
  expect(await hash()).not.toBe(before)
})

test('installing packages changes the hash but not the source hash', async () => {
  write(settings({ packages: ['npm:a'] }))
  const before = await fingerprintProject(root)
  write({ '.pi/npm/package.json': { dependencies: { a: '1' } }, '.pi/npm/node_modules/a/index.js': '' })
  const installed = await fingerprintProject(root)
  expect(installed?.hash).not.toBe(before?.hash)
  expect(installed?.sourceHash).toBe(before?.sourceHash)
  write(settings({ packages: ['npm:b'] }))
  expect((await fingerprintProject(root))?.sourceHash).not.toBe(before?.sourceHash)
})

describe('unusual files', () => {
  test('a link counts as its target, which imports from its own folder', async () => {
    write({ '../shared/a.ts': 'import "./b.ts"' })
    link('.pi/extensions/a.ts', '../../../shared/a.ts')
    expect(await noticed('../shared/b.ts')).toEqual([true, true])
  })

  test('moving a link between two covered files changes the hash', async () => {
    write({ '.pi/extensions/lib/a.ts': 'a', '.pi/extensions/lib/b.ts': 'b' })
    link('.pi/extensions/on.ts', 'lib/a.ts')
    const before = await hash()
    rmSync(join(root, '.pi/extensions/on.ts'))
    link('.pi/extensions/on.ts', 'lib/b.ts')
    expect(await hash()).not.toBe(before)
  })

  test("follows pnpm's links", async () => {
    write({ ...extension('import "a"'), 'node_modules/.pnpm/a/node_modules/a/index.js': 'require("b")' })
    link('node_modules/a', '.pnpm/a/node_modules/a')
    link('node_modules/.pnpm/a/node_modules/b', '../../b/node_modules/b')
    expect(await noticed('node_modules/.pnpm/b/node_modules/b/index.js')).toEqual([true, true])
  })

  test('loops, pipes and devices do not hang it', async () => {
    write({ ...extension('import "./a.ts"; import "./pipe"'), '.pi/extensions/package.json': { main: 'again' } })
    link('.pi/extensions/self.ts', 'self.ts')
    link('.pi/extensions/again', '.')
    link('.pi/extensions/zero.ts', '/dev/zero')
    execFileSync('mkfifo', ['.pi/extensions/pipe.ts', '.pi/settings.json'], { cwd: root })
    expect(await noticed('.pi/extensions/b.ts')).toEqual([true, true])
  })

  test('refuses too many files', { timeout: 30_000 }, async () => {
    write({ '.pi/prompts/0': '', '.pi/prompts/1': '' })
    const prompt = (index: number) => join(root, `.pi/prompts/${index}`)
    for (let index = 2; index <= MAX_PROJECT_FILES; index++) linkSync(prompt(index % 2), prompt(index))
    await expect(hash()).rejects.toThrow('exceed 50000 files (reached at .pi/prompts)')
  })

  test('refuses too much data, and says where it is', async () => {
    write({ '.pi/extensions/model.bin': '' })
    truncateSync(join(root, '.pi/extensions/model.bin'), MAX_PROJECT_BYTES + 1)
    await expect(hash()).rejects.toThrow('exceed 500 MiB (reached at .pi/extensions/model.bin)')
  })
})

test('in any import graph, an edit changes the hash exactly when the extension reaches the file', async () => {
  const names = ['.pi/extensions/a.ts', '.pi/b.ts', 'c.ts', 'src/d.ts', 'src/e/index.ts', 'src/e/f.ts']
  const file = fc.constantFrom(...names)
  const edge = fc.record({
    from: file,
    to: file,
    statement: fc.constantFrom('import x from "%"', "require('%')", 'import(`%`)', 'export {x} from"%"'),
    ending: fc.constantFrom('.ts', '.js', ''),
  })
  await fc.assert(
    fc.asyncProperty(fc.array(edge, { minLength: 3, maxLength: 14 }), file, async (edges, edited) => {
      const source = (name: string) =>
        edges
          .filter(({ from }) => from === name)
          .map(({ to, statement, ending }) => {
            const path = ending ? to.replace('.ts', ending) : to.replace(/(\/index)?\.ts/, '')
            return statement.replace('%', `./${relative(dirname(name), path)}`)
          })
          .join('\n')
      const reached = new Set(names.slice(0, 1))
      for (const name of reached) for (const { from, to } of edges) if (from === name) reached.add(to)

      write(Object.fromEntries(names.map((name) => [name, source(name)])))
      const before = await hash()
      write({ [edited]: `${source(edited)}\n// edited` })
      expect((await hash()) !== before).toBe(reached.has(edited))
    }),
    { seed: 1, numRuns: 80 },
  )
})
