import { createMessage } from '@deepseek-ai/dsh-llm'
import { directoryOf } from '../dsh/directory.ts'
import { rowText } from '../dsh/log/notice.ts'
import { TurnLog } from '../dsh/log/turn.ts'
import type { CommandResult } from '../dsh/types.ts'
import { Menu } from '../extensions/menu.ts'
import { takeOwnCommands } from '../extensions/typed.ts'
import type { Route } from '../models/router.ts'
import type { PiCommand } from '../pi/rpc.ts'
import { messageOf } from '../protocol/errors.ts'
import { orAbort } from './abort.ts'
import type { PiAgent } from './agent.ts'
import type { Live } from './link.ts'
import { exportSession, showStatus } from './pi-command.ts'
import { assemble, routeFor } from './steps.ts'

const BUSY = 'Wait for the reply to finish, or stop it, and try again.'
/** With DSH's own id, the menu gives the command its usual icon and translated label. */
const STOCK_COMPACT = { name: 'compact', definitionId: '@deepseek-ai/dsh-command-compact' }
const UNCHANGED = 'The conversation is unchanged.'
/** pi's errors for a conversation that has nothing older than what a compaction keeps. */
const TOO_SHORT = /^(Nothing to compact|Already compacted)/

/** An agent's `/` commands: `/compact`, `/pi`, and all that pi's extensions, templates and skills add. */
export class Commands {
  readonly #agent: PiAgent
  readonly #menu: Menu
  #fromSession = false
  /** The running turn holds nothing but one of these commands. */
  #ownsTurn = false

  constructor(agent: PiAgent) {
    this.#agent = agent
    this.#menu = new Menu(agent, (command, line, signal) => this.#report(this.#runPi(command, line, signal)))
  }

