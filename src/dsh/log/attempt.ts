import { AssistantStreamAccumulator, BlockAssembler, createMessage } from '@deepseek-ai/dsh-llm'
import { DeltaBuffer } from '../../protocol/deltas.ts'
import type { Delta } from '../../protocol/host-api.ts'
import type { Block, Chunk, Failure, Finish, ReplayState, Session, Usage } from '../types.ts'

export interface LoggedReply {
  content: Block[]
  usage?: Usage
  finish: Finish
  replayState?: ReplayState
}

export interface AttemptSite {
  session: Session
  position: { turn: number; step: number }
  /** Who answers. */
  source: { provider: string; model: string }
  /** Publishes a live frame. */
  emit(frame: object): void
}

/** One request to the model: its live frames, and then exactly one event in the log. */
export class Attempt {
  readonly #site: AttemptSite
  readonly #stream = new AssistantStreamAccumulator()
  readonly #partial = new BlockAssembler()
  readonly #buffer = new DeltaBuffer((deltas) => {
    // This also runs from a timer, where an error would end DSH.
    try {
      this.#show(deltas)
    } catch (error) {
      this.#fault ??= error
    }
  })
  /** The position in the reply of each of the provider's block indexes. */
  readonly #positions = new Map<number, number>()
  #chunks = 0
  #ended = false
  #fault: unknown

  constructor(site: AttemptSite) {
    this.#site = site
    site.emit({ type: 'start', ...site.position })
  }

  get ended(): boolean {
    return this.#ended
  }

  push(delta: Delta): void {
    if (!this.#ended) this.#buffer.push(delta)
  }

  /** Logs the finished reply, and gives its seq. */
  commit({ content, usage, finish, replayState }: LoggedReply): number {
    this.#buffer.flush()
    if (this.#fault) throw this.#fault
    for (const [index, block] of content.entries()) {
      if (index >= this.#positions.size) this.#add({ type: 'block-start', index, blockType: block.type })
      this.#add({ type: 'block-end', index, block })
    }
    if (usage) this.#add({ type: 'usage', usage })
    this.#add({ type: 'finish', reason: finish, ...(replayState && { replayState }) })
    return this.#end({ message: this.#message(content, replayState), ...(usage && { usage }) })
  }

  fail(failure: Failure, usage?: Usage): void {
    this.#buffer.flush()
    if (usage) this.#add({ type: 'usage', usage })
    this.#add({ type: 'finish', reason: { kind: 'error', failure } })
    this.#end()
  }

  /** Keeps what the user has already read. */
  interrupt(): void {
    this.#buffer.flush()
    const content = this.#partial.interruptedBlocks()
    this.#end(content.length > 0 ? { message: this.#message(content), interrupted: true } : undefined)
  }

  #show(deltas: Delta[]): void {
    for (const { kind, text, id = '', name, ...delta } of deltas) {
      const index = this.#positions.get(delta.index) ?? this.#positions.size
      if (index === this.#positions.size) this.#add({ type: 'block-start', index, blockType: kind })
      this.#positions.set(delta.index, index)
      if (kind !== 'tool-call') this.#add({ type: `${kind}-delta`, index, text })
      else this.#add({ type: 'tool-call-delta', index, id, ...(name && { name }), argumentsDelta: text })
    }
  }

  #add(chunk: Chunk): void {
    const timed = this.#stream.push({ time: Date.now(), chunk })
    this.#partial.push(timed.chunk)
    this.#site.emit({ type: 'chunk', index: this.#chunks++, ...timed })
  }

  #message(content: Block[], replayState?: ReplayState) {
    const source = { kind: 'model', ...this.#site.source, ...(replayState && { replayState }) }
    return createMessage({ role: 'assistant', content, source })
  }

  #end(reply?: object): number {
    const { session, position, emit } = this.#site
    this.#ended = true
    const data = { ...position, ...reply, stream: this.#stream.snapshot() }
    const { type, seq } = reply
      ? session.append('assistant/message', data, { surfaceOp: 'append' })
      : session.append('assistant/attempt', data)
    emit({ type: 'end', index: this.#chunks, outcome: { kind: 'committed', eventType: type, seq } })
    return seq
  }
}
