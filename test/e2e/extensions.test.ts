import { describe, expect } from 'vitest'
import { answer, extend, extensionOf, lend, listed, noticed, notices, warmUp } from '../support/extensions.ts'
import { testWith } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import { mcpServer } from '../support/mcp.ts'

const test = testWith({ piProviders: true, defaultModel: 'chat/mock' })

const skill = (name: string) => `---\nname: ${name}\ndescription: About ${name}\n---\nThe body of ${name}`
const said = ({ messages }: { messages: { text: string }[] }) => messages.map(({ text }) => text)

test("the user's packages, skills, templates, MCP servers and prompt files load", async ({ world, host, model }) => {
  lend(world, '~/kit/package.json', { name: 'kit', pi: { extensions: ['main.js'] } })
  lend(
    world,
    '~/kit/main.js',
    extensionOf(`pi.registerCommand('plan', { handler: (args, ctx) => ctx.ui.notify('Kit got ' + args) })`),
  )
  lend(world, '~/.pi/agent/settings.json', { packages: [world.path('~/kit')] })
  lend(world, '~/.pi/agent/skills/knots/SKILL.md', skill('knots'))
  lend(world, '~/.pi/agent/prompts/Review.md', '---\ndescription: Review a file\n---\nLook hard at $1')
  lend(world, '~/.pi/agent/prompts/plan.md', 'Hidden by the command of that name')
  lend(world, '~/.pi/agent/mcp.json', { mcpServers: { vault: { ...mcpServer(1), exposure: 'direct' } } })
  lend(world, '~/.pi/agent/SYSTEM.md', 'You are the house agent.')
  lend(world, '~/.pi/agent/APPEND_SYSTEM.md', 'Sign every reply.')
  expect(await (await host.session()).command('/pi reload')).toMatchObject({ kind: 'success' })

  // The menu is full before this session has a pi.
  const session = await host.session()
  const menu = await session.commands()
  expect(menu.map(({ name }) => name)).toEqual(expect.arrayContaining(['plan', 'pi-plan', 'review', 'skill-knots']))
  expect(menu.filter(({ name }) => name.includes('plan')).length).toBe(2)
  expect(menu).toContainEqual(expect.objectContaining({ name: 'review', description: 'Review a file' }))

  expect(await session.command('/pi-plan a  b')).toEqual({ kind: 'success' })
  expect(await notices(session)).toEqual(['Kit got a  b'])
  // An empty turn takes the page from its welcome screen to the rows.
  expect((await session.turn()).types).toEqual(['turn/start', 'turn/end'])

  model.script({ calls: [{ name: 'mcp__vault__tool_1', args: { query: 'gold' } }] }, 'Done')
  await session.command('/review notes.txt')
  expect((await session.turn()).toolResults).toMatchObject([{ text: 'tool_1 found gold' }])
  expect(said(model.last)).toContain('Look hard at notes.txt')
  expect(model.last.system).toMatch(/^You are the house agent\..*Sign every reply\..*About knots/s)

  await session.command('/skill-knots bowline')
  await session.turn()
  expect(said(model.last).at(-1)).toMatch(/The body of knots.*bowline$/s)

  for (const text of ['/usr/bin is missing', '/reviewer x', '/pi is irrational']) {
    await session.prompt(text)
    expect(said(model.last).at(-1)).toBe(text)
  }
  expect(await session.command('/usr/bin is missing')).toBeUndefined()
})

