// Gives a world's pi extensions and other files for the length of one test.
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { checkout } from '../../scripts/setup/paths.mjs'
import type { FileContent } from './files.ts'
import type { Json } from './json.ts'
import type { ModelRequest } from './model/request.ts'
import type { Session } from './session.ts'
import { until } from './wait.ts'
import type { World } from './world.ts'

const EXAMPLES = join(checkout, 'node_modules/@earendil-works/pi-coding-agent/examples/extensions')

/** Writes a file, and puts back what was there when the test ends. */
export function lend(world: World, name: string, content: FileContent) {
  const before = world.exists(name) ? world.read(name) : undefined
  onTestFinished(() => {
    if (before === undefined) rmSync(world.path(name), { force: true })
    else world.write(name, before)
  })
  world.write(name, content)
  return world.path(name)
}

/** The source of an extension whose factory has `body`, with `pi` in scope. */
export const extensionOf = (body: string) => `export default function (pi) {\n${body}\n}\n`

/** Installs an extension of the user's. A pi that starts from now on loads it. */
export function extend(world: World, body: string, name = 'own') {
  return lend(world, `~/.pi/agent/extensions/${name}.js`, extensionOf(body))
}

/** Installs examples from pi's own package, unchanged. */
export function useExamples(world: World, ...names: string[]) {
  for (const name of names) {
    lend(world, `~/.pi/agent/extensions/${name}.ts`, readFileSync(join(EXAMPLES, `${name}.ts`), 'utf8'))
  }
}

/** The texts of the chat's command rows, which is what notices are. One that is repeated after its turn counts once. */
export async function notices(session: Session): Promise<string[]> {
  const texts: string[] = (await session.events('command/done')).flatMap(({ data }) => data.text ?? [])
  return texts.filter((text, index) => text !== texts[index - 1])
}

export async function noticed(session: Session, text: string): Promise<Json> {
  return (await session.waitFor(({ type, data }) => type === 'command/done' && data.text?.includes(text))).data
}

/** Starts the session's pi with a first prompt, and waits until its `/` menu has `command`. */
export async function warmUp(session: Session, command: string) {
  await session.prompt('Hello')
  await listed(session, command)
}

export async function listed(session: Session, command: string) {
  await until(`/${command} to be in the menu`, async () => (await session.commands()).some((c) => c.name === command))
}

/** Answers a question: with that option if it has one, and otherwise in the free-text field. '' skips it. */
export function answer({ questions: [{ id, options = [] }] }: Json, text: string) {
  const offered = options.some(({ label }: Json) => label === text)
  return [{ id, selected: offered ? [text] : [], ...(text && !offered && { custom: text }) }]
}

/** What a provider's cache compares: the prompt, the tools and the first `length` messages. */
export function prefixOf({ system, body, messages }: ModelRequest, length = messages.length) {
  return { system, tools: body.tools, messages: messages.slice(0, length) }
}
