import { chmodSync, statSync, symlinkSync } from 'node:fs'
import { dirname } from 'node:path'
import { pathToFileURL } from 'node:url'
import { describe, expect } from 'vitest'
import { bash, call, edit, read, run, write } from '../support/calls.ts'
import { testWith } from '../support/fixture.ts'
import type { Host } from '../support/host.ts'
import { stillRunning } from '../support/processes.ts'
import { until } from '../support/wait.ts'

/** Written for the built-in loop: it knows only DSH's argument names. */
const hooks = `
import { appendFileSync } from 'node:fs'
export function apply(ctx) {
  let lift
  const note = (hook, { name, arguments: args }) =>
    appendFileSync(process.env.HOME + '/hooks.jsonl', JSON.stringify({ hook, name, args }) + '\\n')
  ctx.on('tools/pre-execute', (call, next) => {
    note('pre', call)
    if (call.arguments.command === 'echo lock') lift = call.agent.ctx.tools.restrict({ deny: ['write'] })
    if (call.arguments.command === 'echo unlock') lift()
    if (call.arguments.file_path?.endsWith('locked.txt')) return { kind: 'deny', reason: 'That file is locked' }
    if (call.arguments.command === 'touch asked') return { kind: 'ask', reason: 'The hook wants a word' }
    return next()
  })
  ctx.on('tools/post-execute', (call, result, next) => {
    note('post', call)
    if (call.arguments.file_path === 'private.txt') return { kind: 'accept', content: [{ type: 'text', text: 'Hidden' }] }
    if (call.arguments.old_string !== 'lint me') return next()
    const content = [{ type: 'text', text: 'The linter is content' }]
    return { kind: 'accept', additionalContexts: [{ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'lint' } }] }
  })
}`

const test = testWith({
  plugins: [hooks],
  env: { GITHUB_TOKEN: 'sk-own', DB_PASSWORD: 'sk-own', APP_SECRET: 'sk-own', EDITOR: 'ed' },
})
const escalated = (command: string) =>
  bash(command, { sandbox_permissions: 'danger-full-access', justification: 'It must go there.' })
const reasons = ({ approvals }: Pick<Host, 'approvals'>) => approvals.map(({ request }) => request.reason)

describe('presets', () => {
  test('bind bash, write and edit, and are looked up for each call', async ({ world, session }) => {
    for (const [mode, ...expected] of [
      ['read-only', false, false],
      ['workspace-write', true, false],
      ['danger-full-access', true, true],
    ]) {
      await session.command(`/permission ${mode}`)
      const places = [`${mode}`, `../outside/${mode}`]
      for (const place of places) world.write(`${place}.edit`, 'old')
      const calls = places.flatMap((p) => [
        bash(`touch ${p}.bash`),
        write(`${p}.write`),
        edit(`${p}.edit`, ['old', 'new']),
      ])
      const results = await run(session, [...calls, read(`../outside/${mode}.edit`)])
      const done = places.map((p) => [
        world.exists(`${p}.bash`),
        world.exists(`${p}.write`),
        world.read(`${p}.edit`) === 'new',
      ])
      expect(done, `${mode}`).toEqual(expected.map((allowed) => [allowed, allowed, allowed]))
      expect(results.at(-1).isError).toBe(false)
    }
    expect(session.approvals).toHaveLength(6)
  })

  test('change in the middle of a turn', async ({ world, model, session }) => {
    model.script({ calls: [bash('touch before')] }, async () => {
      await session.command('/permission read-only')
      return { calls: [bash('touch after')] }
    })
    await session.prompt('Go')
    expect([world.exists('before'), world.exists('after')]).toEqual([true, false])
    expect(model.last.toolResults[1]?.text).toMatch(/Read-only file system.*sandbox_permissions/s)
  })

  test('judge the resolved path', async ({ world, session }) => {
    symlinkSync(world.outside, world.path('door'))
    symlinkSync(world.write('../outside/linked', 'old'), world.path('link'))
    symlinkSync(world.path('../outside/missing'), world.path('dangling'))
    const paths = {
      '~/tilde': '~/tilde',
      'a/../../outside/dots': '../outside/dots',
      [pathToFileURL(world.path('../outside/url')).href]: '../outside/url',
      'door/deep/file': '../outside/deep/file',
      '../workspace-twin/file': '../workspace-twin/file',
    }
    const results = await run(session, ...Object.keys(paths).map((path) => write(path)), edit('link', ['old', 'new']))
    await run(session, write('dangling'), bash('touch door/by-bash'))

    expect(results.map(({ isError }) => isError)).toEqual(Array(6).fill(true))
    const targets = [...Object.values(paths), '../outside/linked']
    expect(reasons(session)).toEqual(targets.map((path) => expect.stringContaining(`${world.path(path)},`)))
    const strays = [...Object.values(paths), '../outside/deep', '../outside/missing', '../outside/by-bash']
    expect(strays.filter((path) => world.exists(path))).toEqual([])
    expect(world.read('../outside/linked')).toBe('old')
  })

  test('keep the bytes and the mode of an edited file', async ({ world, session }) => {
    chmodSync(world.write('win.sh', '\uFEFFone\r\n二\r\n'), 0o750)
    await run(session, edit('win.sh', ['二', 'два']))
    expect(world.read('win.sh')).toBe('\uFEFFone\r\nдва\r\n')
    expect(statSync(world.path('win.sh')).mode & 0o777).toBe(0o750)
  })
})

