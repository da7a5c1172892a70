// Each prompt is one that a real model can follow, and each script does what such a model would.
import { randomBytes } from 'node:crypto'
import { type Json, textOf } from '../json.ts'
import type { Reply } from '../model/server.ts'
import { stillRunning } from '../processes.ts'
import { streamedText, type Turn } from '../turn.ts'
import type { Run, Scenario } from './runner.ts'

const HELLO = 'Say hello in one short sentence. Use no tools.'
const RECALL = 'What was the code? Reply with the code only. Use no tools.'

const newCode = () => `code-${randomBytes(4).toString('hex')}`
const bash = (command: string): Reply => ({ calls: [{ name: 'bash', args: { command } }] })

/** Says the last code in the request, so a code that never reached the model fails the check. */
const repeatCode: Reply = (request) => request.text.match(/code-[0-9a-f]{8}/g)?.at(-1) ?? 'I saw no code'

const promptsOf = (turn: Turn) => turn.data('user/message').map((message) => textOf(message.content))

async function tellCode(run: Run) {
  const code = newCode()
  await run.prompt(`Remember the code ${code}. Reply with OK only. Use no tools.`, 'OK')
  return code
}

async function checkRecall(run: Run, code: string, claim: string) {
  const { text } = await run.prompt(RECALL, repeatCode)
  run.check(claim, text.includes(code), text)
}

/** Keeps a turn inside a tool call until the function returned is called. */
async function startBlockedTurn(run: Run) {
  const gate = `gate-${randomBytes(4).toString('hex')}`
  const command = `until [ -e ${gate} ]; do sleep 0.1; done`
  run.script(bash(command))
  await run.send(
    `Run exactly this with bash, in the foreground, and then say Done. I will create the file.\n${command}`,
  )
  await run.until('the tool call', () => run.host.events(run.id).some(({ type }) => type === 'tool/call'))
  return () => run.world.write(gate, '')
}

