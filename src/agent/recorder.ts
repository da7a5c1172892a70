import { createMessage } from '@deepseek-ai/dsh-llm'
import type { StepLog } from '../dsh/log/step.ts'
import { nodeAt } from '../dsh/surface.ts'
import { sameJson, textOf } from '../protocol/content.ts'
import type { Entry } from '../protocol/host-api.ts'
import type { Content, PiMessage } from '../protocol/messages.ts'
import { contentToDsh } from '../translate/content.ts'
import { messageToDsh, nodesToPi } from '../translate/messages.ts'
import type { PiAgent } from './agent.ts'
import type { Live } from './link.ts'

type EntryOf<Kind> = Extract<Entry, { kind: Kind }>

/** Logs what pi's session gains, in pi's order. */
export class Recorder {
  readonly #agent: PiAgent

  constructor(agent: PiAgent) {
    this.#agent = agent
  }

  /** Logs what has waited for a step, and then `entries`. */
  async record(entries: Entry[] = []): Promise<void> {
    const agent = this.#agent
    const { link, compactions } = agent
    for (const entry of [...(link.live?.backlog.splice(0) ?? []), ...entries]) {
      const { live } = link
      const step = agent.turn?.openStep
      if (entry.kind === 'state') await this.#state(entry)
      else if (!live) continue
      else if (entry.kind === 'compaction' && (step || compactions.byCommand)) this.#compaction(entry, live)
      else if (entry.kind === 'delivered' && step) await this.#delivered(entry, step, live)
      else if (entry.kind === 'message' && step) await this.#message(entry, step, live)
      else if (entry.kind === 'edit' && step) await this.#edit(entry.target, entry.content, step, live)
      else {
        live.backlog.push(entry)
        agent.wakeForPi()
      }
    }
  }

  /** A message that the host sent, as pi's input hooks left it. */
  async #delivered({ id, ref, content }: EntryOf<'delivered'>, step: StepLog, live: Live): Promise<void> {
    const { input, notices } = this.#agent
    const sent = input.arrived(ref)
    if (sent && 'seq' in sent) {
      live.mirror.bind(id, sent.seq)
      if (sent.placeholder) {
        notices.show('The model did not get the message that pi stopped on. Send it again if you need it.', true)
        return this.#edit(id, sent.placeholder, step, live)
      }
    } else {
      live.mirror.expectCaughtUp()
      if (!sent) return
      if (content === null) {
        if (sent.message.source.kind === 'user') notices.show(`An extension handled: ${textOf(sent.message.content)}`)
        return
      }
      live.mirror.bind(id, step.user(sent.message))
    }
    if (content !== undefined) await this.#edit(id, content, step, live)
  }

  /** A reply, a tool's result, or a message of an extension's. */
  async #message({ id, message }: EntryOf<'message'>, step: StepLog, live: Live): Promise<void> {
    live.mirror.expectCaughtUp()
    live.mirror.bind(id, await this.#log(message, step))
    await this.#align(id, message.content, live)
  }

  async #log(message: PiMessage, step: StepLog): Promise<number> {
    const { requests, calls, runtime, notices } = this.#agent
    if (message.role === 'assistant') return requests.commit(step, message)
    if (message.role === 'toolResult') return step.result(message.toolCallId, await calls.toLog(message))
    const seq = step.user(createMessage(await messageToDsh(message, runtime.media)))
    // The chat shows only what the user typed.
    if (message.role === 'user') notices.show(`An extension sent: ${textOf(message.content)}`)
    else if (message.display) notices.show(textOf(message.content))
    return seq
  }

  async #edit(id: string, content: EntryOf<'edit'>['content'], step: StepLog, live: Live): Promise<void> {
    const { link, notices, runtime } = this.#agent
    const { mirror } = live
    const seq = mirror.seqOf(id)
    if (seq === undefined || !step.session.surface.nodes.includes(seq)) return
    link.exposure.rewritten = true
    if (content && step.session.eventAt(seq)?.type === 'assistant/message') {
      notices.show("An extension tried to edit one of the model's earlier replies, which DSH cannot record.", true)
      return this.#restore(id, live)
    }
    const blocks = content && (await contentToDsh(content as Content, runtime.media))
    const replacement = mirror.replacing(() => (blocks ? step.rewrite(seq, blocks) : step.system('', seq)))
    mirror.bind(id, replacement)
    await this.#align(id, content ?? [], live)
  }

  #compaction(entry: EntryOf<'compaction'>, { mirror }: Live): void {
    const { compactions, router, turn } = this.#agent
    // What pi has not been given yet is not part of its summary.
    const kept = new Set([...entry.kept.map((id) => mirror.seqOf(id)), mirror.missing()[0]?.event.seq])
    const route = router.last?.source ?? { provider: 'pi', model: 'unknown' }
    const seq = mirror.replacing(() => compactions.commit(entry, { turn: turn?.number ?? null, route, kept }))
    if (seq === undefined) mirror.drift()
    else mirror.bind(entry.id, seq)
  }

  async #state({ customType, data }: EntryOf<'state'>): Promise<void> {
    const { link, session, notices } = this.#agent
    await link.sideFile.append([{ seq: session.seq, customType, data }]).catch((error) => {
      notices.show(`An extension's state will not survive a restart. ${error.message}`, true)
    })
  }

  /** DSH may store an image in another encoding. pi then takes the stored one, as a rebuilt pi would. */
  async #align(id: string, content: readonly { type: string }[], live: Live): Promise<void> {
    if (content.some(({ type }) => type === 'image')) await this.#restore(id, live, content)
  }

  async #restore(id: string, { mirror, pi }: Live, current?: unknown): Promise<void> {
    const node = nodeAt(this.#agent.session, mirror.seqOf(id) ?? -1)
    const [logged] = await nodesToPi(node ? [node] : [], this.#agent.runtime.media)
    if (logged && !sameJson(logged.content, current)) pi.peer.notify('amend', { id, content: logged.content })
  }
}
