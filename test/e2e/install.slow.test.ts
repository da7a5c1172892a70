import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect } from 'vitest'
import { checkout, toolPath } from '../../scripts/setup/paths.mjs'
import { Acp } from '../support/acp.ts'
import { test } from '../support/fixture.ts'
import { headless } from '../support/headless.ts'
import { Sdk } from '../support/sdk.ts'

const PI = '@earendil-works/pi-coding-agent@1.11.0'

/** What a user gets of the project, outside the checkout: a git repository, and the tarball packed from it. */
function publish(world) {
  const folder = world.path('../source')
  const { files } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'))
  for (const name of ['package.json', ...files].filter((each) => existsSync(join(checkout, each)))) {
    cpSync(join(checkout, name), join(folder, name), { recursive: true })
  }
  const run = (command, ...args) => execFileSync(command, args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' }).trim()
  run('git', 'init')
  run('git', 'add', '.')
  run(
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '--no-gpg-sign',
    '-m',
    'Release',
  )
  return { folder, url: `git+file://${folder}`, tarball: join(folder, run('npm', 'pack', '--silent')) }
}

async function install(world, profile, ...args) {
  const { code, output } = await world.plugin(profile, ...args)
  expect(code, output).toBe(0)
}

test('installs from git, a tarball and a link into each profile, and is removed again', async ({ createWorld }) => {
  const world = await createWorld({ plugin: 'manual' })
  const { host, model } = world
  const { folder, url, tarball } = publish(world)
  const expectPiIn = (place) =>
    expect(model.last.system).toMatch(new RegExp(`inside pi.*Main documentation: ${place}`, 's'))

  await install(world, 'web', 'add', '--ignore-scripts', url, PI)
  await host.start()
  const session = await host.session()
  expect((await session.prompt('On pi')).text).toBe('ok')
  expectPiIn(join(world.dshHome, 'profiles/web/node_modules'))

  await install(world, 'web', 'remove', 'dsh-inline-pi-agent')
  await host.restart()
  expect((await session.prompt('Rolled back')).text).toBe('ok')
  expect(model.last.tools).not.toContain('tool_search')
  await host.stop()

  // From here on pi is not installed with the plugin, and is found on PATH.
  mkdirSync(world.path('~/bin'))
  symlinkSync(join(checkout, 'node_modules/.bin/pi'), world.path('~/bin/pi'))
  world.configure({ env: { PATH: [world.path('~/bin'), toolPath].join(delimiter) } })

  await install(world, 'headless', 'add', url)
  expect(await headless(world, 'Hi')).toMatchObject({ code: 0, stdout: 'ok\n' })
  expectPiIn(checkout)

  await install(world, 'acp', 'add', tarball)
  const acp = await Acp.start(world)
  expect((await acp.prompt(await acp.session(), 'Hi')).text).toBe('ok')
  expectPiIn(checkout)

  await install(world, 'sdk', 'add', `link:${folder}`)
  expect((await (await Sdk.start(world)).prompt('one', 'Hi')).text).toBe('ok')
  expectPiIn(checkout)
})
