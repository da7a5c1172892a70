// npm run bench: compares the plugin with DSH's built-in loop and with bare pi.
import { cpus, loadavg, totalmem } from 'node:os'
import { versions } from '../setup/paths.mjs'
import { Bench, type Row } from './bench.ts'
import { core } from './groups/core.ts'
import { local, localChecks } from './groups/local.ts'
import { other } from './groups/other.ts'
import { scale } from './groups/scale.ts'
import { tools } from './groups/tools.ts'
import { optionsHelp, readArguments } from './options.ts'
import { comparison, type Line } from './report.ts'

const groups: Record<string, Record<string, Row>> = { core, scale, tools, other, local, 'local-checks': localChecks }

const USAGE = `Usage: npm run bench -- [group or row]... [options]

Groups and their rows. The default is core.
${Object.entries(groups)
  .map(([group, rows]) => `  ${group.padEnd(14)}${Object.keys(rows).join(', ')}`)
  .join('\n')}

Options
${optionsHelp}`

function plan(args: string[]) {
  if (process.platform !== 'linux') throw new Error('The benchmark reads /proc. Run it on Linux.')
  const { names, options } = readArguments(args)
  const known = Object.entries(groups).flatMap(([group, rows]) => [group, ...Object.keys(rows)])
  const unknown = names.find((name) => !known.includes(name))
  if (unknown) throw new Error(`There is no group or row "${unknown}".`)
  const wanted = names.length > 0 ? names : ['core']
  const chosen = Object.entries(groups).map(([group, rows]) => ({
    group,
    rows: Object.entries(rows).filter(([row]) => wanted.includes(group) || wanted.includes(row)),
  }))
  return { options, chosen: chosen.filter(({ rows }) => rows.length > 0) }
}

async function run({ options, chosen }: ReturnType<typeof plan>) {
  const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`
  console.log(`${machine}, load ${loadavg()[0]?.toFixed(1)} at the start. DSH ${versions.dsh}, Node ${versions.node}.`)
  console.log(`Route ${options.route}. Interleaved rounds: ${options.reps}. Cells give the median (least–most).`)
  for (const { group, rows } of chosen) {
    const lines: Line[] = []
    const tables: string[] = []
    for (const [name, row] of rows) {
      const bench = new Bench(name, options)
      const start = performance.now()
      try {
        const result = await row(bench)
        if (typeof result === 'string') tables.push(result)
        else lines.push(...result)
        console.error(`${name} took ${Math.round((performance.now() - start) / 1000)} s`)
      } catch (error) {
        console.error(`${name} failed:`, error)
        tables.push(`**The row ${name} failed.**`)
        process.exitCode = 1
      } finally {
        await bench.close()
      }
    }
    console.log(['', `## ${group}`, ...(lines.length > 0 ? [comparison(lines)] : []), ...tables].join('\n\n').slice(1))
  }
}

function planOrExit(args: string[]) {
  try {
    return plan(args)
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`)
    process.exit(2)
  }
}

// Exiting, unlike dying of the signal, stops the hosts.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
if (process.argv.includes('--help')) console.log(USAGE)
else await run(planOrExit(process.argv.slice(2)))
