import { basename, dirname, extname } from 'node:path'
import { z } from 'zod'
import type { Agent } from '../dsh/context.ts'
import { askUser, codeBlock } from '../dsh/questions.ts'
import { SettingsFile } from '../dsh/settings-file.ts'
import type { Store } from '../pi/store.ts'
import type { ToolRequest } from '../protocol/host-api.ts'
import { excerpt, policyOf } from './approvals.ts'
import type { RunningCall } from './running-call.ts'

const [SESSION, ALWAYS, DENY] = ['Allow in this session', 'Always allow', 'Do not allow']

type Owner = ToolRequest['owner']

/** The short name of an extension or server, as `trustedTools` spells it. */
export function shortName({ kind, name }: Pick<Owner, 'kind' | 'name'>): string {
  if (kind === 'mcp') return name
  if (name.startsWith('npm:')) return name.slice(4).replace(/(?<=.)@.*/, '')
  const file = basename(name, extname(name))
  return file === 'index' ? basename(dirname(name)) : file
}

/** Extension and MCP tools run in pi, outside the sandbox. This gets the user's consent for them. */
export class Consent {
  readonly #remembered: SettingsFile<string[]>
  readonly #trusted: string[]
  /** The answers given in each live session. A subagent inherits its parent's. */
  readonly #sessions = new Map<string, { parent?: string; answers: Map<string, boolean> }>()

  constructor(store: Store, trusted: string[]) {
    this.#remembered = new SettingsFile(store.path('settings', 'trusted-tools.json'), z.array(z.string()))
    this.#trusted = trusted.map((name) => name.toLowerCase())
  }

  /** Gives the function that forgets the session. */
  open({ id, session: { header } }: Agent): () => void {
    this.#sessions.set(id, {
      parent: header.origin === 'subagent' ? header.parentSession : undefined,
      answers: new Map(),
    })
    return () => this.#sessions.delete(id)
  }

  /** Throws, in words for the model, unless the call may run. */
  async require(call: RunningCall, { name, owner }: ToolRequest): Promise<void> {
    const { agent, approvals, execution } = call
    const { mode } = policyOf(agent)
    if (mode === 'danger-full-access') return
    const label = `${owner.kind === 'mcp' ? "pi's MCP server" : 'the pi extension'} "${shortName(owner)}"`
    const what = `run ${name} of ${label} outside the sandbox`
    const reason = `Run ${name} of ${label}, outside the sandbox, with ${excerpt(JSON.stringify(call.arguments), 2000)}`
    if (mode === 'read-only') return approvals.require(execution, what, reason)
    if ([name, shortName(owner)].some((each) => this.#trusted.includes(each.toLowerCase()))) return

    const key = `${owner.kind}:${owner.name}`
    return approvals.inOrder(async () => {
      const known = this.#answer(agent.id, key) ?? ((await this.#remembered.read())?.includes(key) || undefined)
      const allowed = known ?? (await this.#ask(call, key, label, reason))
      // An ACP client takes no questions, and its "allow once" covers one call.
      if (allowed === undefined) await approvals.requireNow(execution, what, reason)
      else if (!allowed) throw new Error(`The user does not allow the tools of ${label}. Do not work around that.`)
    })
  }

  #answer(sessionId: string | undefined, key: string): boolean | undefined {
    const session = this.#sessions.get(sessionId ?? '')
    return session && (session.answers.get(key) ?? this.#answer(session.parent, key))
  }

  async #ask(
    { agent, execution }: RunningCall,
    key: string,
    label: string,
    reason: string,
  ): Promise<boolean | undefined> {
    const question = {
      header: 'Outside the sandbox',
      question: `Allow the tools of ${label}? They can read and write anything that you can.`,
      detail: codeBlock(reason),
      options: [SESSION, ALWAYS, DENY].map((label) => ({ label })),
    }
    const answer = await askUser(agent, question, execution.signal)
    if (answer.kind !== 'answered') return answer.kind === 'nobody' ? undefined : false
    const allowed = answer.text === SESSION || answer.text === ALWAYS
    this.#sessions.get(agent.id)?.answers.set(key, allowed)
    if (answer.text === ALWAYS) await this.#remembered.update((keys = []) => [...keys, key])
    return allowed
  }
}
