import { expect } from 'vitest'
import { findChromium, openBrowser } from '../support/browser.ts'
import { extensionOf } from '../support/extensions.ts'
import { test } from '../support/fixture.ts'
import { calling } from '../support/samples.ts'

test.skipIf(!findChromium())(
  "the page offers pi's models, streams a reply and shows a tool row",
  async ({ host, model }) => {
    await using chat = await openBrowser(host)
    const { page } = chat
    await page.getByRole('button', { name: /^Select model/ }).click()
    await page.getByRole('menuitem', { name: /^Model/ }).click()
    await page.getByRole('group', { name: 'pi · chat' }).getByText('plain').click()

    model.script(calling('bash', { command: 'echo from the tool' }), { text: 'Half a <b>reply', hold: true })
    await chat.send('Go')
    await page.getByText('Half a <b>reply').waitFor()
    await page.getByRole('button', { name: 'Stop generating' }).waitFor()
    await chat.rows('tool-call').waitFor({ state: 'attached' })
    expect(model.last).toMatchObject({ provider: 'pi-chat', model: 'plain' })
    expect(chat.errors).toEqual([])
  },
)

test.skipIf(!findChromium())(
  "the page shows a dialog, a notice, a compaction and the plugin's name",
  async ({ startWorld }) => {
    const body = `pi.on('before_agent_start', async (_event, { ui }) => ui.notify('Picked ' + await ui.select('Which?', ['Tea', 'Milk']), 'error'))`
    const { host } = await startWorld({
      files: {
        '~/.pi/agent/extensions/ask.js': extensionOf(body),
        '~/.pi/agent/settings.json': { compaction: { keepRecentTokens: 1 } },
      },
    })
    await using chat = await openBrowser(host)
    const { page } = chat
    await chat.send('Go')
    await page.getByText('Milk', { exact: true }).click()
    await page.getByRole('button', { name: 'Submit' }).click()
    await page.getByText('Picked Milk').last().waitFor()
    await page.getByRole('button', { name: 'Stop generating' }).waitFor({ state: 'detached' })

    await chat.send('/compact keep it short')
    await page
      .getByText(/^Compacted/)
      .first()
      .waitFor()
    await page.getByRole('button', { name: 'Plugins' }).click()
    await page.getByText('pi agent loop').first().waitFor()
    expect(chat.errors).toEqual([])
  },
)
