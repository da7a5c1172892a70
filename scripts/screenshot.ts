// npm run screenshot: draws the README's picture, with the real DSH and pi and a scripted model.
import { join } from 'node:path'
import { openBrowser } from '../test/support/browser.ts'
import { calling } from '../test/support/samples.ts'
import { World } from '../test/support/world.ts'
import { checkout } from './setup/paths.mjs'

const world = await World.create({
  piProviders: true,
  files: {
    'sum.js': 'export function sum(numbers) {\n  return numbers.reduce((total, n) => total + n)\n}\n',
    'check.js': "import { sum } from './sum.js'\nconsole.log('sum of nothing:', sum([]))\n",
    'package.json': { type: 'module' },
  },
})
try {
  await world.host.start()
  world.model.title = 'Sum of an empty list'
  world.model.script(
    calling('read', { path: 'sum.js' }),
    calling('edit', { path: 'sum.js', edits: [{ oldText: 'total + n)', newText: 'total + n, 0)' }] }),
    calling('bash', { command: 'node check.js' }),
    'An empty list threw because `reduce` had no starting value. [sum.js](<sum.js#L2>) now starts from 0.',
  )
  await using chat = await openBrowser(world.host)
  const { page } = chat
  await page.setViewportSize({ width: 1200, height: 680 })
  await chat.send('sum([]) throws. Fix it.')
  await page.getByRole('button', { name: /^Completed in/ }).click()
  await page.getByText('Read files, edited files, ran commands').click()
  await page.getByText('node check.js').first().waitFor()
  await page.getByText('Edited sum.js').waitFor()
  await page.mouse.move(0, 0)
  await page.screenshot({ path: join(checkout, 'docs', 'screenshot.png'), animations: 'disabled' })
} finally {
  await world.destroy()
}