describe('approvals', () => {
  test('name the path and the change, come in order, and cover one call', async ({ world, session }) => {
    world.write('../outside/b', 'old text')
    session.onApproval = () => (session.approvals.length <= 2 ? 'allowed-once' : 'rejected')
    const results = await run(
      session,
      write('../outside/a', 'first'),
      edit('../outside/b', ['old', 'fresh']),
      write('../outside/a', 'second'),
    )
    expect(reasons(session)[0]).toContain(world.path('../outside/a'))
    expect(reasons(session)).toEqual([/"first"/, /"old" with "fresh"/, /"second"/].map((x) => expect.stringMatching(x)))
    expect([world.read('../outside/a'), world.read('../outside/b')]).toEqual(['first', 'fresh text'])
    expect(results[2]).toMatchObject({ isError: true, text: expect.stringContaining('The user rejected') })
  })

  test('do not overwrite what changed while the user was deciding', async ({ world, session }) => {
    world.write('../outside/busy', 'old')
    session.onApproval = () => {
      world.write('../outside/busy', 'old, and more')
      return 'allowed-once'
    }
    const [result] = await run(session, edit('../outside/busy', ['old', 'new']))
    expect(result.text).toContain('changed while the user was deciding')
    expect(world.read('../outside/busy')).toBe('old, and more')
  })

  test('widen one command, and never repeat one that has started', async ({ world, session }) => {
    session.onApproval = () => (session.approvals.length === 1 ? 'allowed-once' : 'rejected')
    const results = await run(
      session,
      bash('echo ran >> runs; touch ../outside/denied'),
      escalated('touch ../outside/allowed'),
      bash('touch ../outside/later'),
      escalated('touch rejected'),
      bash('touch unjustified', { sandbox_permissions: 'danger-full-access' }),
      bash('touch same', { sandbox_permissions: 'workspace-write', justification: 'No wider.' }),
    )
    expect(world.read('runs')).toBe('ran\n')
    const files = ['../outside/denied', '../outside/allowed', '../outside/later', 'rejected', 'unjustified', 'same']
    expect(files.filter((file) => world.exists(file))).toEqual(['../outside/allowed', 'same'])
    expect(reasons(session)).toEqual(Array(2).fill(expect.stringContaining('It must go there.')))
    expect(results[4].text).toContain('justification')
  })

  test('are withdrawn by Stop', async ({ world, host, model, session }) => {
    session.onApproval = () => undefined
    model.script({ calls: [write('../outside/stopped'), escalated('touch ../outside/stopped')] })
    await session.send('Go')
    await host.until('the approval', () => session.approvals[0])
    await session.stop()
    expect((await session.turn()).toolResults.map(({ isError }) => isError)).toEqual([true, true])
    await host.until('its withdrawal', () => session.approvals[0]?.withdrawn)
    expect(session.approvals).toHaveLength(1)
    expect(world.exists('../outside/stopped')).toBe(false)
  })
})

