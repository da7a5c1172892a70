import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import type { Host } from './host.ts'
import { DEADLINE_MS } from './wait.ts'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']

/** The setting CHROMIUM_PATH, or else the first Chromium on PATH. */
export function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter)
  return process.env.CHROMIUM_PATH || NAMES.flatMap((name) => folders.map((f) => join(f, name))).find(existsSync)
}

/** Opens the web chat at its composer. Close it with `await using` or `close()`. */
export async function openPage(url: string) {
  const executablePath = findChromium()
  if (!executablePath) throw new Error('No Chromium found. Put chromium on PATH, or set CHROMIUM_PATH.')
  const browser = await chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  })
  const close = () => browser.close()
  try {
    const page = await browser.newPage({ locale: 'en-US', viewport: { width: 1280, height: 860 } })
    page.setDefaultTimeout(DEADLINE_MS)
    const errors: Error[] = []
    page.on('pageerror', (error) => errors.push(error))
    await page.goto(url)
    const composer = page.locator('[data-composer-input][contenteditable=true]')
    await composer.waitFor()
    return {
      page,
      composer,
      /** What the page's scripts have thrown. */
      errors,
      async send(text: string) {
        await composer.fill(text)
        await composer.press('Enter')
      },
      /** `user`, `assistant-step`, `tool-call`, `turn-process` or `turn-tail`. */
      rows: (kind: string) => page.locator(`[data-chat-flow-kind="${kind}"]`),
      close,
      [Symbol.asyncDispose]: close,
    }
  } catch (error) {
    await close()
    throw error
  }
}

/** Opens a host's chat on its workspace, and leaves approvals and questions for the page to answer. */
export async function openBrowser(host: Host) {
  host.onApproval = () => undefined
  host.onQuestion = () => undefined
  await host.addWorkspace()
  return openPage(host.client.url).catch((cause) => {
    throw new Error(`${cause.message}\n${host.client.dsh.explain()}`, { cause })
  })
}
