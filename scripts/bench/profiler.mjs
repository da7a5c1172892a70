// A DSH row that profiles its host from one SIGUSR2 to the next.
import { writeFileSync } from 'node:fs'
import { Session } from 'node:inspector/promises'

export function apply() {
  const inspector = new Session()
  inspector.connect()
  let running = false
  process.on('SIGUSR2', async () => {
    running = !running
    await inspector.post('Profiler.enable')
    if (running) {
      await inspector.post('Profiler.setSamplingInterval', { interval: 200 })
      await inspector.post('Profiler.start')
    } else {
      const { profile } = await inspector.post('Profiler.stop')
      writeFileSync(process.env.BENCH_PROFILE, JSON.stringify(profile))
    }
    console.log('profiler switched')
  })
}