describe('hooks', () => {
  test("see every call in DSH's shape, and can deny, ask, replace and add context", async ({
    world,
    model,
    session,
  }) => {
    world.write('~/hooks.jsonl', '')
    world.write('private.txt', 'the secret')
    world.write('code.txt', 'lint me')
    await run(
      session,
      write(pathToFileURL(world.path('locked.txt')).href),
      bash('touch asked'),
      read('private.txt'),
      edit('code.txt', ['lint me', 'linted']),
      call('tool_search', { query: 'glob' }),
      call('glob', { pattern: '*.none' }),
    )
    const seen = world
      .read('~/hooks.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    const expected = [
      { name: 'write', args: { file_path: world.path('locked.txt'), content: 'new' } },
      { name: 'bash', args: { command: 'touch asked', description: 'touch asked' } },
      { name: 'read', args: { file_path: 'private.txt' } },
      { name: 'edit', args: { file_path: 'code.txt', old_string: 'lint me', new_string: 'linted' } },
      { name: 'tool_search' },
      { name: 'glob' },
    ]
    expect(seen).toMatchObject(expected.flatMap((each) => ['pre', 'post'].map((hook) => ({ hook, ...each }))))
    expect([world.exists('locked.txt'), world.exists('asked')]).toEqual([false, false])
    expect(reasons(session)).toEqual(['The hook wants a word'])
    expect(model.last.toolResults[0]).toMatchObject({ isError: true, text: 'Error: That file is locked' })
    expect(model.last.text).not.toContain('the secret')
    expect(model.requests[4]?.text).toContain('The linter is content')
  })

  test("can take one of pi's tools away, and give it back", async ({ world, model, session }) => {
    await run(session, bash('echo lock'), write('early'), bash('echo unlock'), write('late'))
    expect(model.requests.map(({ tools }) => tools.includes('write'))).toEqual([true, false, false, true, true])
    expect([world.exists('early'), world.exists('late')]).toEqual([false, true])
  })
})

test('a change of directory is followed at once, and does not move the sandbox', async ({ world, model, session }) => {
  world.write('sub/here.txt', 'in sub')
  const cd = (path: string) => call('working_directory', { cd: path })
  const results = await run(session, call('tool_search', { query: 'working_directory' }), [
    cd('sub'),
    bash('pwd'),
    read('here.txt'),
    write('made.txt'),
  ])
  expect(results.slice(2, 4).map(({ text }) => text)).toEqual([
    `${world.path('sub')}\n`,
    expect.stringContaining('in sub'),
  ])
  expect(world.exists('sub/made.txt')).toBe(true)

  await run(session, cd(world.outside), [bash('touch moved'), write('moved')])
  expect(model.last.text).toContain(`<cwd>\n${world.path('sub')}\n`)
  expect(world.exists('../outside/moved')).toBe(false)
  expect(reasons(session)).toEqual([expect.stringContaining(world.path('../outside/moved'))])
})

