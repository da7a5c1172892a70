// Lists what src/dsh declares of the host. It relies on the formatter's layout.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkout } from '../../scripts/setup/paths.mjs'

const source = (name: string) => readFileSync(join(checkout, 'src/dsh', name), 'utf8').replace(/\/\*.*?\*\//gs, '')

/** Removes every bracketed part, from the inside out. */
function flatten(text: string, innermost: RegExp): string {
  const flatter = text.replace(innermost, ':')
  return flatter === text ? text : flatten(flatter, innermost)
}

/** The required members in the body of a type or class. */
function membersOf(body: string) {
  const lines = flatten(body, /\([^()]*\)|\{[^{}]*\}|<[^<>]*>/g).split(/[\n;]/)
  const names = lines.flatMap((line) => /^\s*(?:readonly |static )*(\w+):/.exec(line)?.[1] ?? [])
  return names.filter((name) => name !== 'constructor')
}

function bodyOf(file: string, name: string) {
  const body = new RegExp(`^export interface ${name} \\{$(.*?)^\\}`, 'ms').exec(source(file))?.[1]
  if (!body) throw new Error(`${file} has no interface ${name}`)
  return body
}

/** The exports of each package, with the members of a class as `Class.member`. */
export function declaredExports(): Record<string, string[]> {
  const modules = source('modules.d.ts').matchAll(/^declare module '(.+?)' \{$(.*?)^\}/gms)
  return Object.fromEntries(
    [...modules].map(([, specifier, body]) => [
      specifier,
      [
        ...[...body.matchAll(/export (?:abstract )?(?:function|class|const) (\w+)/g)].map(([, name]) => name),
        ...[...body.matchAll(/class (\w+)[^\n]*\{$(.*?)^ {2}\}/gms)].flatMap(([, name, members]) =>
          membersOf(members).map((member) => `${name}.${member}`),
        ),
      ],
    ]),
  )
}

/** The required members of `Context`, of `Session` and of each service. */
export function declaredMembers(): Record<string, string[]> {
  const context = bodyOf('context.ts', 'Context')
  const services = (bodyOf('context.ts', 'Services') + context).matchAll(
    /^ {2}(\w+): \{(?:([^\n]+)\}$|$(.*?)^ {2}\})/gms,
  )
  return {
    Context: membersOf(context),
    Session: membersOf(bodyOf('types.ts', 'Session')),
    ...Object.fromEntries([...services].map(([, name, inline, block]) => [name, membersOf(inline ?? block)])),
  }
}
