import type { Agent } from '../dsh/context.ts'
import type { Block, ToolExecution, ToolResult } from '../dsh/types.ts'
import { textOf } from '../protocol/content.ts'

export interface ShadowValue {
  content: Block[]
  isError: boolean
}

/**
 * DSH's pipeline runs only registered tools, so each of pi's gets a stand-in in the agent's scope.
 * A shadow would hide a restriction of the tool that it covers, so it lasts only for its step.
 */
export class Shadows {
  readonly #agent: Agent
  readonly #body: (execution: ToolExecution) => Promise<ShadowValue>
  readonly #registered = new Map<string, () => unknown>()
  #stopListening: (() => unknown) | undefined

  constructor(agent: Agent, body: (execution: ToolExecution) => Promise<ShadowValue>) {
    this.#agent = agent
    this.#body = body
  }

  cover(name: string): void {
    if (this.#registered.has(name)) return
    const { ctx } = this.#agent
    // An error that a body throws gets a prefix and loses its images. One made here keeps pi's content.
    this.#stopListening ??= ctx.on(
      'tools/execute',
      async (execution: ToolExecution, next: () => Promise<ToolResult>) => {
        const result = await next()
        if (!this.#registered.has(execution.name) || !(result.value as ShadowValue | undefined)?.isError) return result
        return {
          isError: true,
          content: result.content,
          error: { message: textOf(result.content) || 'The tool failed.' },
        }
      },
    )
    const unregister = ctx.tools.register({
      name,
      description: `pi's ${name} tool`,
      parameters: { type: 'object' },
      output: { schema: {}, render: (_args, value: ShadowValue) => value.content },
      execute: (_args, execution) => this.#body(execution),
    })
    this.#registered.set(name, unregister)
  }

  async clear(): Promise<void> {
    const disposers = [...this.#registered.values(), this.#stopListening]
    this.#registered.clear()
    this.#stopListening = undefined
    await Promise.all(disposers.map((dispose) => dispose?.()))
  }
}