describe('commands', () => {
  const sleepers = (host: Host, tag: number) =>
    until(`sleep ${tag}`, () => {
      const found = host.processes().filter(({ command }) => command === `sleep ${tag}`)
      return found.length === 2 && found
    })
  /** A child and its parent, both deaf to SIGTERM. */
  const stubborn = (tag: number) => `trap '' TERM; sleep ${tag} & sleep ${tag}; true`

  test('see no keys', async ({ session }) => {
    for (const mode of ['workspace-write', 'danger-full-access']) {
      await session.command(`/permission ${mode}`)
      const [{ text }] = await run(session, bash('env'))
      expect(text).toMatch(/^EDITOR=ed$/m)
      expect(text).toMatch(/^PI_MODEL=deepseek-flash$/m)
      expect(text).not.toMatch(/sk-scripted|sk-own/)
    }
  })

  test('report exit codes, timeouts and long output as pi does', async ({ model, session }) => {
    const long = `seq -f '%050g' 5000; exit 4`
    await run(session, [bash('echo no; exit 3'), bash('sleep 600', { timeout: 0.05 }), bash('cat'), bash(long)])
    const [failed, late, quiet, cut] = model.last.toolResults
    expect(failed).toMatchObject({ isError: true, text: 'no\n\n\nCommand exited with code 3' })
    expect(late).toMatchObject({ isError: true, text: 'Command timed out after 0.05 seconds' })
    expect(quiet?.text).toBe('(no output)')
    expect(cut?.text.slice(-1000)).toMatch(
      /05000\n\n\[Showing lines \d+-5000 of 5000 .*Full output: .*\]\n\nCommand exited with code 4/,
    )
  })

  test('that are too long for the system are refused with another way', async ({ session }) => {
    const [fits, refused] = await run(
      session,
      bash(`: ${'x'.repeat(130_000)}; echo ran`),
      bash(`: ${'x'.repeat(2 ** 17)}`),
    )
    expect(fits.text).toBe('ran\n')
    expect(refused).toMatchObject({ isError: true, text: expect.stringContaining('Put long text in a file') })
  })

  test('run in the background as jobs, under the same policy', async ({ world, host, model, session }) => {
    const command = `touch ../outside/job; echo serving; ${stubborn(7001)}`
    const [started] = await run(session, bash(command, { run_in_background: true }))
    const job_id = /job (\S+)\./.exec(started.text)?.[1]
    const processes = await sleepers(host, 7001)
    const [output] = await run(session, call('job_output', { job_id }), call('job_kill', { job_id }))
    expect(output.text).toContain('serving')
    expect(world.exists('../outside/job')).toBe(false)
    await until('the job to end', () => stillRunning(processes).length === 0)

    await run(session, bash('until [ -e go ]; do sleep 0.02; done', { run_in_background: true }))
    const before = model.requests.length
    world.write('go', '')
    await model.until('the notice', () => model.requests[before]?.messages.at(-1)?.text.includes('exit code: 0'))
  })

  test.for(['workspace-write', 'danger-full-access'])(
    'die with Stop, pi and DSH under %s',
    async (mode, { world, host, model }) => {
      const workspace = dirname(world.write(`${mode}/.keep`, ''))
      const session = await host.session({ workspace })
      await session.command(`/permission ${mode}`)
      await run(session, bash(stubborn(7099), { run_in_background: true }))
      const job = await sleepers(host, 7099)
      const endings = [
        () => session.stop(),
        () => process.kill(host.pi(workspace)[0]?.pid as number, 'SIGKILL'),
        () => host.kill(),
      ]
      for (const [index, end] of endings.entries()) {
        model.script({ calls: [bash(stubborn(7100 + index))] })
        await session.send('Go')
        const processes = await sleepers(host, 7100 + index)
        expect(stillRunning(job)).toHaveLength(2)
        await end()
        await until(`the command to end (${end})`, () => stillRunning(processes).length === 0)
        if (host.running) expect((await session.turn()).toolResults).toMatchObject([{ isError: true }])
      }
      await until('the job to end with DSH', () => stillRunning(job).length === 0)
      expect(model.requests).toHaveLength(5)
    },
  )
})
