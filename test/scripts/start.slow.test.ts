import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { cache, checkout, toolPath } from '../../scripts/setup/paths.mjs'
import { findChromium, openPage } from '../support/browser.ts'
import { test } from '../support/fixture.ts'
import { offlineRows } from '../support/rows.ts'
import { until, within } from '../support/wait.ts'
import { packageManagerEnvironment, type World } from '../support/world.ts'

function start(world: World, folder: string) {
  const patch = world.write('../offline.json', offlineRows(world.model.origin, true))
  const child = spawn(process.execPath, ['scripts/start/main.ts', folder, '--no-open', '--patch', patch], {
    cwd: checkout,
    env: {
      ...packageManagerEnvironment(),
      PATH: toolPath,
      HOME: world.home,
      // A world lies in the cache, where the launcher refuses to work.
      DSH_PI_CACHE: linkedCache(world),
      DSH_TELEMETRY_DISABLED: '1',
      DEEPSEEK_BASE_URL: world.model.origin,
      PI_OFFLINE: '1',
      npm_config_update_notifier: 'false',
    },
  })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text))
  const closed = once(child, 'close')
  const wait = { timeoutMs: 60_000, explain: () => output }
  const finished = async () => ({ code: (await within('the launcher to exit', closed, wait))[0], output })
  const stop = () => {
    child.kill('SIGINT')
    return finished()
  }
  onTestFinished(async () => void (await stop()))
  const ready = async () => {
    await until('the launcher', () => output.includes('Ready.') || child.exitCode !== null, wait)
    expect(output).toContain('Ready.')
    return output.match(/dsh web: (\S+)/)?.[1] ?? ''
  }
  return { ready, finished, stop }
}

function linkedCache(world: World) {
  const folder = join(world.root, 'cache')
  if (world.exists(folder)) return folder
  world.write(join(folder, '.keep'), '')
  for (const name of readdirSync(cache).filter((name) => /^(node|pnpm|dsh)-\d/.test(name))) {
    symlinkSync(join(cache, name), join(folder, name))
  }
  return folder
}

test("refuses a folder that overlaps DSH's home or runtime, or does not exist", async ({ createWorld }) => {
  const world = await createWorld()
  symlinkSync(world.home, world.path('link'))
  const refusals = [
    [world.home, "contains DSH's home"],
    [world.path('link'), "contains DSH's home"],
    [linkedCache(world), "contains DSH's runtime"],
    [world.path('missing'), 'is not a folder'],
  ] as const
  for (const [folder, reason] of refusals) {
    expect(await start(world, folder).finished()).toEqual({ code: 1, output: expect.stringContaining(reason) })
  }
})

test.skipIf(!findChromium())(
  'tours the tools offline, then uses a pi login',
  { timeout: 180_000 },
  async ({ createWorld }) => {
    const world = await createWorld({ piProviders: true })
    const login = world.read('~/.pi/agent/models.json')
    world.write('~/.pi/agent/models.json', { providers: {} })
    const offline = start(world, world.workspace)
    {
      await using chat = await openPage(await offline.ready())
      await chat.page.getByRole('button', { name: /^Select model.*Scripted offline model/ }).waitFor()
      await chat.send('Hello')
      await chat.page.getByText('the four tool calls were real').waitFor()
    }
    const [file = ''] = readdirSync(world.workspace)
    expect(world.read(file)).toContain('- [x] Edit it')
    expect((await start(world, world.workspace).finished()).output).toContain('already running')
    expect(await offline.stop()).toEqual({ code: 0, output: expect.stringContaining('Installing the plugin') })

    world.write('~/.pi/agent/models.json', login)
    world.model.script({ calls: [{ name: 'write', args: { path: 'here', content: '' } }] }, 'Answered through pi')
    const loggedIn = start(world, world.outside)
    await using chat = await openPage(await loggedIn.ready())
    await chat.send('Hello')
    await chat.page.getByText('Answered through pi').waitFor()
    expect(world.model.last.provider).toMatch(/^pi-/)
    expect(world.exists('../outside/here')).toBe(true)
    expect((await loggedIn.stop()).output).not.toContain('Installing the plugin')
  },
)
