/** pi's built-in tools, changed so that the host starts each command and writes each file. */
import { hash } from 'node:crypto'
import { access, readFile } from 'node:fs/promises'
import {
  type AgentSession,
  type BashOperations,
  createBashToolDefinition,
  createEditToolDefinition,
  createPowerShellToolDefinition,
  createWriteToolDefinition,
  type ToolDefinition,
} from '@earendil-works/pi-coding-agent'
import type { Host } from './host.ts'

/** What pi adds to a command's environment. The rest of its environment holds keys. */
const SHELL_VARIABLES = /^(PATH|PI_(SESSION_ID|SESSION_FILE|PROVIDER|MODEL|REASONING_LEVEL))$/i

const ESCALATION = {
  sandbox_permissions: {
    type: 'string',
    enum: ['workspace-write', 'danger-full-access'],
    description: 'Only to repeat a command that the sandbox denied. Asks the user.',
  },
  justification: { type: 'string', description: 'With sandbox_permissions: one sentence for the user.' },
}
const BACKGROUND = {
  run_in_background: { type: 'boolean', description: 'Run as a job and return its id. `cmd &` ends with the call.' },
}

export interface CallContext {
  id: string
  onOutput?: (data: Buffer) => void
}

/** Adds DSH's parameters to pi's own shell tools. */
export function offerShellParameters(session: AgentSession, jobs: boolean): void {
  for (const { name, sourceInfo, parameters } of session.getAllTools()) {
    if (sourceInfo.path !== `builtin:${name}` || (name !== 'bash' && name !== 'powershell')) continue
    Object.assign((parameters as { properties: object }).properties, jobs && BACKGROUND, ESCALATION)
  }
}

/** The confined form of a built-in, for one call. The read-only tools need none. */
export function confined(name: string, call: CallContext, cwd: string, session: AgentSession, host: Host) {
  const { id } = call
  const { settingsManager: settings } = session
  const exec: BashOperations['exec'] = async (command, _cwd, { onData, signal, timeout, env = {} }) => {
    call.onOutput = onData
    const variables = Object.entries(env).flatMap(([key, value]) =>
      value && SHELL_VARIABLES.test(key) ? [[key, value]] : [],
    )
    const request = { id, command, timeout, shell: settings.getShellPath(), env: Object.fromEntries(variables) }
    return { exitCode: await host.call('exec', request, signal) }
  }
  let base: string | undefined
  const writeFile = async (path: string, text: string): Promise<void> => {
    await host.call('write', { id, path, text, base })
  }
  const readForEdit = async (path: string): Promise<Buffer> => {
    const bytes = await readFile(path)
    base = hash('sha256', bytes)
    return bytes
  }
  const factories: Record<string, () => unknown> = {
    bash: () =>
      createBashToolDefinition(cwd, { operations: { exec }, commandPrefix: settings.getShellCommandPrefix() }),
    powershell: () => createPowerShellToolDefinition(cwd, { operations: { exec } }),
    write: () => createWriteToolDefinition(cwd, { operations: { writeFile, mkdir: async () => {} } }),
    edit: () => createEditToolDefinition(cwd, { operations: { writeFile, readFile: readForEdit, access } }),
  }
  return (factories[name]?.() as ToolDefinition | undefined)?.execute
}
