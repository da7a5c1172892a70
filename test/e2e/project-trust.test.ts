import { expect } from 'vitest'
import { answer, extensionOf, lend, listed, noticed, notices } from '../support/extensions.ts'
import { testWith } from '../support/fixture.ts'
import type { World } from '../support/world.ts'

const test = testWith({ piProviders: true, defaultModel: 'chat/mock' })

const MAIN = `import { word } from '../../word.js'\n${extensionOf(`
  pi.registerCommand('local', { handler: (_args, ctx) => ctx.ui.notify(word) })
  pi.on('before_agent_start', ({ systemPrompt }) => ({ systemPrompt: systemPrompt + ' The word is ' + word }))`)}`

/** Writes a project whose extension adds a word, which it imports, to the prompt. */
function project(world: World, folder: string, word = 'apple') {
  world.write(`${folder}/.pi/extensions/main.js`, MAIN)
  world.write(`${folder}/word.js`, `export const word = '${word}'`)
  return world.path(folder)
}
const wordOf = ({ model }: World) => /The word is (\w+)/.exec(model.last.system)?.[1]

test('consent is asked once, and again when what pi would run has changed', async ({ world, host }) => {
  const workspace = project(world, '../once')
  const first = await host.session({ workspace })
  await first.prompt('Hello')
  expect(first.questions).toMatchObject([
    { request: { questions: [{ detail: expect.stringContaining('.pi/extensions') }] } },
  ])
  expect(wordOf(world)).toBe('apple')
  await listed(first, 'local')

  const session = await host.session({ workspace })
  await session.prompt('Hello')
  expect([session.questions.length, wordOf(world)]).toEqual([0, 'apple'])

  session.onQuestion = (request) => answer(request, 'Do not load')
  project(world, '../once', 'pear')
  await session.command('/pi reload')
  expect(session.questions[0]?.request.questions[0].question).toContain('changed')
  await noticed(session, 'not trusted')
  await session.prompt('Again')
  expect(wordOf(world)).toBeUndefined()
  expect((await session.command('/pi')).text).toMatch(/Skipped: .*not trusted/)

  session.onQuestion = undefined
  await session.command('/pi reload')
  await session.prompt('Again')
  expect([session.questions.length, wordOf(world)]).toEqual([2, 'pear'])
})

test("pi's saved decision counts for the first content seen, and not for what the model adds", async ({
  world,
  host,
}) => {
  const workspace = project(world, '../saved')
  lend(world, '~/.pi/agent/trust.json', { [workspace]: true })
  host.onQuestion = (request) => answer(request, '')
  const start = async (folder: string) => {
    const session = await host.session({ workspace: folder })
    await session.prompt('Hello')
    return { asked: session.questions.length, word: wordOf(world), notices: await notices(session) }
  }
  expect(await start(workspace)).toEqual({ asked: 0, word: 'apple', notices: [] })
  const skipped = { asked: 1, word: undefined, notices: [expect.stringContaining('the question was skipped')] }
  expect(await start(project(world, '../saved/below'))).toEqual(skipped)
  world.write('../saved/.pi/mcp.json', { mcpServers: {} })
  expect(await start(workspace)).toEqual(skipped)
})

test('skills alone ask nothing', async ({ world, host, model }) => {
  world.write('../skilled/.pi/skills/knots/SKILL.md', '---\nname: knots\ndescription: About knots\n---\nTie them')
  const session = await host.session({ workspace: world.path('../skilled') })
  await session.prompt('Hello')
  expect(session.questions).toEqual([])
  expect(model.last.system).toContain('About knots')
})

test("a project's model outlasts a reload in another session, and goes with its extension", async ({
  world,
  host,
  model,
}) => {
  const { chat } = JSON.parse(world.read('~/.pi/agent/models.json')).providers
  const limits = { contextWindow: 128_000, maxTokens: 1000, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }
  const provider = { ...chat, models: [{ id: 'own', name: 'own', reasoning: false, input: ['text'], ...limits }] }
  world.write(
    '../modelled/.pi/extensions/main.js',
    extensionOf(`pi.registerProvider('project', ${JSON.stringify(provider)})`),
  )
  const session = await host.session({ workspace: world.path('../modelled') })
  await session.prompt('Hello')
  await session.selectModel('pi-project/own')
  await (await host.session({ model: 'chat/mock' })).command('/pi reload')
  expect((await session.prompt('Again')).reason).toEqual({ kind: 'completed' })
  expect(model.last.model).toBe('own')

  world.write('../modelled/.pi/extensions/main.js', extensionOf(''))
  await session.command('/pi reload')
  expect((await host.call('session/modelCatalog')).routableProviders).not.toContain('pi-project')
  await session.selectModel('chat/mock')
})

test("a damaged record of decisions is named and kept, and lets no project in on pi's word", async ({
  world,
  host,
}) => {
  const workspace = project(world, '../damaged')
  lend(world, '~/.pi/agent/trust.json', { [workspace]: true })
  const file = lend(world, '$DSH_HOME/pi-sessions/settings/trusted-projects.json', '{"dam')
  const session = await host.session({ workspace, model: 'chat/mock' })
  expect((await session.prompt('Hello')).text).toBe('ok')
  await noticed(session, `${file} is damaged`)
  expect([wordOf(world), world.read(file)]).toEqual([undefined, '{"dam'])
})
