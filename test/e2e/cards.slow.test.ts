import { spawnSync } from 'node:child_process'
import { expect } from 'vitest'
import { findChromium, openBrowser } from '../support/browser.ts'
import { bash, call, edit, read, run, write } from '../support/calls.ts'
import { testWith } from '../support/fixture.ts'

type Chat = Awaited<ReturnType<typeof openBrowser>>

const test = testWith({ files: { 'a.ts': 'let one = 1\nlet two = 2\nlet three = 3\n', 'old.txt': 'keep\ndrop\n' } })

test.skipIf(spawnSync('rg', ['--version']).error)(
  "pi's own grep, once switched on, gets the search card",
  async ({ world, host, model }) => {
    const settings = world.read('~/.pi/agent/settings.json')
    world.write('~/.pi/agent/settings.json', { defaultTools: ['+grep'] })
    const [found] = await run(await host.session(), call('grep', { pattern: 'two', context: 1 }))
    world.write('~/.pi/agent/settings.json', settings)
    expect(model.last.toolResults[0]?.text).toContain('a.ts-1- let one')
    expect(found.event.data.meta).toMatchObject({
      shape: 'matches',
      files: [{ path: 'a.ts', matches: [{ lineNumber: 2, line: 'let two = 2' }] }],
    })
  },
)

/** Unfolds the finished turn, and gives the text of its rich cards by kind. */
async function cardsOf({ page, rows }: Chat) {
  await page.getByRole('button', { name: /^Completed in/ }).click()
  await page.getByText(/files,.*etc/).click()
  for (const row of await rows('tool-call').all())
    await row.locator('[aria-expanded=false]').first().dispatchEvent('click')
  await page.locator('[data-search]').waitFor()
  const textsOf = async (kind: string) =>
    (await page.locator(`[data-${kind}]`).allInnerTexts()).map((text) => text.replace(/\s+/g, ' '))
  return {
    terminal: await textsOf('terminal'),
    read: await textsOf('read'),
    diff: await textsOf('diff'),
    search: await textsOf('search'),
  }
}

test.skipIf(!findChromium())(
  'cards, live output, links and the trajectory show, also after a hand-back',
  async ({ world, host, model }) => {
    await using chat = await openBrowser(host)
    const { page } = chat
    await page.emulateMedia({ reducedMotion: 'reduce' })
    const calls = [
      bash('echo $((6 * 7)) so far; until [ -e ../outside/go ]; do sleep 0.02; done; exit 3'),
      read('a.ts', { offset: 2 }),
      write('old.txt', 'keep\nadd\n'),
      edit('a.ts', ['one = 1', 'one = 11'], ['three = 3', 'three = 33']),
      call('grep', { pattern: 'two' }),
    ]
    model.script(
      { status: 503 },
      { calls: [call('tool_search', { query: 'grep' })], usage: { input: 4321 } },
      ...calls.map((each) => ({ calls: [each] })),
      'Changed `a.ts`.',
    )
    model.title = 'The cards'
    await chat.send('Go')

    await page.getByRole('button', { name: '1 background job running' }).click()
    await page
      .getByRole('button', { name: /output/i })
      .first()
      .click()
    await page.getByText('42 so far').waitFor()
    await page.keyboard.press('Escape')
    world.write('../outside/go', '')

    await page.getByRole('button', { name: 'View changes to a.ts' }).waitFor()
    await page.getByRole('button', { name: 'View changes to old.txt' }).waitFor()
    const cards = await cardsOf(chat)
    expect(cards).toEqual({
      terminal: [expect.stringContaining('42 so far')],
      read: [expect.stringMatching(/2 let two = 2 3 let three = 3/)],
      diff: [expect.stringContaining('keep drop add'), expect.stringMatching(/one = 1 one = 11.*three = 3 three = 33/)],
      search: [expect.stringContaining('2: let two = 2')],
    })
    const sent = model.last.messages.flatMap((message) => message.calls ?? []).slice(1)
    expect(sent.map(({ name, args }) => ({ name, args: JSON.parse(args) }))).toEqual(calls)
    expect(model.last.toolResults.slice(1, 3).map(({ text }) => text)).toEqual([
      '42 so far\n\n\nCommand exited with code 3',
      'let two = 2\nlet three = 3\n',
    ])

    await chat.rows('assistant-step').last().getByText('a.ts').click()
    await page.getByText('let three = 33').waitFor()
    await page.getByRole('tab', { name: 'Trajectory' }).click()
    await page
      .getByRole('row', { name: /^TOOL, edit/ })
      .getByText('Successfully replaced 2')
      .waitFor()
    await page.getByRole('button', { name: 'Request #1' }).first().click()
    await page.getByText('Last attempt error').waitFor({ state: 'attached' })
    await page
      .getByText(/4,?321/)
      .first()
      .waitFor({ state: 'attached' })

    await host.restart({ plugin: false })
    await page.goto(host.client.url)
    await page
      .getByRole('treeitem', { name: /The cards/ })
      .last()
      .click()
    expect(await cardsOf(chat)).toEqual(cards)
    expect(chat.errors).toEqual([])
  },
)
