// A step's tools are resolved into a set, and a call runs through a pipeline of three stages.
import { enforce, laterAgents, patch } from './patch.mjs'

/** The key of the same stages on this host's registry. */
let SCHEDULER

export class ToolExecutionPipeline {
  #stages

  constructor(ctx) {
    this.#stages = ctx.tools[SCHEDULER]
  }

  async prepare({ toolSet, ...input }) {
    enforce(typeof input.arguments === 'object', 'the pipeline takes parsed arguments')
    enforce(input.signal.aborted || toolSet?.admits(input.name), `the call's set does not admit ${input.name}`)
    const prepared = await this.#stages.prepare(input)
    sets.set(prepared.exec, toolSet)
    return prepared
  }

  dispatch(exec) {
    enforce(sets.get(exec).open, 'the set must stay open until its call has settled')
    return this.#stages.dispatch(exec)
  }

  async complete(exec, { kind, result }) {
    return kind === 'post-result' ? this.#stages.finalize(exec, result) : this.#stages.finish(exec, result)
  }
}

const sets = new WeakMap()

export async function install(ctx) {
  SCHEDULER = (await ctx.loader.import('@deepseek-ai/dsh-tools')).TOOL_RUNTIME_SCHEDULER
  const { tools } = ctx

  patch(ctx, tools, 'resolve', async (_absent, { agent, modelSelection, signal }) => {
    signal.throwIfAborted()
    enforce(modelSelection?.provider, 'tools.resolve needs modelSelection')
    const admitted = new Map(tools.view(agent).visible)
    const set = {
      open: true,
      // A name that was never registered is left to the pipeline, which reports it to the model.
      admits: (name) => set.open && admitted.get(name) === tools.view(agent).visible.get(name),
      dispose() {
        set.open = false
      },
    }
    return set
  })

  ctx.on('system-prompt/assemble', (_assembly, { agent, toolSet, modelSelection }, next) => {
    if (laterAgents.has(agent))
      enforce(toolSet?.open && modelSelection, 'assemble needs an open set and modelSelection')
    return next()
  })
}
