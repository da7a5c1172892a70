import { expect } from 'vitest'
import { findChromium, openBrowser } from '../support/browser.ts'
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