  /** Called after the preset has added its own, so that clashes are known. */
  register(): void {
    const { ctx, runtime } = this.#agent
    this.#menu.add({
      ...STOCK_COMPACT,
      description: 'Summarise older messages to free context',
      input: { hint: 'instructions, if any' },
      handler: ({ commandId, rawInput, signal }) => this.#report(this.#compact(commandId, rawInput.trim(), signal)),
    })
    this.#menu.add({
      name: 'pi',
      description: 'Show what pi is running, reload it, or export the session',
      input: { hint: 'Enter for the status, or: reload | export' },
      handler: ({ rawInput, signal }) => this.#report(this.#pi(rawInput.trim().toLowerCase(), signal)),
    })
    takeOwnCommands(this.#agent, (line, signal) => this.#runTyped(line, signal))
    const showGlobal = (): void => {
      if (!this.#fromSession) this.#show(runtime.catalog.listing.commands)
    }
    showGlobal()
    ctx.effect(() => runtime.catalog.onChange(showGlobal))
  }

  /** The session's own pi also knows the project's commands. */
  async refresh({ pi }: Live): Promise<void> {
    const { commands } = await pi.rpc.query('get_commands')
    this.#fromSession = true
    this.#show(commands)
  }

  #show(commands: PiCommand[]): void {
    // pi's llama.cpp manager is a terminal screen.
    this.#menu.show(commands.filter(({ sourceInfo }) => sourceInfo.path !== 'builtin:llama.cpp'))
  }

  async #report(running: Promise<CommandResult>): Promise<CommandResult> {
    const { session, notices } = this.#agent
    const before = notices.count
    const result = await running.catch((error): CommandResult => {
      const stopped = !(error instanceof Error) || error.name === 'AbortError'
      return { kind: 'error', text: stopped ? 'Stopped.' : error.message }
    })
    const { busy, frames, runtime } = this.#agent
    // Until a session has a turn, the page shows its welcome screen in the place of any rows.
    if ((result.text || notices.count > before) && !busy && runtime.port.lastTurn(session) === 0) {
      new TurnLog(session, 1, frames).close({ kind: 'completed' })
    }
    return result.text ? { ...result, text: rowText(result.text) } : result
  }

  async #pi(word: string, signal: AbortSignal): Promise<CommandResult> {
    if (word === 'reload') return this.#reload(signal)
    if (word === 'export') return exportSession(this.#agent, signal)
    if (word) throw new Error(`Unknown "${word}". Use /pi, /pi reload or /pi export.`)
    return showStatus(this.#agent, () => this.#route(signal))
  }

  async #route(signal: AbortSignal): Promise<Route> {
    const agent = this.#agent
    if (agent.status === 'running' && !this.#ownsTurn && agent.router.last) return agent.router.last
    const { selection } = await assemble(agent, signal)
    return routeFor(agent, { turn: agent.runtime.port.lastTurn(agent.session), step: 0, signal }, selection)
  }

  async #runTyped(line: string, signal: AbortSignal): Promise<void> {
    const agent = this.#agent
    const commands = agent.ctx.get('commands')
    if (!commands) throw new Error(`This profile has no commands, so ${line} cannot run.`)
    this.#ownsTurn = true
    const done = await commands.execute(agent, line, [], signal).finally(() => {
      this.#ownsTurn = false
    })
    if (done?.result.kind === 'error') throw new Error(done.result.text)
    agent.notices.print(done?.result.text ?? '')
  }

  async #runPi({ source }: PiCommand, line: string, cancelled: AbortSignal): Promise<CommandResult> {
    const agent = this.#agent
    if (source !== 'extension') {
      // A template or a skill is a prompt, which pi expands.
      agent.followup(createMessage({ role: 'user', content: [{ type: 'text', text: line }], source: { kind: 'user' } }))
      return { kind: 'success' }
    }
    const signal = AbortSignal.any([cancelled, agent.interruption])
    await agent.link.inUse(async () => {
      const { pi } = await agent.link.ensure(signal, agent.status === 'running')
      const { pi: route } = await this.#route(signal)
      await orAbort(pi.watched(pi.peer.call('command', { route, line }, signal)), signal)
    })
    return { kind: 'success' }
  }

  /** Runs `work` while no turn can start. */
  #alone(cancelled: AbortSignal, work: (signal: AbortSignal) => Promise<CommandResult>): Promise<CommandResult> {
    const agent = this.#agent
    if (this.#ownsTurn) return work(cancelled)
    if (agent.busy) return Promise.reject(new Error(BUSY))
    return agent.runMaintenance((stopped) => agent.link.inUse(() => work(AbortSignal.any([stopped, cancelled]))))
  }

  #compact(commandId: string, instructions: string, cancelled: AbortSignal): Promise<CommandResult> {
    const { link, compactions } = this.#agent
    return this.#alone(cancelled, async (signal) => {
      const { pi } = await link.ensure(signal)
      const { pi: route } = await this.#route(signal)
      try {
        const compact = () => pi.stoppable(pi.peer.call('compact', { route, instructions }), signal)
        const sourceEventSeq = await compactions.forCommand(commandId, compact)
        return { kind: 'success', text: 'Compacted the conversation.', sourceEventSeq }
      } catch (error) {
        if (signal.aborted) throw new Error(`Compaction was stopped. ${UNCHANGED}`)
        const problem = messageOf(error)
        if (TOO_SHORT.test(problem)) return { kind: 'success', text: 'Nothing to compact yet.' }
        throw new Error(`${problem}\n${UNCHANGED}`)
      }
    })
  }

  #reload(cancelled: AbortSignal): Promise<CommandResult> {
    const agent = this.#agent
    const { pool, catalog, trust } = agent.runtime
    return this.#alone(cancelled, async (signal) => {
      await Promise.all([agent.link.end(), pool.reset(), trust.forgetRefusal(await directoryOf(agent, signal))])
      await catalog.refresh()
      const live = await agent.link.ensure(signal)
      await this.refresh(live)
      return {
        kind: 'success',
        text: `Reloaded pi: ${count(live.extensions, 'extension')}, ${count(catalog.listing.models, 'model')}.`,
      }
    })
  }
}

function count({ length }: unknown[], noun: string): string {
  return `${length} ${noun}${length === 1 ? '' : 's'}`
}
