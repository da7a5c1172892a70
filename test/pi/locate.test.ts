import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { afterEach, beforeEach, describe, expect, test } from 'vitest'
import { askVersion } from '../../src/pi/executables.ts'
import { type LocateOptions, locatePi } from '../../src/pi/locate.ts'
import { findNode } from '../../src/pi/node.ts'

const PACKAGE = '@earendil-works/pi-coding-agent'
const FIX = `dsh plugin --profile web add --ignore-scripts ${PACKAGE}@1.11.0`

let root: string
beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'locate R&D ')))
})
afterEach(() => rmSync(root, { recursive: true }))

const at = (path: string) => join(root, path)
const searchPath = (...folders: string[]) => ({ HOME: root, PATH: folders.map(at).join(':') })
const locate = (options: Partial<LocateOptions> = {}) =>
  locatePi({ pluginDir: at('profile/node_modules/plugin'), env: searchPath('bin'), ...options })

function write(path: string, text: string, mode = 0o644): string {
  mkdirSync(dirname(at(path)), { recursive: true })
  writeFileSync(at(path), text, { mode })
  return at(path)
}

function link(path: string, target: string): void {
  mkdirSync(dirname(at(path)), { recursive: true })
  symlinkSync(at(target), at(path))
}

const program = (path: string, body: string) => write(path, `#!/bin/sh\n${body}\n`, 0o755)

/** Its script fails, so a test that passes has read the version without running it. */
function piPackage(folder: string, version = '1.11.0', name = PACKAGE): string {
  write(`${folder}/package.json`, JSON.stringify({ name, version, bin: { pi: 'dist/bundle/cli.js' } }))
  write(`${folder}/dist/bundle/cli.js`, 'process.exit(1)', 0o755)
  write(`${folder}/dist/bundle/index.js`, '')
  return at(folder)
}

describe('where pi is found', () => {
  test('the real package starts with the command and arguments returned', async () => {
    const pi = await locate({ pluginDir: import.meta.dirname })
    const env = { HOME: root, PI_OFFLINE: '1', PI_TELEMETRY: '0' }
    expect(
      execFileSync(pi.command, [...pi.args, '--version'], { env, cwd: root })
        .toString()
        .trim(),
    ).toBe(pi.version)
    expect(pi.packageDir).toContain(PACKAGE)
  })

  test('piPath comes first, then the plugin, then PATH', async () => {
    program('bin/pi', 'echo 1.12.0')
    expect(await locate({ piPath: ' ' })).toMatchObject({ foundBy: 'PATH', version: '1.12.0' })
    piPackage(`profile/node_modules/${PACKAGE}`, '1.13.0')
    expect(await locate()).toMatchObject({ foundBy: 'plugin', version: '1.13.0' })
    expect(await locate({ piPath: 'pi' })).toMatchObject({ foundBy: 'piPath', version: '1.12.0' })
  })

  test('a pnpm peer wins over a sibling in the profile', async () => {
    const store = 'profile/node_modules/.pnpm'
    write(`${store}/plugin@1/node_modules/plugin/package.json`, '{}')
    link('profile/node_modules/plugin', `${store}/plugin@1/node_modules/plugin`)
    const sibling = piPackage(`profile/node_modules/${PACKAGE}`)
    expect((await locate({ pluginDir: at(`${store}/plugin@1/node_modules/plugin`) })).packageDir).toBe(sibling)
    const peer = piPackage(`${store}/pi@1/node_modules/${PACKAGE}`)
    link(`${store}/plugin@1/node_modules/${PACKAGE}`, `${store}/pi@1/node_modules/${PACKAGE}`)
    expect((await locate()).packageDir).toBe(peer)
  })

  test('a linked plugin finds the pi of its profile', async () => {
    write('clone/package.json', '{}')
    link('profile/node_modules/plugin', 'clone')
    const folder = piPackage(`profile/node_modules/${PACKAGE}`)
    expect((await locate()).packageDir).toBe(folder)
  })

  test('relative entries, folders and plain files on PATH are passed over', async () => {
    program('workspace/pi', 'echo 1.11.0')
    write('a/pi/file', '')
    write('b/pi', '')
    const path = program('c/pi', 'echo 1.11.0')
    const PATH = `${relative('.', at('workspace'))}::${searchPath('a', 'b', 'c').PATH}`
    expect((await locate({ env: { PATH } })).path).toBe(path)
  })
})

