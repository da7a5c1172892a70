import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { checkout } from '../../scripts/setup/paths.mjs'
import { Smoke } from '../support/smoke/runner.ts'
import { scenarios } from '../support/smoke/scenarios.ts'

let smoke: Smoke
beforeAll(async () => {
  smoke = await Smoke.start()
})
afterAll(() => smoke.close())

test.for(Object.entries(scenarios))('%s', ([, scenario]) => smoke.run(scenario, () => {}))

test('the command refuses an unknown scenario and lists the known ones', () => {
  const { status, stderr } = spawnSync(process.execPath, [join(checkout, 'scripts/smoke.mjs'), 'nope'], {
    encoding: 'utf8',
  })
  expect(status).toBe(2)
  expect(stderr).toContain('text, tool, multi-turn, abort, dispose, resume, steer, followup, tokens, catalog, all')
})