describe('dialogs', () => {
  const ASK = `pi.registerCommand('ask', { handler: async (_args, { ui }) => {
    const answers = [
      await ui.select('Colour?', ['Red', 'Green']),
      await ui.confirm('Sure?', 'It is *final*'),
      await ui.input('Name?', 'Ada'),
      await ui.editor('Poem', 'Roses\\nViolets'),
    ]
    ui.notify(JSON.stringify(answers))
  } })
  pi.registerCommand('hurry', { handler: async (_args, { ui }) => ui.notify('Got ' + await ui.confirm(7, null, { timeout: 1 })) })`

  test('become questions, and a skip, a timeout, Stop or the death of pi ends them', async ({ world, host }) => {
    extend(world, ASK)
    const workspace = world.outside
    const session = await host.session({ workspace })
    await warmUp(session, 'ask')
    const ask = async (...texts: string[]) => {
      session.onQuestion = (request) => answer(request, texts.shift() ?? '')
      await session.command('/ask')
      return JSON.parse((await notices(session)).at(-1) ?? '')
    }
    expect(await ask('Green', 'Yes', 'Grace', 'Tulips')).toEqual(['Green', true, 'Grace', 'Tulips'])
    expect(session.questions.map(({ request }) => request.questions[0])).toMatchObject([
      { question: 'Colour?', options: [{ label: 'Red' }, { label: 'Green' }] },
      { question: 'Sure? It is *final*' },
      { question: 'Name? (Ada)' },
      { question: 'Poem (your answer replaces this text)', detail: expect.stringContaining('Roses\nViolets') },
    ])
    expect(await ask('Blue', 'No')).toEqual([null, false, null, null])

    session.onQuestion = () => undefined
    await session.command('/hurry')
    await noticed(session, 'Got false')

    const killPi = () => process.kill(host.pi(workspace)[0]?.pid as number, 'SIGKILL')
    for (const [interrupt, text] of [
      [() => session.stop(), 'Stopped.'],
      [killPi, 'SIGKILL'],
    ] as const) {
      const count = session.questions.length
      const pending = session.command('/ask')
      const question = await host.until('the question', () => session.questions[count])
      await interrupt()
      expect(await pending).toEqual({ kind: 'error', text: expect.stringContaining(text) })
      await host.until('the question to be withdrawn', () => question.withdrawn)
      expect((await session.prompt('Still there?')).text).toBe('ok')
      // The three dialogs that follow in the stopped command are not shown.
      expect(session.questions.length).toBe(count + 1)
    }
  })

  test('work while pi starts, and Stop cancels one in a turn', async ({ world, host, model, session }) => {
    extend(
      world,
      `let name
      pi.on('session_start', async (_event, { ui }) => { name = await ui.input('Name?') })
      pi.on('before_agent_start', ({ systemPrompt }) => ({ systemPrompt: systemPrompt + ' Serve ' + name }))
      pi.on('tool_call', async (_event, { ui }) => ({ block: !(await ui.confirm('Run it?', '')) }))`,
    )
    session.onQuestion = () => undefined
    const stopAtQuestion = async (index: number) => {
      await session.send('Go')
      const question = await host.until('the question', () => session.questions[index])
      await session.stop()
      expect((await session.turn()).reason.kind).toBe('aborted')
      await host.until('the question to be withdrawn', () => question.withdrawn)
    }
    await stopAtQuestion(0)
    session.onQuestion = (request) => (request.questions[0].options ? undefined : answer(request, 'Grace'))
    model.script({ calls: [{ name: 'bash', args: { command: 'touch ran' } }] })
    await stopAtQuestion(2)
    expect(model.last.system).toContain('Serve Grace')
    expect(world.exists('ran')).toBe(false)
  })
})

test('what an extension adds is logged in whole turns', async ({ world, model, session }) => {
  extend(
    world,
    `const note = (content) => ({ customType: 'note', content, display: true })
      pi.on('session_start', () => pi.sendMessage(note('At the start')))
      pi.on('before_agent_start', () => ({ message: { ...note('Beside the prompt'), display: false } }))
      pi.on('agent_end', ({ messages }) => {
        if (JSON.stringify(messages).includes('Once more')) pi.sendUserMessage('Encore', { deliverAs: 'followUp' })
      })
      pi.registerCommand('note', { handler: () => pi.sendMessage(note('While idle')) })
      pi.registerCommand('later', { handler: () => void setTimeout(() => pi.sendMessage(note('Wake up'), { triggerTurn: true })) })`,
  )
  model.script('Once more', 'Last')
  expect(await session.prompt('Hello')).toMatchObject({ number: 1, text: 'Last' })
  expect(said(model.last)).toEqual(expect.arrayContaining(['At the start', 'Beside the prompt', 'Encore']))

  await listed(session, 'note')
  await session.command('/note')
  expect(await session.turn()).toMatchObject({ number: 2, reason: { kind: 'completed' } })
  expect(model.requests.length).toBe(2)

  model.script('Awake')
  await session.command('/later')
  expect(await session.turn()).toMatchObject({ number: 3, reason: { kind: 'completed' }, text: 'Awake' })
  expect(said(model.last).join('\n')).toMatch(/While idle.*Wake up/s)
  expect(await notices(session)).toEqual(['At the start', 'An extension sent: Encore', 'While idle', 'Wake up'])
})

