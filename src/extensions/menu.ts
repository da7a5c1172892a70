import type { Agent } from '../dsh/context.ts'
import type { Command, CommandResult } from '../dsh/types.ts'
import type { PiCommand } from '../pi/rpc.ts'

/** Runs one of pi's commands. `line` is in pi's spelling. */
export type RunCommand = (command: PiCommand, line: string, signal: AbortSignal) => Promise<CommandResult>

/** DSH allows only lower-case letters, digits, `_` and `-`, starting with a letter. */
export function menuName(name: string): string {
  const plain = name
    .toLowerCase()
    .replace(/[^a-z0-9_-]+/g, '-')
    .replace(/^-+|-+$/g, '')
  return /^[a-z]/.test(plain) ? plain : `pi-${plain || 'command'}`
}

/** Keeps pi's commands, templates and skills in one agent's `/` menu. */
export class Menu {
  readonly #agent: Agent
  readonly #run: RunCommand
  readonly #entries = new Map<string, () => unknown>()

  constructor(agent: Agent, run: RunCommand) {
    this.#agent = agent
    this.#run = run
  }

  add(command: Command): () => unknown {
    return this.#agent.ctx.get('commands')?.register(command) ?? (() => {})
  }

  show(commands: PiCommand[]): void {
    const service = this.#agent.ctx.get('commands')
    // Of two with one name pi runs the first, such as an extension's command before a template.
    const reachable = commands.filter((command) => command === commands.find(({ name }) => name === command.name))
    const wanted = new Map(reachable.map((command) => [JSON.stringify(command), command]))
    for (const [key, remove] of this.#entries) {
      if (wanted.has(key)) continue
      remove()
      this.#entries.delete(key)
    }
    for (const [key, command] of wanted) {
      if (this.#entries.has(key)) continue
      // DSH's own commands keep their names.
      let name = menuName(command.name)
      while (service?.find(this.#agent, name)) name = `pi-${name}`
      const handler: Command['handler'] = ({ rawInput, signal }) =>
        this.#run(command, `/${command.name} ${rawInput.trim()}`.trim(), signal)
      const description = command.description?.trim() || `pi's /${command.name}`
      this.#entries.set(key, this.add({ name, description, input: { hint: 'arguments, if any' }, handler }))
    }
  }
}
