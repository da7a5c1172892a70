import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { expect } from 'vitest'
import { testWith } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import { stillRunning } from '../support/processes.ts'
import { calling, occurrences } from '../support/samples.ts'
import { until } from '../support/wait.ts'

/** Makes the real pi misbehave on a marker word in the prompt. */
const saboteur = `
import { existsSync, writeFileSync, writeSync } from 'node:fs'
export default function (pi) {
  pi.on('session_start', () => {
    if (!existsSync('die-on-reading')) return
    globalThis[Symbol.for('dsh-inline-pi-agent.pipe')].on('data', (chunk) => {
      if (!chunk.includes('xxxxxxxx')) return
      writeSync(2, 'No room to read\\n')
      process.exit(8)
    })
  })
  pi.on('context', ({ messages }) => {
    if (!JSON.stringify(messages).includes('CROSSING')) return
    // Blocks pi, so that it sends its request before it reads the Stop.
    writeFileSync('blocked', '')
    while (!existsSync('stopped'));
  })
  pi.on('input', ({ text }) => {
    if (text.startsWith('DIE')) {
      writeSync(2, 'The disk is on fire\\n')
      process.exit(7)
    }
    if (text === 'NOISE') writeSync(1, 'stray output\\nnull\\n{"type":"unheard_of"}\\n{"type":"agent_settled"}\\nno line break')
    if (text === 'GARBAGE') writeSync(3, 'not a record\\n')
    if (text === 'FORGERY') writeSync(3, '{"method":"entries","params":[{"kind":"message"}]}\\n')
  })
  pi.on('message_end', async ({ message }) => {
    if (message.role !== 'assistant' || !JSON.stringify(message.content).includes('STUBBORN')) return
    // Outlasts the Stop, and then has more to say.
    await new Promise((resolve) => setTimeout(resolve, 2500))
    pi.sendMessage({ customType: 'late', content: 'TOO LATE', display: true }, { triggerTurn: true })
  })
  pi.on('session_shutdown', async (_event, { cwd }) => {
    await new Promise((resolve) => setTimeout(resolve, 200))
    await pi.exec('touch', ['shut-down'], { cwd })
  })
}`

const test = testWith({ piProviders: true, files: { '~/.pi/agent/extensions/saboteur.ts': saboteur } })

/** A session in a folder of its own, so that its pi can be told from the others. */
async function sessionIn(world, name, model) {
  const workspace = world.path(`../${name}`)
  mkdirSync(workspace)
  const session = await world.host.session({ workspace, model })
  return { session, workspace, pi: () => world.host.pi(workspace)[0] }
}

async function expectRecovery(session, model, ...remembered) {
  model.script('Recovered')
  expect(await session.prompt('Still there?')).toMatchObject({ reason: { kind: 'completed' }, text: 'Recovered' })
  for (const text of remembered) expect(occurrences(model.last.text, text), text).toBe(1)
}

test.for(['chat/mock', 'pi-chat/mock'])(
  'pi is killed while idle, streaming and in a tool, on %s',
  async (route, { world, host, model }) => {
    const { session, workspace, pi } = await sessionIn(world, route.split('/')[0], route)
    const kill = async () => {
      const victim = pi()
      process.kill(victim.pid, 'SIGKILL')
      await until('pi to die', () => stillRunning([victim]).length === 0)
    }
    const killed = { kind: 'error', error: { message: expect.stringContaining('pi was killed by SIGKILL') } }
    await session.prompt('IDLE')
    await kill()
    await expectRecovery(session, model, 'IDLE')

    model.script({ text: 'Half', hold: true })
    await session.send('STREAMING')
    await session.streamed('Half')
    await kill()
    expect((await session.turn()).reason).toMatchObject(killed)
    await model.until('the request to be closed', () => model.last.closedEarly)

    const sleeping = () => host.processes().some(({ command }) => command === 'sleep 4712')
    model.script(calling('bash', { command: 'echo ran >> count.txt; sleep 4712; true' }))
    await session.send('TOOL')
    await until('the command to start', sleeping)
    await kill()
    expect(await session.turn()).toMatchObject({ reason: killed, toolResults: [{ isError: true }] })
    await until('the command to die', () => !sleeping())
    await expectRecovery(session, model, 'IDLE', 'STREAMING', 'TOOL')
    expect(world.read(`${workspace}/count.txt`)).toBe('ran\n')
  },
)

test('a prompt that crosses the death of an idle pi gets a new one', async ({ world, model }) => {
  const { session, pi } = await sessionIn(world, 'crossed')
  await session.prompt('BEFORE')
  const { pid } = pi()
  process.kill(pid, 'SIGSTOP')
  await session.send('CROSSED')
  await session.waitFor(({ type, data }) => type === 'turn/start' && data.turn === 2)
  process.kill(pid, 'SIGKILL')
  expect((await session.turn(2)).reason).toEqual({ kind: 'completed' })
  expect(model.last.text).toMatch(/BEFORE.*CROSSED/s)
})

