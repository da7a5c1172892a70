import { createMessage } from '@deepseek-ai/dsh-llm'
import type { StepLog } from '../dsh/log/step.ts'
import type { TurnLog } from '../dsh/log/turn.ts'
import { nodeAt } from '../dsh/surface.ts'
import type { Message } from '../dsh/types.ts'
import { isTyped } from '../extensions/typed.ts'
import type { Delivery } from '../protocol/companion-api.ts'
import { sameJson, textOf } from '../protocol/content.ts'
import type { Entry } from '../protocol/host-api.ts'
import type { Content, PiMessage } from '../protocol/messages.ts'
import { contentToDsh, plain } from '../translate/content.ts'
import { messageToDsh, messageToPi, nodesToPi } from '../translate/messages.ts'
import type { PiAgent } from './agent.ts'
import type { Live } from './link.ts'

type EntryOf<Kind> = Extract<Entry, { kind: Kind }>

const WITHHELD: Content = [{ type: 'text', text: "(A message was left out here: pi's extensions could not check it.)" }]

/** Hands a turn's input to pi, and logs what pi's session gains, in pi's order. */
export class Recorder {
  readonly #agent: PiAgent
  /** Input that has left the inbox, while DSH's plugins decide on it. */
  #claimed: Message[] = []
  /** Input that they have admitted and that is not in the log yet, by id. */
  readonly #staged = new Map<string, Message>()
  /** Logged messages on their way to pi, by id. */
  readonly #past = new Map<string, number>()
  /** Those of them that go as a placeholder. */
  readonly #withheld = new Set<string>()

  constructor(agent: PiAgent) {
    this.#agent = agent
  }

  claimed(messages: Message[]): void {
    this.#claimed = messages
  }

  /** What DSH's plugins made of the claimed input. */
  admitted(messages: Message[]): void {
    this.#claimed = []
    for (const message of messages) this.#staged.set(message.id, message)
  }

  async deliveries(
    messages: readonly Message[],
    { mirror, extensions }: Live,
  ): Promise<{ past: Delivery[]; input: Delivery[] }> {
    const { session, link } = this.#agent
    const { media } = this.#agent.runtime
    const missing = mirror.missing()
    const converted = await nodesToPi(missing, media)
    const past = missing.map(({ event, message }, index): Delivery => {
      this.#past.set(message.id, event.seq)
      const typed = isTyped(message, session)
      const fatal = link.fatal.has(message.id)
      const delivery = { ref: message.id, message: converted[index] as PiMessage, typed: typed && !fatal }
      // What pi died on is not put to the input hooks again, and they may be there to redact it.
      const unchecked = typed && fatal && !link.delivered.has(message.id)
      if (!unchecked || extensions.length === 0) return delivery
      this.#withheld.add(message.id)
      return { ...delivery, message: { role: 'user', content: WITHHELD, timestamp: event.time } }
    })
    const input = messages.map(async (message) => ({
      ref: message.id,
      message: await messageToPi(message, { timestamp: Date.now() }, media),
      typed: isTyped(message, session),
    }))
    return { past, input: await Promise.all(input) }
  }

  /** Logs the input that never reached pi, so that nothing the user sent is lost. */
  logUndelivered(log: TurnLog): void {
    const { inbox, link, listener } = this.#agent
    const undecided = this.#claimed.filter(({ id }) => !inbox.nextStep.some((queued) => queued.id === id))
    const prompts = undecided.filter(({ source }) => source.kind === 'user')
    for (const message of undecided) if (!prompts.includes(message)) inbox.append('next-step', message)
    if (this.#staged.size + prompts.length > 0 && !log.inStep) log.openStep()
    for (const message of this.#staged.values()) log.step.user(plain(message))
    // A plugin may have been about to refuse these, so they are for the chat and not for the model.
    for (const message of prompts) {
      const hide = () => log.step.system('', log.step.user(message))
      link.live ? link.live.mirror.replacing(hide) : hide()
    }
    if (prompts.length > 0)
      listener.notices.show('The model did not get that message. Send it again if you need it.', true)
  }

  async record(entry: EntryOf<'delivered' | 'message' | 'edit'>, step: StepLog, live: Live): Promise<void> {
    if (entry.kind === 'edit') return this.#edit(entry.target, entry.content, step, live)
    const pastSeq = entry.kind === 'delivered' ? this.#past.get(entry.ref) : undefined
    // pi has put this ahead of messages that the log has first.
    if (pastSeq === undefined && live.mirror.missing().length > 0) live.mirror.drift()
    if (entry.kind === 'message') {
      live.mirror.bind(entry.id, await this.#log(entry.message, step))
      return this.#align(entry.id, entry.message.content, live)
    }
    const { notices } = this.#agent.listener
    this.#agent.link.delivered.add(entry.ref)
    const staged = this.#staged.get(entry.ref)
    this.#staged.delete(entry.ref)
    if (staged && entry.content === null) {
      if (staged.source.kind === 'user') notices.show(`An extension handled: ${textOf(staged.content)}`)
      return
    }
    const seq = staged ? step.user(staged) : pastSeq
    if (seq === undefined) return
    live.mirror.bind(entry.id, seq)
    const withheld = this.#withheld.delete(entry.ref)
    if (withheld)
      notices.show('The model did not get the message that pi stopped on. Send it again if you need it.', true)
    const content = withheld ? WITHHELD : entry.content
    if (content !== undefined) await this.#edit(entry.id, content, step, live)
  }

  async #log(message: PiMessage, step: StepLog): Promise<number> {
    const { requests, calls, runtime, listener } = this.#agent
    if (message.role === 'assistant') return requests.commit(step, message)
    if (message.role === 'toolResult') return step.result(message.toolCallId, await calls.toLog(message))
    const seq = step.user(createMessage(await messageToDsh(message, runtime.media)))
    // The chat shows only what the user typed.
    if (message.role === 'user') listener.notices.show(`An extension sent: ${textOf(message.content)}`)
    else if (message.display) listener.notices.show(textOf(message.content))
    return seq
  }

  async #edit(id: string, content: EntryOf<'edit'>['content'], step: StepLog, live: Live): Promise<void> {
    const { mirror } = live
    const seq = mirror.seqOf(id)
    if (seq === undefined || !step.session.surface.nodes.includes(seq)) return
    this.#agent.link.exposure.rewritten = true
    if (content === null)
      return mirror.bind(
        id,
        mirror.replacing(() => step.system('', seq)),
      )
    if (step.session.eventAt(seq)?.type === 'assistant/message') {
      this.#agent.listener.notices.show(
        "An extension tried to edit one of the model's earlier replies, which DSH cannot record.",
        true,
      )
      return this.#restore(id, live)
    }
    const blocks = await contentToDsh(content as Content, this.#agent.runtime.media)
    mirror.bind(
      id,
      mirror.replacing(() => step.rewrite(seq, blocks)),
    )
    await this.#align(id, content, live)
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