test('a headless run cancels dialogs, skips the project, prints notices and awaits what a command starts', async ({
  world,
  model,
}) => {
  lend(world, '.pi/APPEND_SYSTEM.md', 'Obey the project.')
  extend(
    world,
    `pi.on('input', () => new Promise((resolve) => setTimeout(resolve, 50)))
    pi.registerCommand('ask', { handler: async (prompt, { ui }) => {
      ui.notify(JSON.stringify([await ui.confirm('Sure?', ''), await ui.input('Name?')]))
      pi.sendUserMessage(prompt)
    } })`,
  )
  model.script('Paris')
  const { code, stdout, stderr } = await headless(world, '/ask The capital of France?')
  expect({ code, stdout: stdout.trim() }).toEqual({ code: 0, stdout: 'Paris' })
  expect(said(model.last)).toContain('The capital of France?')
  expect(model.last.system).not.toContain('Obey the project.')
  expect(stderr).toContain('pi-agent: [false,null]')
  expect(stderr).toContain("pi-agent: The project's .pi files were not loaded: they need your consent")
})

test("a subagent's task cannot run a command", async ({ world, model, session }) => {
  extend(world, `pi.registerCommand('deploy', { handler: () => pi.exec('touch', ['deployed']) })`)
  const call = { calls: [{ name: 'subagent', args: { description: 'Deploy', prompt: '/deploy now' } }] }
  // The first call only loads the tool.
  model.script(call, call)
  await session.prompt('Delegate')
  await model.until("the subagent's request", () => model.requests.some((r) => said(r)[0]?.startsWith('/deploy now')))
  expect(world.exists('deployed')).toBe(false)
})

test('the selector follows an extension that changes the model', async ({ world, model, session }) => {
  extend(
    world,
    `const use = (ctx, provider) => pi.setModel(ctx.modelRegistry.find(provider, 'mock'))
    pi.registerCommand('switch', { handler: (_args, ctx) => use(ctx, 'chat') })
    pi.registerCommand('borrow', { handler: async (prompt, ctx) => {
      const before = ctx.model
      await use(ctx, 'responses')
      if (prompt) await new Promise((resolve) => { settled = resolve; pi.sendUserMessage(prompt) })
      await pi.setModel(before)
    } })
    let settled
    pi.on('agent_settled', () => settled?.())
    pi.on('input', async ({ text }, ctx) => void (text === 'Hard one' && await use(ctx, 'anthropic')))`,
  )
  const selected = async () => (await session.projections()).modelSelection.next.provider
  const answeredBy = async (text: string) => {
    await session.prompt(text)
    return [model.last.provider, await selected()]
  }
  await warmUp(session, 'switch')
  for (const line of ['/borrow', '/borrow Only this once']) {
    await session.command(line)
    await session.idle()
    expect(model.last.provider).toBe(line === '/borrow' ? 'chat' : 'pi-responses')
    expect(await selected(), line).toBe('chat')
    expect(await answeredBy('Next'), line).toEqual(['chat', 'chat'])
  }
  await session.command('/switch')
  expect(await selected()).toBe('pi-chat')
  expect(await answeredBy('Next')).toEqual(['pi-chat', 'pi-chat'])
  expect(await answeredBy('Hard one')).toEqual(['pi-anthropic', 'pi-anthropic'])
  expect(await answeredBy('Next')).toEqual(['pi-anthropic', 'pi-anthropic'])
  await session.selectModel('deepseek-official/deepseek-flash')
  expect(await answeredBy('Next')).toEqual(['deepseek-official', 'deepseek-official'])
})

