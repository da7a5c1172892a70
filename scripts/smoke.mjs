// node scripts/smoke.mjs <scenario> [--model provider/id]
import { join } from 'node:path'
import { launch } from './setup/launch.mjs'
import { checkout } from './setup/paths.mjs'

await launch([join(checkout, 'test/support/smoke/main.ts'), ...process.argv.slice(2)])
