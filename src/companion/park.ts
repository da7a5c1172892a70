/**
 * Starts pi in two halves. The first imports pi itself, loading nothing of the user's, and then waits.
 * The second, on a line from the host, enters the session's folder and runs pi's own command line.
 */
import { enableCompileCache } from 'node:module'
import { Socket } from 'node:net'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { type Launch, PARKED_KEY, type Parked, PIPE_KEY } from '../protocol/companion-api.ts'
import { splitLines } from '../protocol/lines.ts'

const [packageDir = '', companion = ''] = process.argv.slice(2)
const bundled = (name: string): string => join(packageDir, 'dist', 'bundle', name)

const parked: Parked = { folder: dirname(companion), awaited: false }
const pipe = new Socket({ fd: 3 })
const quit = (): never => process.exit(0)
const launched = new Promise<Launch>((resolve) => {
  // The host sends nothing more before the companion has spoken.
  const feed = splitLines((line) => {
    pipe.off('data', feed).off('close', quit).pause()
    parked.awaited = true
    resolve(JSON.parse(line))
  })
  pipe.on('data', feed).on('close', quit).on('error', quit)
})

enableCompileCache()
const pi: typeof import('@earendil-works/pi-coding-agent') = await import(pathToFileURL(bundled('index.js')).href)
Object.assign(globalThis, { [PARKED_KEY]: parked })
// This compiles the companion. Its own folder stands in for the project's and the user's, as it holds no extensions.
await pi.discoverAndLoadExtensions([companion], parked.folder, parked.folder)
Reflect.deleteProperty(globalThis, PARKED_KEY)

const { cwd, args } = await launched
Object.assign(globalThis, { [PIPE_KEY]: pipe })
process.chdir(cwd)
process.argv = [process.execPath, bundled('cli.js'), ...args]
await import(pathToFileURL(bundled('cli.js')).href)
