import { constants } from 'node:os'
import type { Readable } from 'node:stream'
import * as sandbox from '@deepseek-ai/dsh-sandbox'
import { need } from '../dsh/context.ts'
import type { SandboxPolicy } from '../dsh/types.ts'
import type { ExecRequest } from '../protocol/host-api.ts'
import type { RunningCall } from './running-call.ts'

const TERM_GRACE_MS = 500
const MAX_ARGUMENT_BYTES = 128 * 1024
const TAIL_CHARACTERS = 16_384
/** More than the pipes can hold when a command ends. The rest is from a process that has left its group. */
const LATE_BYTES = 4 * 2 ** 20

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

  let tail = ''
  let ended = false
  let lateBytes = 0
  const forward = async (stream: Readable): Promise<void> => {
    for await (const data of stream as AsyncIterable<Buffer>) {
      tail = (tail + data.toString()).slice(-TAIL_CHARACTERS)
      // Once the command has ended, a slow reader must not keep the rest in the pipes until they are given up.
      await Promise.race([io.output(data), child.done])
      if (ended) lateBytes += data.length
      if (lateBytes > LATE_BYTES) return
    }
  }
  const forwarded = Promise.allSettled([forward(child.stdout), forward(child.stderr)])
  const ending = await child.done.finally(() => child.stdin?.destroy())
  ended = true
  // A process that has left the group may keep the pipes open for ever.
  const giveUp = setTimeout(() => [child.stdout.destroy(), child.stderr.destroy()], 2 * TERM_GRACE_MS)
  await forwarded
  clearTimeout(giveUp)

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
