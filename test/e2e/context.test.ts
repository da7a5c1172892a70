import { symlinkSync } from 'node:fs'
import { expect } from 'vitest'
import { call, read, run, skillFile } from '../support/calls.ts'
import { testWith } from '../support/fixture.ts'
import type { ModelRequest } from '../support/model/request.ts'
import { occurrences } from '../support/samples.ts'

const waker = `export default (pi) => pi.registerCommand('wake', {
  handler: async () => pi.sendMessage({ customType: 'wake', content: 'Wake up', display: true }, { triggerTurn: true }),
})`
const persona = {
  id: 'persona',
  name: '@deepseek-ai/dsh-persona',
  config: { prefix: 'You are a lighthouse keeper on {{model}}.' },
}
const skill = (folder: string, name: string) => [
  `${folder}/${name}/SKILL.md`,
  skillFile(name, `About ${name}.`, `Body of ${name}.`),
]

const test = testWith({
  rows: [
    {
      insert: [
        { id: 'preset-keeper', name: '@deepseek-ai/dsh-agent-preset', config: { id: 'keeper', plugins: [persona] } },
      ],
    },
  ],
  files: {
    '$DSH_HOME/AGENTS.md': 'Rule of DSH home',
    '~/.agents/AGENTS.md': 'Rule of all agents',
    '../AGENTS.md': 'Rule above the project',
    '.git/HEAD': 'ref: refs/heads/main',
    'AGENTS.md': '\uFEFFRule of the project\r\n规则：保持简洁。\r\nقاعدة 🌊\r\n',
    'CLAUDE.md': 'Rule under another name',
    'lib/AGENTS.md': 'Rule of lib',
    'lib/code.txt': 'code',
    '~/.pi/agent/extensions/waker.ts': waker,
    '~/.pi/agent/settings.json': { compaction: { keepRecentTokens: 1 } },
    ...Object.fromEntries([
      skill('~/.agents/skills', 'shared'),
      skill('$DSH_HOME/skills', 'of-dsh'),
      skill('~/.pi/agent/skills', 'of-pi'),
      skill('.dsh/skills', 'of-project'),
    ]),
  },
})

const ALWAYS = [
  ...['of DSH home', 'of all agents', 'above the project', 'of the project', 'under another name'].map(
    (each) => `Rule ${each}`,
  ),
  '规则：保持简洁。',
  'قاعدة 🌊',
  ...['shared', 'of-dsh', 'of-pi', 'of-project'].map((name) => `About ${name}.`),
]
const expectOnce = ({ text }: ModelRequest, ...more: string[]) =>
  expect([...ALWAYS, ...more].map((part) => `${occurrences(text, part)} ${part}`)).toEqual(
    [...ALWAYS, ...more].map((part) => `1 ${part}`),
  )

test('each AGENTS.md and skill reaches the model once, also after a compaction', async ({ world, model, session }) => {
  symlinkSync(world.path('~/.agents/AGENTS.md'), world.path('~/.pi/agent/AGENTS.md'))
  await run(session, call('glob'), read('lib/code.txt'), read('lib/code.txt'))
  expect(model.requests[0]?.text).not.toContain('Rule of lib')
  for (const request of model.requests) expectOnce(request)
  expectOnce(model.last, 'Rule of lib')

  await session.command('/wake')
  await session.turn(2)
  expect(model.last.text).toContain('Wake up')
  expectOnce(model.last, 'Rule of lib')

  expect(await session.command('/compact')).toMatchObject({ kind: 'success' })
  model.requests = []
  await run(session, read('lib/code.txt'))
  expect(model.last.text).toContain('Scripted summary')
  for (const request of model.requests) expectOnce(request)
  expectOnce(model.last, 'Rule of lib', 'Current DSH file policy')
})

test('a session in a subfolder gets each once, and hears of a change', async ({ world, host, model }) => {
  const session = await host.session({ workspace: world.path('lib') })
  await session.prompt('One')
  expectOnce(model.last, 'Rule of lib')
  world.write('lib/AGENTS.md', 'A newer rule')
  await session.prompt('Two')
  expectOnce(model.last, 'Rule of lib', 'A newer rule')
})

test('a skill is loaded by the model, or by its name after a slash', async ({ model, session }) => {
  const [loaded] = await run(session, call('skill', { name: 'of-dsh' }))
  expect(loaded.text).toContain('Body of of-dsh.')
  await session.prompt('/shared now')
  expectOnce(model.last, 'Body of shared.')
})

test("a preset's persona reaches the model, and its lack of tools is kept", async ({ host, model }) => {
  await (await host.session({ preset: 'keeper' })).prompt('Hello')
  expect(occurrences(model.last.system, 'You are a lighthouse keeper on deepseek-flash.')).toBe(1)
  expect(model.last.tools.filter((name) => name !== 'tool_search')).toEqual([])
  expect(occurrences(model.last.text, 'Rule of the project')).toBe(1)
})
