import { parseArgs } from 'node:util'
import { Smoke } from './runner.ts'
import { scenarios } from './scenarios.ts'

const { chosen, model } = readArguments()
const smoke = await Smoke.start(model)
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => smoke.close().finally(() => process.exit(130)))
}

console.log(model ? `Model: ${model}, through your pi login` : 'Model: scripted, on loopback')
let failures = 0
for (const [name, scenario] of chosen) {
  console.log(`\n${name}`)
  await smoke
    .run(scenario, (checked) => console.log(`  ok    ${checked}`))
    .catch((error) => {
      failures++
      console.log(`  FAIL  ${error.message.trim().replaceAll('\n', '\n        ')}`)
    })
}
await smoke.close()
console.log(`\n${chosen.length - failures} of ${chosen.length} passed`)
process.exitCode = failures === 0 ? 0 : 1

function readArguments() {
  try {
    const { values, positionals } = parseArgs({ allowPositionals: true, options: { model: { type: 'string' } } })
    const { model } = values
    if (positionals.length !== 1) throw new Error('Name one scenario.')
    const chosen = Object.entries(scenarios).filter(([name]) => positionals[0] === 'all' || positionals[0] === name)
    if (chosen.length === 0) throw new Error(`There is no scenario "${positionals[0]}".`)
    if (model !== undefined && !/^[^/]+\/./.test(model)) throw new Error(`--model takes provider/id, not "${model}".`)
    return { chosen, model }
  } catch (error) {
    console.error((error as Error).message)
    console.error('Usage: node scripts/smoke.mjs <scenario> [--model provider/id]')
    console.error(`Scenarios: ${Object.keys(scenarios).join(', ')}, all`)
    process.exit(2)
  }
}