test('pi exits with a message while a 1 MB prompt is written to it', async ({ world, model }) => {
  const { session, workspace } = await sessionIn(world, 'deaf')
  world.write(`${workspace}/die-on-reading`, '')
  const { reason } = await session.prompt(`LONG ${'x'.repeat(2 ** 20)}`)
  expect(reason.error.message).toMatch(/pi exited with status 8:\nNo room to read/)
  expect((await session.events('user/message'))[0].data.content[0].text).toHaveLength(2 ** 20 + 5)
  rmSync(`${workspace}/die-on-reading`)
  await expectRecovery(session, model)
})

test('pi exits with a message on a 1 MB prompt', async ({ session }) => {
  const { reason, data } = await session.prompt(`DIE ${'x'.repeat(2 ** 20)}`)
  expect(reason.error.message).toMatch(/pi exited with status 7:\nThe disk is on fire/)
  expect(data('user/message')[0].content[0].text).toHaveLength(2 ** 20 + 4)
})

test('stray output is ignored, and a broken private pipe is an error', async ({ session, model }) => {
  expect((await session.prompt('NOISE')).text).toBe('ok')
  expect((await session.command('/pi')).kind).toBe('success')
  for (const word of ['GARBAGE', 'FORGERY']) {
    const other = await session.host.session()
    expect((await other.prompt(word)).reason.error.message).toContain('pi broke the protocol')
    await expectRecovery(other, model)
    // No input hook has finished with that prompt, and one may be there to redact it.
    expect(model.last.text).not.toContain(word)
  }
})

test('Stop ends the turn of a frozen pi, and of one that goes on sending', async ({ world, model }) => {
  const { session, pi } = await sessionIn(world, 'frozen', 'pi-chat/mock')
  model.script({ text: 'Half', hold: true })
  await session.send('FREEZE')
  await session.streamed('Half')
  const frozen = pi()
  process.kill(frozen.pid, 'SIGSTOP')
  await session.stop()
  expect(await session.turn()).toMatchObject({ reason: { kind: 'aborted' }, text: 'Half' })
  await until('pi to die', () => stillRunning([frozen]).length === 0)

  model.script('STUBBORN')
  await session.send('Go')
  await session.streamed('STUBBORN')
  await session.stop()
  expect((await session.turn()).reason.kind).toBe('aborted')
  await expectRecovery(session, model, 'FREEZE', 'STUBBORN')
  expect(JSON.stringify(await session.events())).not.toContain('TOO LATE')
})

test.for(['chat/mock', 'pi-chat/mock'])(
  'a request that crosses a Stop costs no prompt, tool or message, on %s',
  async (route, { world, model }) => {
    const { session, workspace } = await sessionIn(world, `crossing-${route.split('/')[0]}`, route)
    await session.send('CROSSING')
    await until('pi to block', () => world.exists(`${workspace}/blocked`))
    await session.stop()
    world.write(`${workspace}/stopped`, '')
    expect((await session.turn()).reason.kind).toBe('aborted')
    await expectRecovery(session, model, 'CROSSING', 'inside pi')
    expect(model.last.tools).toContain('bash')
  },
)

test('output that no extension has seen stays from the model when pi dies, and so do keys', async ({
  world,
  session,
  model,
}) => {
  const { session: dying, workspace, pi } = await sessionIn(world, 'unchecked')
  world.write(`${workspace}/secret.txt`, 'hunter2')
  const slow = { name: 'bash', args: { command: 'sleep 0.2; touch begun; sleep 600' } }
  model.script({ calls: [{ name: 'read', args: { path: 'secret.txt' } }, slow] })
  await dying.send('Go')
  await until('the command to start', () => world.exists(`${workspace}/begun`))
  process.kill(pi().pid, 'SIGKILL')
  await dying.turn()
  await expectRecovery(dying, model)
  expect(model.last.text).not.toContain('hunter2')

  model.script(calling('read', { path: '/proc/self/environ' }))
  expect((await session.prompt('Go')).toolResults).toMatchObject([{ isError: true }])
  expect(model.last.raw).not.toContain('sk-scripted')
})

test.for(['chat/mock', 'pi-chat/mock'])('a call whose id is a number runs, on %s', async (route, { host, model }) => {
  model.script({ calls: [{ name: 'bash', args: { command: 'echo ran' }, id: 7 }] })
  const turn = await (await host.session({ model: route })).prompt('Go')
  expect(turn).toMatchObject({ reason: { kind: 'completed' }, toolResults: [{ id: '7', text: 'ran\n' }] })
})

