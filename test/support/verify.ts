import { logFiles, openTurn, readLog } from './logs.ts'
import { addressOf } from './session.ts'
import { WebClient } from './web-client.ts'
import type { World } from './world.ts'

/**
 * Stops everything in the world, then loads each stored session in a new host. DSH checks a log only when it reads it
 * back, so this is where a wrongly written event shows. The new host runs without the plugin, as after a rollback.
 * Resolves with the ids of the sessions loaded.
 */
export async function verify(world: World): Promise<string[]> {
  await world.host.stop()
  await Promise.all(world.runs.map((run) => run.stop()))
  const survivors = (await Promise.all(world.runs.map((run) => run.survivors()))).flat()
  const problems = survivors.map(({ pid, command }) => `Process ${pid} outlived the host: ${command}`)
  const output = world.runs.at(-1)?.explain()

  const files = logFiles(world.dshHome)
  if (files.size > 0) {
    const client = await WebClient.connect(world.bootStock())
    for (const [id, file] of files) {
      const problem = await check(world, client, file).catch(
        (error) => `does not load: ${error.message.split('\n')[0]}`,
      )
      if (problem) problems.push(`Session ${id} ${problem}`)
    }
    client.close()
    await client.dsh.stop('SIGKILL')
  }
  if (problems.length > 0) throw new Error([...problems, output].join('\n'))
  return [...files.keys()]
}

async function check(world: World, client: WebClient, file: string) {
  const { header, events } = readLog(file)
  const parentId = header.origin === 'subagent' ? header.parentSession : undefined
  const loaded = await client.events(header.id, addressOf(header.id, parentId))
  if (loaded.length < events.length) return `loads only ${loaded.length} of its ${events.length} events`
  // Read from the file, because the loader closes an open turn in what it returns.
  const open = openTurn(events)
  if (open !== undefined && open !== world.crashedTurns.get(file)) return `leaves turn ${open} open`
}