export const scenarios: Record<string, Scenario> = {
  async text(run) {
    const { text, reasoning, frames } = await run.prompt(HELLO, { reasoning: 'A greeting', text: ['Hello ', 'there.'] })
    run.check('the reply is logged', text !== '')
    run.check('the live deltas add up to it', streamedText(frames).trim().endsWith(text.trim()), streamedText(frames))
    if (!run.smoke.real) run.check('the reasoning is logged', reasoning === 'A greeting', reasoning)
  },

  async tool(run) {
    const code = newCode()
    run.world.write('code.txt', code)
    const command = 'cat code.txt | tee copy.txt'
    const turn = await run.prompt(
      `Run exactly this with bash, and tell me the output: ${command}`,
      bash(command),
      repeatCode,
    )
    const result = turn.toolResults.find(({ name, text }) => name === 'bash' && text.includes(code))
    run.check('the bash call and its output are logged', result && !result.isError, turn.data('tool/result'))
    run.check('the command wrote its file', run.world.exists('copy.txt') && run.world.read('copy.txt') === code)
    run.check('the model saw the output', turn.text.includes(code), turn.text)
  },

  async 'multi-turn'(run) {
    const code = await tellCode(run)
    const [first] = run.pi()
    await checkRecall(run, code, 'the second turn remembers the first')
    run.check(
      'the same pi serves both',
      run.pi().some(({ pid }) => pid === first?.pid),
    )
  },

  async abort(run) {
    run.script({ text: '1 2 3', hold: true })
    await run.send('Write out the numbers from 1 to 2000, with spaces between them. Use no tools.')
    const partial = await run.until('the first text', () => streamedText(run.host.frames(run.id)).trim())
    await run.host.cancel(run.id)
    const turn = await run.turn('aborted')
    run.check('the partial text is kept', turn.text.includes(partial), turn.text)
    if (!run.smoke.real) {
      const { model } = run.world
      run.check(
        'the request to the model is closed',
        await model.until('the request to close', () => model.last.closedEarly),
      )
    }
    run.check('the next prompt is answered', (await run.prompt(HELLO, 'Hello.')).text !== '')
  },

  async dispose(run) {
    await run.prompt(HELLO, 'Hello.')
    const pi = run.pi()
    await run.host.dispose(run.id)
    run.check('the agent is no longer registered', !(await run.host.isLive(run.id)))
    run.check("its pi's process is gone", stillRunning(pi).length === 0, pi)
  },

  async resume(run) {
    const code = await tellCode(run)
    await run.restart()
    await checkRecall(run, code, 'the resumed session remembers the first turn')
    if (run.smoke.real) return
    const [before, after] = run.world.model.requests.map(({ body }) => body)
    const prefix = ({ tools, messages }: Json) => JSON.stringify([tools, messages.slice(0, before.messages.length)])
    run.check('the request starts with the same bytes as before', prefix(after) === prefix(before))
  },

  async steer(run) {
    const unblock = await startBlockedTurn(run)
    const code = newCode()
    run.script(repeatCode)
    await run.host.steer(run.id, `Instead of Done, reply with ${code}.`)
    unblock()
    const turn = await run.turn()
    const delivered = promptsOf(turn).filter((text) => text.includes(code))
    run.check('the steer is logged once, in the running turn', delivered.length === 1, promptsOf(turn))
    run.check('the reply follows it', turn.text.includes(code), turn.text)
    if (!run.smoke.real) run.check('the model gets it once', run.world.model.last.text.split(code).length === 2)
  },

  async followup(run) {
    const unblock = await startBlockedTurn(run)
    const codes = [newCode(), newCode()]
    run.script('Done', repeatCode, repeatCode)
    for (const code of codes) await run.send(`Reply with ${code} only. Use no tools.`)
    unblock()
    const codesIn = (turn: Turn) => codes.filter((code) => promptsOf(turn).join().includes(code))
    run.check('the running turn takes no follow-up', codesIn(await run.turn()).length === 0)
    for (const [index, code] of codes.entries()) {
      const turn = await run.turn()
      const alone = codesIn(turn).join() === code && turn.text.includes(code)
      run.check(`follow-up ${index + 1} is answered in a turn of its own`, alone, [promptsOf(turn), turn.text])
    }
  },

  async tokens(run) {
    const turn = await run.prompt(HELLO, { text: 'Hello.', usage: { input: 120, output: 7, cached: 900 } })
    const { usage } = turn.data('assistant/message')[0]
    const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage ?? {}
    if (run.smoke.real) {
      run.check('usage is logged', inputTokens + cacheReadTokens + cacheWriteTokens > 0 && outputTokens > 0, usage)
    } else {
      const exact = inputTokens === 120 && outputTokens === 7 && cacheReadTokens === 900
      run.check('usage is logged, with cached tokens apart', exact, usage)
    }
    const schemas: Json[] = turn.data('request/header')[0]?.header.tools ?? []
    const tools = schemas.map(({ name }) => name)
    const builtIn = ['read', 'bash', 'edit', 'write'].every((name) => tools.includes(name))
    run.check('the request header lists read, bash, edit and write', builtIn, tools)
    // DSH has tools of the same names, but its edit takes a single replacement.
    const edit = schemas.find(({ name }) => name === 'edit')
    run.check("their schemas are pi's", edit.parameters.properties.edits, edit)
    if (!run.smoke.real) {
      const sent = run.world.model.last.tools
      run.check('it lists exactly the tools that were sent', tools.toSorted().join() === sent.toSorted().join(), {
        tools,
        sent,
      })
    }
    run.check('the context window is recorded', turn.data('request/context')[0]?.contextWindow > 0)
  },

  async catalog(run) {
    const { real, route } = run.smoke
    const routes = await run.host.routes()
    const expected = real ? [route] : ['pi-chat/mock', 'pi-chat/plain', 'pi-anthropic/mock', 'pi-responses/mock']
    run.check(
      `DSH lists ${expected.join(', ')}`,
      expected.every((wanted) => routes.includes(wanted)),
      routes,
    )
    const { source } = (await run.prompt(HELLO, 'Hello.')).data('assistant/message')[0].message
    run.check('the reply is logged under the model picked', `${source.provider}/${source.model}` === route, source)
    if (!real) run.check("the request comes from pi's provider", run.world.model.last.provider === 'pi-chat')
  },
}
