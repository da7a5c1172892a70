import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect } from 'vitest'
import { extend, lend, useExamples } from '../support/extensions.ts'
import { testWith } from '../support/fixture.ts'
import { DEADLINE_MS } from '../support/wait.ts'

const test = testWith({
  piProviders: true,
  defaultModel: 'chat/mock',
  config: { piSessionDir: "pi's files" },
  files: { '~/.pi/agent/settings.json': { compaction: { keepRecentTokens: 1 } } },
})

test('/pi says what is running, and nothing private', async ({ world, model, session }) => {
  extend(world, '')
  expect((await session.command('/pi')).text).toContain('Extensions: not loaded yet')
  model.script({ text: 'ok', usage: { input: 1200, output: 34 } })
  await session.prompt('A private prompt')
  const { text } = await session.command('/pi')
  expect(text.split('\n')).toEqual([
    expect.stringMatching(/^dsh-inline-pi-agent \d+\.\d+\.\d+ on DSH \d+\.\d+\.\d+/),
    expect.stringMatching(/^pi: 1\.11\.0, beside the plugin: .*pi-coding-agent$/),
    'Route: chat/mock, sent by DSH',
    'Extensions: 1',
    '  ~/.pi/agent/extensions/own.js',
    'Context: 1234 of 128000 tokens',
    'Skipped: nothing',
  ])
  expect(await session.command('/pi restart')).toEqual({ kind: 'error', text: expect.stringContaining('/pi reload') })
})

test('/pi reload picks up extensions, models and logins', async ({ world, host, model, session }) => {
  extend(world, `pi.registerCommand('old', { handler() {} })`)
  model.script({ text: 'Half', hold: true })
  await session.send('Remember the milk')
  await model.next()
  expect(await session.command('/pi reload')).toEqual({ kind: 'error', text: expect.stringContaining('Wait for') })
  model.release()
  await session.turn()
  await session.idle()

  extend(world, `pi.registerCommand('new', { handler() {} })`)
  const models = JSON.parse(world.read('~/.pi/agent/models.json'))
  models.providers.late = {
    api: 'openai-completions',
    baseUrl: `${model.origin}/pi-late/v1`,
    models: [{ id: 'fresh' }],
  }
  lend(world, '~/.pi/agent/models.json', models)
  lend(world, '~/.pi/agent/auth.json', { late: { type: 'api_key', key: 'sk-logged-in' } })
  expect((await session.command('/pi reload')).text).toMatch(/^Reloaded pi: 1 extension, \d+ models\.$/)

  const names = (await session.commands()).map(({ name }) => name)
  expect(names.filter((name) => ['old', 'new'].includes(name))).toEqual(['new'])
  expect(JSON.stringify(await host.call('session/modelCatalog'))).toContain('pi-late')
  await session.selectModel('pi-late/fresh')
  await session.prompt('Again')
  expect(model.last).toMatchObject({ provider: 'pi-late', headers: { authorization: 'Bearer sk-logged-in' } })
  expect(model.last.text).toContain('Remember the milk')
})

test('/pi export prints a command with which the real pi goes on, from any folder', async ({ world, host, model }) => {
  useExamples(world, 'todo')
  const call = (name: string, args: object) => ({ name, args })
  for (const route of ['chat/mock', 'pi-anthropic/mock']) {
    const session = await host.session({ model: route })
    expect(await session.command('/pi export')).toMatchObject({ kind: 'error' })
    model.script({ calls: [call('todo', { action: 'add', text: 'Milk' })] }, 'Added')
    await session.prompt('Add the milk')
    await session.command('/compact')
    model.script({ calls: [call('bash', { command: 'echo eggs' })] }, 'Echoed')
    await session.prompt('Echo the eggs')
    const line = (await session.command('/pi export')).text.split('\n').at(-1)

    model.script({ calls: [call('bash', { command: 'pwd' }), call('todo', { action: 'list' })] }, 'In the terminal')
    // pi has no DSH route, and falls back on its default model.
    lend(world, '~/.pi/agent/settings.json', {
      defaultProvider: 'chat',
      defaultModel: 'plain',
      compaction: { keepRecentTokens: 1 },
    })
    const env = { PATH: '/usr/bin:/bin', HOME: world.home, PI_OFFLINE: '1', PI_TELEMETRY: '0' }
    const running = promisify(execFile)('sh', ['-c', line], { cwd: world.outside, env, timeout: DEADLINE_MS })
    running.child.stdin?.end('Go on')
    expect((await running).stdout.trim()).toBe('In the terminal')
    expect(model.last.provider).toBe(route === 'chat/mock' ? 'pi-chat' : 'pi-anthropic')
    expect(model.last.text).toMatch(/Scripted summary.*Echo the eggs.*echo eggs.*Echoed.*Go on/s)
    expect(model.last.text).not.toContain('workspace-write')
    expect(model.last.toolResults.map(({ text }) => text.trim())).toEqual(['eggs', world.workspace, '[ ] #1: Milk'])
  }
})

test('/pi sent as a prompt leaves a waiting notice for the next one', async ({ model, session }) => {
  await session.prompt('Hello')
  await session.command('/permission danger-full-access')
  expect((await session.projections()).inbox['next-step']).toHaveLength(1)
  await session.prompt('/pi')
  await session.idle()
  expect((await session.prompt('Next')).number).toBe(3)
  expect(model.requests).toHaveLength(2)
})