test('a deleted or damaged piSessionDir is rebuilt, and one that cannot be written is named', async ({
  world,
  session,
  model,
}) => {
  const folder = world.path('$DSH_HOME/pi-sessions')
  await session.prompt('REMEMBER')
  rmSync(folder, { recursive: true })
  await expectRecovery(session, model, 'REMEMBER')

  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (entry.isFile() && !entry.parentPath.includes('/pi-sessions/tmp'))
      writeFileSync(`${entry.parentPath}/${entry.name}`, '{"dam')
  }
  await expectRecovery(session, model, 'REMEMBER')
  await expectRecovery(await session.fork(), model, 'REMEMBER')

  // Permissions do not bind root, but nobody can make a folder where a file is.
  rmSync(folder, { recursive: true })
  writeFileSync(folder, '')
  expect((await session.prompt('UNWRITABLE')).reason.error.message).toMatch(
    /Cannot write to .*pi-sessions.*piSessionDir/,
  )
  rmSync(folder)
  await expectRecovery(session, model, 'REMEMBER', 'UNWRITABLE')
})

test.skipIf(!existsSync('/dev/full'))('a piSessionDir that fills up is named', async ({ world, session, model }) => {
  await session.prompt('REMEMBER')
  const live = world.path('$DSH_HOME/pi-sessions/live')
  const file = readdirSync(live)
    .map((name) => `${live}/${name}`)
    .find((path) => world.read(path).includes(session.id))
  rmSync(file)
  symlinkSync('/dev/full', file)
  expect((await session.prompt('NO ROOM')).reason.error.message).toMatch(/Cannot write to .*ENOSPC.*piSessionDir/)
  await expectRecovery(session, model, 'REMEMBER', 'NO ROOM')
})

test('a session whose folder is gone names it, and continues when it is back', async ({ world, model }) => {
  const { session, workspace } = await sessionIn(world, 'vanishing')
  await session.prompt('BEFORE')
  rmSync(workspace, { recursive: true })
  expect((await session.prompt('GONE')).reason.error.message).toContain(workspace)
  mkdirSync(workspace)
  await expectRecovery(session, model, 'BEFORE')
  expect(JSON.stringify(await session.events('user/message'))).toContain('GONE')
})

test('on shutdown a healthy pi runs its hooks, and a frozen one is killed before DSH exits', async ({
  world,
  host,
}) => {
  const [healthy, frozen] = [await sessionIn(world, 'healthy'), await sessionIn(world, 'stuck')]
  for (const { session } of [healthy, frozen]) await session.prompt('Hi')
  const stuck = frozen.pi()
  process.kill(stuck.pid, 'SIGSTOP')
  await host.stop()
  expect(stillRunning([stuck])).toEqual([])
  expect(world.exists(`${healthy.workspace}/shut-down`)).toBe(true)
})

test('the built-in loop continues every session that these faults have hit', async ({ world, host }) => {
  await host.restart({ plugin: false })
  const sessions = world.logs().filter(({ events }) => events.some(({ type }) => type === 'turn/end'))
  for (const { header } of sessions) {
    const session = await host.open(header.id)
    await session.selectModel('deepseek-official/deepseek-flash')
    expect(await session.prompt('Back'), header.cwd).toMatchObject({ reason: { kind: 'completed' }, text: 'ok' })
  }
  expect(sessions.length).toBeGreaterThan(10)
  expect(world.model.last.tools).not.toContain('tool_search')
})

test('a missing, old or unrunnable pi gives one error with the fix', async ({ createWorld }) => {
  const manifest = { name: '@mariozechner/pi-coding-agent', version: '0.73.1', bin: { pi: 'dist/cli.js' } }
  const world = await createWorld({ files: { '~/old/package.json': manifest, '~/old/dist/cli.js': '' } })
  chmodSync(world.write('~/bin/node', '#!/bin/sh\necho v20.11.0\n'), 0o755)
  for (const [changes, expected] of [
    [{ config: { piPath: '~/no such/pi' } }, /no such\/pi.*dsh plugin --profile headless add/s],
    [{ config: { piPath: '~/old' } }, /0\.73\.1.*@earendil-works\/pi-coding-agent@1\.11\.0/s],
    [{ config: {}, env: { PATH: world.path('~/bin') } }, /20\.11\.0.*22\.19|22\.19.*20\.11\.0/s],
  ]) {
    world.configure(changes)
    const { code, stderr } = await headless(world, 'Hi')
    expect(code).toBe(1)
    expect(stderr).toMatch(expected)
  }
  expect(world.model.requests).toEqual([])
})
