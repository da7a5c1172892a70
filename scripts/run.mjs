// Runs a script, TypeScript included, under Node 24 with DSH and pnpm at hand.
import { launch } from './setup/launch.mjs'

const args = process.argv.slice(2)
// Linters and compilers have no use for the 300 MB of DSH.
const withoutHost = args[0] === '--no-dsh'
if (withoutHost) args.shift()

if (args.length === 0) {
  console.error('Usage: node scripts/run.mjs [--no-dsh] <script> [arguments]')
  process.exit(2)
}
await launch(args, withoutHost ? ['node', 'dependencies'] : undefined)