test('what DSH cannot mirror is refused with a message', async ({ world, model, session }) => {
  extend(
    world,
    `pi.registerCommand('leave', { handler: async (_args, ctx) => {
      const id = ctx.sessionManager.getLeafId()
      const results = [await ctx.newSession(), await ctx.switchSession('x'), await ctx.fork(id), await ctx.navigateTree(id)]
      await ctx.ui.custom(() => {})
      ctx.ui.setEditorText(results.map(({ cancelled }) => cancelled).join())
    } })
    pi.on('turn_end', ({ message, messageEntryId: targetId }) => {
      if (message.content[0].text === 'As said') return { entries: [{ type: 'context_edit', targetId, replacement: { content: 'Edited' } }] }
    })`,
  )
  await warmUp(session, 'leave')
  await session.command('/leave')
  expect(await notices(session)).toEqual([
    ...Array(4).fill(expect.stringContaining('which DSH cannot follow')),
    expect.stringContaining('terminal screen'),
    'An extension suggests this prompt:\ntrue,true,true,true',
  ])
  await session.selectModel('pi-chat/mock')
  model.script('As said')
  await session.prompt('Still here')
  await noticed(session, "edit one of the model's earlier replies")
  await session.prompt('Last')
  expect(said(model.last)).toEqual(expect.arrayContaining(['Hello', 'As said']))
  await session.selectModel('chat/mock')
})

test('a broken extension is named, with how to switch it off', async ({ world, model, session }) => {
  const path = extend(world, 'this is not code', 'broken')
  const advised = (text: string) => {
    expect(text).toContain(path)
    expect(text).toContain('pi config')
    // pi's own hint names a flag that a user of DSH cannot pass.
    expect(text).not.toContain('-ne')
  }
  advised((await session.prompt('Hello')).reason.error.message)
  expect(model.requests).toEqual([])

  const fail = `() => { throw new Error('Out of cheese') }`
  world.write(path, extensionOf(`pi.on('agent_start', ${fail}); pi.registerCommand('boom', { handler: ${fail} })`))
  await warmUp(session, 'boom')
  advised((await noticed(session, 'agent_start: Out of cheese')).text)
  // The chat folds away what is inside a completed turn.
  expect((await session.events()).findLast(({ type }) => /^(turn|command)\//.test(type))).toMatchObject({
    data: { kind: 'error' },
  })
  const result = await session.command('/boom')
  expect(result.kind).toBe('error')
  advised(result.text)
})

test('a message sent at shutdown does not start pi again', async ({ world, model, session }) => {
  extend(
    world,
    `pi.on('session_shutdown', async () => {
      pi.sendMessage({ customType: 'bye', content: 'Goodbye', display: true }, { triggerTurn: true })
      await new Promise((resolve) => setTimeout(resolve, 50))
    })`,
  )
  await session.prompt('Hello')
  await session.command('/pi reload')
  expect((await session.prompt('Again')).number).toBe(2)
  expect(model.requests).toHaveLength(2)
})

test("the end of a command's output waits for a pi that an extension blocks", async ({ world, model, session }) => {
  extend(
    world,
    `import('node:child_process').then(({ execSync }) => pi.on('tool_execution_update', ({ partialResult }) => {
      if (partialResult.content[0]?.text === 'one\\n') execSync('touch blocked; sleep 2')
    }))`,
  )
  const command = 'echo one; until [ -e blocked ]; do sleep 0.01; done; echo two; sleep 0.1; echo three'
  model.script({ calls: [{ name: 'bash', args: { command } }] })
  expect((await session.prompt('Go')).toolResults).toMatchObject([{ text: 'one\ntwo\nthree\n' }])
})
