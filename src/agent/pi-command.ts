/** The parts of `/pi` that only look at the session. */

import { directoryOf } from '../dsh/directory.ts'
import type { CommandResult } from '../dsh/types.ts'
import { statusText } from '../extensions/status.ts'
import type { Route } from '../models/router.ts'
import { commandLine } from '../pi/shell-quote.ts'
import { messageOf } from '../protocol/errors.ts'
import { DSH_CONTEXT } from '../tools/briefing.ts'
import { buildSessionFile } from '../translate/session-file.ts'
import type { PiAgent } from './agent.ts'
import { historyOf, withoutUnanswered } from './history.ts'

export async function exportSession(agent: PiAgent, signal: AbortSignal): Promise<CommandResult> {
  const { store, media, pool } = agent.runtime
  const cwd = await directoryOf(agent, signal)
  const whole = historyOf(agent.session, cwd, (await agent.link.sideFile.read()) ?? [])
  // What DSH says of its sandbox, tools and instructions is untrue in a terminal, or pi says it there.
  const nodes = withoutUnanswered(whole).nodes.filter(({ message }) => !DSH_CONTEXT.includes(message.source.kind))
  if (nodes.length === 0) throw new Error('There is no conversation to export yet.')
  // DSH's tools do not exist in the terminal, so pi starts from its own.
  const history = { ...whole, nodes, tools: undefined }
  const name = `${encodeURIComponent(agent.id)}-${Date.now()}.jsonl`
  const file = store.write('exports', name, await buildSessionFile(history, media))
  const { command, args } = await pool.install()
  return {
    kind: 'success',
    text: `Exported. To continue in a terminal, run:\n${commandLine([command, ...args, '--session', file])}`,
  }
}

export async function showStatus(agent: PiAgent, findRoute: () => Promise<Route>): Promise<CommandResult> {
  const { ctx, pool, catalog, problem } = agent.runtime
  const { live, verdict } = agent.link
  const boot = await ctx.loader.import('@deepseek-ai/dsh-app-boot').catch(() => undefined)
  const route = await findRoute().then(
    ({ source, pi }) => `${source.provider}/${source.model}, sent by ${pi.served ? 'DSH' : 'pi'}`,
    messageOf,
  )
  const text = statusText({
    dsh: (boot?.getDshRuntimeVersion as (() => string) | undefined)?.() ?? 'of an unknown version',
    install: await pool.install().catch(messageOf),
    route,
    running: live && {
      extensions: live.extensions,
      usage: (await live.pi.rpc.query('get_session_stats')).contextUsage,
    },
    skipped: [problem, verdict?.skipped, catalog.problem && "pi's model list could not be read."].filter(
      (each): each is string => Boolean(each),
    ),
  })
  return { kind: 'success', text }
}
