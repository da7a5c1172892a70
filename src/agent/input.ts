import type { TurnLog } from '../dsh/log/turn.ts'
import type { Message } from '../dsh/types.ts'
import { isTyped } from '../extensions/typed.ts'
import type { Delivery, StepPlan } from '../protocol/companion-api.ts'
import type { Content, PiMessage } from '../protocol/messages.ts'
import { plain } from '../translate/content.ts'
import { messageToPi, nodesToPi } from '../translate/messages.ts'
import type { PiAgent } from './agent.ts'
import type { Live } from './link.ts'

const WITHHELD: Content = [{ type: 'text', text: "(A message was left out here: pi's extensions could not check it.)" }]

/** A message on its way to pi. It is either new, or already logged and perhaps sent as a placeholder. */
type Travelling = { message: Message } | { seq: number; placeholder?: Content }

/** Follows each message from the inbox to pi's session, so that none is lost on the way. */
export class Input {
  readonly #agent: PiAgent
  /** Input that has left the inbox, while DSH's plugins decide on it. */
  #claimed: Message[] = []
  readonly #travelling = new Map<string, Travelling>()
  /** Messages that pi died on. They skip its input hooks from then on, or every later prompt could die on them too. */
  readonly #fatal = new Set<string>()
  /** Messages that have passed those hooks. */
  readonly #checked = new Set<string>()

  constructor(agent: PiAgent) {
    this.#agent = agent
  }

  claim(turn: number, prompt: boolean): Message[] {
    this.#claimed = this.#agent.inbox.claim(turn, prompt)
    return this.#claimed
  }

  /** What DSH's plugins made of the claimed input. */
  admitted(messages: Message[]): void {
    this.#claimed = []
    for (const message of messages) this.#travelling.set(message.id, { message })
  }

  /** The logged messages that pi lacks, and the step's own, in pi's form. */
  async deliveries(messages: readonly Message[], live: Live): Promise<Pick<StepPlan, 'past' | 'input'>> {
    const { session, runtime } = this.#agent
    const missing = live.mirror.missing()
    const converted = await nodesToPi(missing, runtime.media)
    const past = missing.map(({ event: { seq, time }, message }, index): Delivery => {
      const typed = isTyped(message, session)
      const fatal = this.#fatal.has(message.id)
      // The hooks that it now skips may be there to redact it.
      const placeholder = typed && fatal && live.hooksInput && !this.#checked.has(message.id) ? WITHHELD : undefined
      this.#travelling.set(message.id, { seq, placeholder })
      const sent = placeholder ? { role: 'user', content: placeholder, timestamp: time } : converted[index]
      return { ref: message.id, message: sent as PiMessage, typed: typed && !fatal }
    })
    const input = messages.map(async (message) => ({
      ref: message.id,
      message: await messageToPi(message, { timestamp: Date.now() }, runtime.media),
      typed: isTyped(message, session),
    }))
    return { past, input: await Promise.all(input) }
  }

  /** pi has reported the message `ref`. */
  arrived(ref: string): Travelling | undefined {
    const travelling = this.#travelling.get(ref)
    this.#travelling.delete(ref)
    this.#checked.add(ref)
    return travelling
  }

  piDiedOn({ past, input }: StepPlan): void {
    for (const { ref } of [...past, ...input]) this.#fatal.add(ref)
  }

  /** Logs the input that never reached pi, so that nothing the user sent is lost. */
  endTurn(log: TurnLog): void {
    const { inbox, link, notices } = this.#agent
    const admitted = [...this.#travelling.values()].flatMap((each) => ('message' in each ? each.message : []))
    const undecided = this.#claimed.filter(({ id }) => !inbox.nextStep.some((queued) => queued.id === id))
    this.#travelling.clear()
    this.#claimed = []
    const prompts = undecided.filter(({ source }) => source.kind === 'user')
    for (const message of undecided) if (!prompts.includes(message)) inbox.append('next-step', message)
    if (admitted.length + prompts.length > 0 && !log.inStep) log.openStep()
    for (const message of admitted) log.step.user(plain(message))
    // A plugin may have been about to refuse these, so they are for the chat and not for the model.
    for (const message of prompts) {
      const hide = () => log.step.system('', log.step.user(message))
      link.live ? link.live.mirror.replacing(hide) : hide()
    }
    if (prompts.length > 0) notices.show('The model did not get that message. Send it again if you need it.', true)
  }
}
