// A model for users with no key. Its words are fixed; the tool calls that it asks for really run.
import { randomBytes } from 'node:crypto'
import type { ModelRequest } from '../../test/support/model/request.ts'
import { type ReplyOptions, ScriptedModel } from '../../test/support/model/server.ts'

export async function serveOfflineModel() {
  const model = await ScriptedModel.start()
  model.title = 'Scripted offline demo'
  model.summary = 'The scripted offline model gave a tour of the tools.'
  model.respond((request) => {
    // The server keeps every request for the tests' sake.
    model.all = []
    model.requests = []
    return { ...nextStep(request), intervalMs: 20 }
  })
  const offline = {
    displayName: 'Offline demo',
    api: 'openai-completions',
    baseURL: `${model.origin}/offline/v1`,
    apiKeyEnv: 'OFFLINE_DEMO_KEY',
    models: [{ id: 'scripted', name: 'Scripted offline model', contextWindow: 128_000, input: ['text', 'image'] }],
  }
  return {
    // Rows given at launch are never saved, so the demo does not remain the default once there is a key.
    rows: [
      { id: 'llm-pi-ai', config: { providers: { offline } } },
      { id: 'agent-default-model', config: { provider: 'offline', model: 'scripted' } },
    ],
    env: { OFFLINE_DEMO_KEY: 'unused' },
  }
}

const LABEL = '**Scripted offline model.**'

const words = (text: string) => text.split(/(?<=\s)/)

function step(reasoning: string, text: string, name: string, args: object): ReplyOptions {
  return { reasoning: words(reasoning), text: words(text), calls: [{ name, args }] }
}

/** The last call says how far the tour has come, so sessions need no state here. */
function nextStep({ messages, toolResults }: ModelRequest): ReplyOptions {
  const call = messages.findLast(({ role }) => role === 'assistant')?.calls?.[0]
  const { path } = JSON.parse(call?.args ?? '{}')
  switch (call?.name) {
    case 'bash':
      return step('Next, a file under a name that nothing else has.', 'Now I write a small file.', 'write', {
        path: `offline-demo-${randomBytes(3).toString('hex')}.md`,
        content: '# Offline demo\n\n- [x] Write a file\n- [ ] Edit it\n',
      })
    case 'write':
      return step('One box is still empty.', 'Then I edit it.', 'edit', {
        path,
        edits: [{ oldText: '- [ ] Edit it', newText: '- [x] Edit it' }],
      })
    case 'edit':
      return step('Reading it back shows whether both calls worked.', 'And I read it back.', 'read', { path })
    case 'read':
      return {
        text: words(
          `${LABEL} Reading \`${path}\` gave:\n\n\`\`\`\n${toolResults.at(-1)?.text.trim()}\n\`\`\`\n\n` +
            'My words are fixed, but the four tool calls were real. To talk to a real model, set `DEEPSEEK_API_KEY` ' +
            'or log in to pi, and run `npm start` again.',
        ),
      }
    default:
      return step(
        'I am a script and cannot understand the prompt, so I will show the tools instead.',
        `${LABEL} I give the same tour whatever you ask. First, a look at the workspace.`,
        'bash',
        { command: 'pwd && ls -la' },
      )
  }
}