describe('forms of piPath', () => {
  test.each(['~/my pi', ' "~/my pi/" \n', "'~/my pi/dist/bundle/cli.js'", '~/bin/pi', 'pi', '~/bin/pi.cmd'])(
    '%j leads to the package',
    async (piPath) => {
      const packageDir = piPackage('my pi')
      link('bin/pi', 'my pi/dist/bundle/cli.js')
      write('bin/pi.cmd', '@ECHO off\r\n"%_prog%"  "%dp0%\\..\\my pi\\dist\\bundle\\cli.js" %*\r\n')
      const args = [at('my pi/dist/bundle/cli.js')]
      expect(await locate({ piPath })).toMatchObject({ version: '1.11.0', command: process.execPath, args, packageDir })
    },
  )

  test('a wrapper runs under its own name, whatever package it lives in', async () => {
    write('package.json', '{"name":"dotfiles","version":"9.0.0"}')
    program('manager', 'echo "manager 3.0.0"; case "$0" in */pi) echo 1.11.2 >&2;; esac')
    link('bin/pi', 'manager')
    const path = at('bin/pi')
    expect(await locate({ piPath: path })).toEqual({
      path,
      foundBy: 'piPath',
      version: '1.11.2',
      command: path,
      args: [],
    })
  })

  test('a script outside the package is run by Node', async () => {
    const piPath = write('start.mjs', 'console.log("1.14.0")')
    expect(await locate({ piPath })).toMatchObject({ version: '1.14.0', command: process.execPath, args: [piPath] })
  })

  test('only the complete bundle has a packageDir', async () => {
    const piPath = piPackage('pi')
    expect(await locate({ piPath: write('pi/dist/bundle/rpc-entry.js', '') })).not.toHaveProperty('packageDir')
    expect(await locate({ piPath: program('pi/pi.exe', 'exit 1') })).not.toHaveProperty('packageDir')
    rmSync(at('pi/dist/bundle/index.js'))
    expect(await locate({ piPath })).not.toHaveProperty('packageDir')
  })
})

describe('failures', () => {
  test('a missing pi gives the install command for the profile', async () => {
    await expect(locate()).rejects.toThrow(/pi was not found .* needs pi 1\.11\.0/)
    await expect(locate()).rejects.toThrow(FIX)
    await expect(locate({ profile: 'my work' })).rejects.toThrow("--profile 'my work' add")
  })

  test.each<[string, () => string]>([
    ['no program or package at', () => at('absent')],
    ['no such command is on PATH', () => 'absent'],
    ['is not executable', () => write('pi', '')],
    ['names no pi command', () => dirname(write('other/package.json', '{'))],
    ['is not an npm or pnpm shim', () => write('pi.cmd', 'wsl pi %*')],
    ['which is missing', () => write('pi.cmd', 'node "%~dp0\\gone.js" %*')],
    ['failed on --version (3): "broken"', () => program('pi', 'echo broken >&2; exit 3')],
    ['answered --version with "pi (CLN 1.13.6)"', () => program('pi', 'echo "pi (CLN 1.13.6)"')],
    ['is pi 0.73.1.', () => program('pi', 'echo 0.73.1')],
    [
      '0.73.1, from the discontinued package @mariozechner/',
      () => piPackage('pi', '0.73.1', '@mariozechner/pi-coding-agent'),
    ],
    ...['1.9.0', '1.10.9', '1.11.0-rc.1', '2.0.0-rc.1', '2.11.0'].map((version): [string, () => string] => [
      `is pi ${version}.`,
      () => piPackage('pi', version),
    ]),
  ])('a bad piPath never falls through: %s', async (problem, create) => {
    piPackage(`profile/node_modules/${PACKAGE}`)
    const located = locate({ piPath: create() })
    await expect(located).rejects.toThrow(problem)
    await expect(located).rejects.toThrow(`Correct piPath, or remove it and run: ${FIX}`)
  })

  test('a program that hangs and ignores SIGTERM is ended at the deadline', async () => {
    const path = program('pi', 'trap "" TERM; exec /bin/sleep 30')
    await expect(askVersion(path, [], {}, 100)).rejects.toThrow('did not answer --version within 0.1 s')
  })
})

describe('finding Node', () => {
  const dsh = { execPath: '/opt/deepseek-harness-sdk-runtime-linux-x64', versions: { node: '24.22.0' } }

  test.each([
    dsh,
    { execPath: '/opt/node', versions: { node: '24.22.0', electron: '40.0.0' } },
    { execPath: '/opt/node', versions: { node: '20.19.0' } },
  ])('takes the first recent Node on PATH when the host is %j', async (host) => {
    program('a/node', 'echo v22.18.0')
    program('b/node', 'exit 1')
    const node = program('c/node', 'echo v22.19.0')
    program('d/node', 'echo v24.0.0')
    expect(await findNode('cli.js', searchPath('a', 'b', 'c', 'd'), host)).toBe(node)
  })

  test('takes a plain Node host on Windows', async () => {
    const execPath = 'C:\\Program Files\\nodejs\\node.exe'
    expect(await findNode('cli.js', {}, { execPath, versions: { node: '23.0.0' } })).toBe(execPath)
  })

  test('says what it found instead', async () => {
    await expect(findNode('cli.js', {}, dsh)).rejects.toThrow(
      /22\.19 or newer, but there is no node on PATH.*nvm install/,
    )
    const node = program('a/node', 'echo v20.11.1')
    await expect(findNode('cli.js', searchPath('a'), dsh)).rejects.toThrow(`${node} is 20.11.1`)
  })
})
