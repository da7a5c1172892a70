// A row that answers questions about the host from inside it. It reads `probe.json` in its folder and prints the answers.
import { readFileSync } from 'node:fs'

export const inject = ['loader', 'agents', 'sessions']

export function apply(ctx) {
  // Not awaited: the loader waits for this row too.
  void ctx.loader.await().then(async () => {
    const { modules, members, manifest, versions } = JSON.parse(readFileSync('probe.json', 'utf8'))
    const answers = await Promise.all([
      missingExports(ctx, modules),
      missingMembers(ctx, members),
      accepted(ctx, manifest, versions),
      failedCreation(ctx),
    ]).catch((error) => error.stack)
    console.log(`probe: ${JSON.stringify(answers)}`)
  })
}

async function missingExports(ctx, modules) {
  const missing = []
  for (const [specifier, names] of Object.entries(modules)) {
    const exports = await ctx.loader.import(specifier)
    for (const path of names) {
      const [name, member] = path.split('.')
      const value = exports[name]
      if (value === undefined || (member && !(member in value || member in value.prototype))) missing.push(path)
    }
  }
  return missing
}

function missingMembers(ctx, members) {
  const owners = { Context: ctx, Session: ctx.sessions.prepare('session-probe', {}), fiber: ctx.fiber }
  return Object.entries(members).flatMap(([name, keys]) => {
    const owner = owners[name] ?? ctx.get(name)
    return keys
      .filter((key) => (owner === ctx && ctx.get(key) ? false : owner?.[key] === undefined))
      .map((key) => `${name}.${key}`)
  })
}

async function accepted(ctx, manifest, versions) {
  const { evaluatePluginCompatibility } = await ctx.loader.import('@deepseek-ai/dsh-app-boot')
  return versions.filter((version) => !evaluatePluginCompatibility(manifest, {}, version))
}

/** Fails the set-up of an agent that already has a prompt waiting. */
async function failedCreation(ctx) {
  const { createUserMessage } = await ctx.loader.import('@deepseek-ai/dsh-llm')
  const sessionId = 'session-failed'
  let session
  const error = await ctx.agents
    .create({
      sessionId,
      meta: { cwd: process.cwd() },
      agentOptions: { provider: 'chat', model: 'mock' },
      setup(_agentCtx, agent) {
        session = agent.session
        agent.followup(createUserMessage({ content: [{ type: 'text', text: 'Early' }], source: { kind: 'user' } }))
        throw new Error('No set-up')
      },
    })
    .catch(({ message }) => message)
  const live = Boolean(ctx.agents.get(sessionId) ?? ctx.sessions.get(sessionId))
  return { error, live, events: session.snapshotEvents().map(({ type }) => type) }
}
