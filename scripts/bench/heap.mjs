// A DSH row that prints its host's live heap at each SIGWINCH.
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

export function apply() {
  setFlagsFromString('--expose-gc')
  const collect = runInNewContext('gc')
  process.on('SIGWINCH', () => {
    collect()
    console.log(`heap ${process.memoryUsage().heapUsed} bytes`)
  })
}
