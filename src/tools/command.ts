import { constants } from 'node:os'
import * as sandbox from '@deepseek-ai/dsh-sandbox'
import { need } from '../dsh/context.ts'
import type { SandboxPolicy } from '../dsh/types.ts'
import type { ExecRequest } from '../protocol/host-api.ts'
import { Output } from './output.ts'
import type { RunningCall } from './running-call.ts'

const TERM_GRACE_MS = 500
const MAX_ARGUMENT_BYTES = 128 * 1024

/**
 * Runs the rest of its arguments, and kills their process group when its stdin closes.
 * That happens when the command ends and also when DSH is killed, which DSH itself cannot see to.
 */
const LIFELINE = [
  '/bin/sh',
  '-c',
  'exec 3<&0 </dev/null; { read -r _ <&3; kill -KILL -$$; } >/dev/null 2>&1 & exec "$@" 3<&-',
  'sh',
]

export interface CommandIo {
  /** The command is paused until this resolves. */
  output(data: Buffer): unknown
  signal: AbortSignal
}

/** Runs one shell command in DSH's sandbox, and gives its exit code. */
export async function runCommand(
  call: RunningCall,
  request: ExecRequest,
  policy: SandboxPolicy,
  io: CommandIo,
): Promise<number> {
  if (process.platform === 'linux' && Buffer.byteLength(request.command) >= MAX_ARGUMENT_BYTES) {
    throw new Error('The command is over the limit of 128 kB, so nothing ran. Put long text in a file with write.')
  }
  const { ctx } = call.agent
  const { signal } = io
  const powershell = call.execution.name === 'pwsh' && need(ctx, 'shell').argv?.(request)
  const plain = powershell || [request.shell ?? 'bash', '-c', request.command]
  const confined =
    policy.mode === 'danger-full-access' ? undefined : await need(ctx, 'sandbox').confine(plain, policy, signal)
  const argv = confined?.argv ?? plain
  const needsLifeline = process.platform !== 'win32' && !argv.slice(0, -1).includes('--die-with-parent')
  signal.throwIfAborted()
  // DSH removes keys from the environment that a command inherits, but not from this one.
  const env = { ...ctx.get('shellEnv')?.collect(call.execution), ...request.env }
  const child = need(ctx, 'subprocess').spawn({
    argv: needsLifeline ? [...LIFELINE, ...argv] : argv,
    cwd: call.cwd,
    env,
    stdio: { stdin: needsLifeline ? 'pipe' : 'ignore', stdout: 'pipe', stderr: 'pipe' },
    graceMs: TERM_GRACE_MS,
    signal,
  })

  const output = new Output([child.stdout, child.stderr], io.output)
  const ending = await child.done.finally(() => child.stdin?.destroy())
  const tail = await output.finish()

  const code = ending.exitCode ?? 128 + (ending.signal ? constants.signals[ending.signal] : 0)
  if (!confined || signal.aborted) return code
  const broken = sandbox.classifyRunnerFailure(code, tail, confined.runnerFailureRules)
  if (broken) throw new sandbox.SandboxUnavailableError(policy.mode, broken.detail)
  if (sandbox.matchesSignature(code, tail, confined.denialSignatures)) {
    await io.output(
      Buffer.from(`\n${sandbox.sandboxDenialMarker(policy.mode)}\n${sandbox.escalationHintMarker('command')}`),
    )
  }
  return code
}
