// A row that lets a parent process drive `ctx.agents` over stdin and stdout, in a DSH that listens on no port.
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'

export const inject = ['loader', 'llm', 'agents', 'sessionQuery', 'appExit']

const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`)

export function apply(ctx) {
  ctx.on('session/event', (session, event) => void send({ method: 'event', params: { id: session.id, event } }))
  ctx.on(
    'agent/assistant-stream',
    ({ agent, frame }) => void send({ method: 'frame', params: { id: agent.id, frame } }),
  )

  const methods = methodsOf(ctx)
  const lines = createInterface({ input: process.stdin })
  lines.on('line', async (line) => {
    const { id, method, params } = JSON.parse(line)
    try {
      await ctx.loader.await()
      send({ id, result: (await methods[method](params)) ?? null })
    } catch (error) {
      send({ id, error: { message: error.message } })
    }
  })
  process.stdin.once('end', () => ctx.appExit(0))
  ctx.effect(() => () => lines.close())
}

function methodsOf(ctx) {
  const handles = new Map()
  const agentOf = (id) => handles.get(id).agent

  async function optionsFor(route) {
    const { installModelSelection } = await ctx.loader.import('@deepseek-ai/dsh-agent')
    return { agentOptions: route, setup: (agentCtx) => void installModelSelection(agentCtx, { current: route }) }
  }

  return {
    async create({ cwd, route }) {
      const sessionId = `session-${randomUUID()}`
      handles.set(sessionId, await ctx.agents.create({ sessionId, meta: { cwd }, ...(await optionsFor(route)) }))
      return sessionId
    },

    async resume({ id, route }) {
      handles.set(id, await ctx.agents.resume({ resumeSessionId: id, ...(await optionsFor(route)) }))
    },

    /** `as` is `followup` or `steer`. */
    async send({ id, as, text }) {
      const { createUserMessage } = await ctx.loader.import('@deepseek-ai/dsh-llm')
      agentOf(id)[as](createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } }))
    },

    cancel: ({ id }) => agentOf(id).cancel({ kind: 'user' }, { keepInbox: true }),

    dispose: ({ id }) => handles.get(id).dispose(),

    isLive: ({ id }) => ctx.agents.get(id) !== undefined,

    /** Reads a session as the web host does: through the log's validation and every projection. */
    async load({ id }) {
      const observation = await ctx.sessionQuery.observeSession(id)
      try {
        return { events: observation.events, projections: observation.projections.values }
      } finally {
        observation[Symbol.dispose]()
      }
    },

    async routes() {
      const lists = ctx.llm.listProviders().map(async ({ id }) => {
        const models = await ctx.llm.listModels(id)
        return models.map((model) => `${id}/${model.id}`)
      })
      return (await Promise.all(lists)).flat()
    },
  }
}
