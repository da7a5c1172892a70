import type { Agent, Context } from '../dsh/context.ts'
import { type CreateOptions, createStored, openStored, type StoredSession } from '../dsh/storage.ts'
import { SideFile } from '../pi/side-file.ts'
import { orAbort } from './abort.ts'
import { PiAgent } from './agent.ts'
import { lostInCrash } from './inbox.ts'
import type { Runtime } from './runtime.ts'

interface AgentOptions {
  agentOptions?: Agent['options']
  parentAgent?: Agent
  signal?: AbortSignal
  setup?(ctx: Context, agent: Agent): Promise<{ commit(): void } | undefined> | undefined
}

interface Handle {
  agent: PiAgent
  dispose(): Promise<void>
}

/** Creates and resumes agents for DSH. Neither starts pi: the first prompt does. */
export class Factory {
  readonly agents = new Map<string, PiAgent>()
  readonly #runtime: Runtime
  readonly #closing = new AbortController()
  /** What has to finish before the plugin is gone: the opening of each agent, and then its life. */
  readonly #open = new Set<() => Promise<unknown>>()

  constructor(runtime: Runtime) {
    this.#runtime = runtime
  }

  readonly createAgent = (owner: Context, options: AgentOptions & CreateOptions): Promise<Handle> =>
    this.#opening(owner, options, 'startup', (signal) => createStored(this.#runtime.ctx, options, signal))

  readonly resume = (owner: Context, options: AgentOptions & { resumeSessionId: string }): Promise<Handle> =>
    this.#opening(owner, options, 'resume', (signal) => openStored(this.#runtime.ctx, options.resumeSessionId, signal))

  async dispose(): Promise<void> {
    this.#closing.abort(new Error('The pi plugin has been switched off.'))
    await Promise.allSettled([...this.#open].map((finish) => finish()))
  }

  #opening(
    owner: Context,
    options: AgentOptions,
    source: 'startup' | 'resume',
    load: (signal: AbortSignal) => Promise<StoredSession>,
  ): Promise<Handle> {
    const opened = (async () => {
      const signal = AbortSignal.any([this.#closing.signal, ...(options.signal ? [options.signal] : [])])
      signal.throwIfAborted()
      const stored = await load(signal)
      try {
        return await this.#publish(owner, stored, options, source, signal)
      } catch (error) {
        // An agent that could not be built has no teardown to give up the claim on the log.
        await stored.close().catch(() => {})
        throw error
      } finally {
        stored.release()
      }
    })()
    const finish = () => opened
    this.#open.add(finish)
    return opened.finally(() => this.#open.delete(finish))
  }

  async #publish(
    owner: Context,
    stored: StoredSession,
    options: AgentOptions,
    source: 'startup' | 'resume',
    cancelled: AbortSignal,
  ): Promise<Handle> {
    const { ctx, port, store, consent } = this.#runtime
    const { session } = stored
    const agent = new PiAgent(this.#runtime, session, options.agentOptions ?? {})
    const detach: (() => unknown)[] = [consent.open(agent)]
    const ended = new AbortController()
    const signal = AbortSignal.any([cancelled, ended.signal])

    let teardown: Promise<void> | undefined
    const tearDown = (): Promise<void> => {
      teardown ??= (async () => {
        ended.abort(new Error(`The agent "${agent.id}" has been disposed.`))
        try {
          // The queue is part of the session, and waits there for whichever loop opens it next.
          agent.cancel({ kind: 'disposed' }, { keepInbox: true })
          await agent.whenIdle()
          await agent.link.end()
          await agent.scope.dispose()
        } finally {
          await stored.close().finally(() => {
            for (const leave of detach.reverse()) leave()
            this.#open.delete(tearDown)
          })
        }
      })()
      return teardown
    }
    const bindings: (() => unknown)[] = []
    const dispose = async (): Promise<void> => {
      await tearDown()
      await Promise.all(bindings.map((unbind) => unbind()))
    }
    this.#open.add(tearDown)

    const publish = async (): Promise<void> => {
      // Listed like this, the scope outlives the last turn when the plugin is unloaded.
      const leavePlugin = ctx.effect(() => [agent.scope.rawDispose, tearDown].values())
      bindings.push(leavePlugin)
      bindings.push(owner.effect(() => () => tearDown().finally(leavePlugin)))
      await port.publish({
        async setup() {
          ;(await orAbort(options.setup?.(agent.ctx, agent), signal))?.commit()
          await port.useNativeTools(agent)
        },
        storeRest: stored.storeRest,
        enterSession: () => {
          signal.throwIfAborted()
          detach.push(agent.ctx.sessions.enter(session))
        },
        announceSession: () => agent.ctx.sessions.announce(session),
        enterAgent: () => {
          signal.throwIfAborted()
          detach.push(ctx.agents.enter(agent, options.parentAgent), () => this.agents.delete(agent.id))
          this.agents.set(agent.id, agent)
        },
      })
      const { parentSession } = session.header
      if (source === 'resume') agent.inbox.splice('next-turn', 0, 0, lostInCrash(session.snapshotEvents()))
      else if (parentSession && session.inheritedEventCount > 0) {
        await agent.link.sideFile.inherit(new SideFile(store, parentSession), session.inheritedEventCount)
      }
      agent.commands.register()
      await ctx.agents.announce(agent, source, signal)
      signal.throwIfAborted()
    }

    try {
      await agent.runMaintenance(() =>
        publish().catch((error) => {
          // Before the maintenance ends, or input that came meanwhile would start a turn.
          agent.cancel({ kind: 'disposed' }, { keepInbox: true })
          throw error
        }),
      )
      return { agent, dispose }
    } catch (error) {
      await dispose().catch(() => {})
      throw error
    }
  }
}
