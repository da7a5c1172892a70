import { StringDecoder } from 'node:string_decoder'
import { validateEscalationArgs } from '@deepseek-ai/dsh-sandbox'
import { type JobSpec, need } from '../dsh/context.ts'
import type { SandboxPolicy } from '../dsh/types.ts'
import { messageOf } from '../protocol/errors.ts'
import type { ExecRequest } from '../protocol/host-api.ts'
import { policyOf } from './approvals.ts'
import { type CommandIo, runCommand } from './command.ts'
import type { RunningCall } from './running-call.ts'

const MODES = ['read-only', 'workspace-write', 'danger-full-access']
/** A command that runs this long appears in the jobs menu, where its output can be watched. */
const WATCH_AFTER_MS = 300
const EARLY_CHARACTERS = 65_536
const MAX_TIMEOUT_MS = 2 ** 31 - 1

/** Serves the `exec` of pi's shell tools. It fails with the words that pi expects for a timeout or an abort. */
export async function exec(call: RunningCall, request: ExecRequest, io: CommandIo): Promise<number> {
  const policy = await policyFor(call, request)
  if (call.arguments.run_in_background !== true) return foreground(call, request, policy, io)
  const id = startJob(call, request, (job) => {
    const stop = new AbortController()
    const decoder = new StringDecoder()
    const running = runCommand(call, request, policy, {
      output: (data) => job.append(decoder.write(data)),
      signal: stop.signal,
    })
    return { done: outcomeOf(running, stop.signal), cancel: () => stop.abort() }
  })
  await io.output(Buffer.from(`Started background job ${id}. Read it with job_output, and end it with job_kill.`))
  return 0
}

/** The session's policy, or a wider one for this call alone if the user allows it. */
async function policyFor(call: RunningCall, { command }: ExecRequest): Promise<SandboxPolicy> {
  const { sandbox_permissions: mode, justification } = call.arguments
  const policy = policyOf(call.agent)
  if (MODES.indexOf(String(mode)) <= MODES.indexOf(policy.mode)) return policy
  validateEscalationArgs(mode, justification)
  const shown = command === call.shown?.command
  const reason = `Run this command with ${mode} permissions: ${justification}${shown ? '' : `\n${command}`}`
  await call.approvals.require(call.execution, `run this command with ${mode} permissions`, reason)
  return { ...policy, mode: mode as SandboxPolicy['mode'] }
}

async function foreground(
  call: RunningCall,
  request: ExecRequest,
  policy: SandboxPolicy,
  io: CommandIo,
): Promise<number> {
  const stop = new AbortController()
  const { timeout } = request
  const limit = timeout && timeout > 0 ? [AbortSignal.timeout(Math.min(Math.ceil(timeout * 1000), MAX_TIMEOUT_MS))] : []
  const signal = AbortSignal.any([io.signal, stop.signal, ...limit])
  const decoder = new StringDecoder()
  let early = ''
  let show = (text: string): void => {
    early = (early + text).slice(-EARLY_CHARACTERS)
  }
  const output = (data: Buffer): unknown => {
    show(decoder.write(data))
    return io.output(data)
  }
  const running = runCommand(call, request, policy, { output, signal })

  let collected: Promise<unknown> | undefined
  const jobs = call.agent.ctx.get('jobs')
  const watch = setTimeout(() => {
    try {
      const id = startJob(call, request, (job) => {
        show = (text) => job.append(text)
        show(early)
        return { done: outcomeOf(running, signal), cancel: () => stop.abort() }
      })
      // Waiting for a job keeps DSH from telling the model that it has finished.
      collected = jobs
        ?.wait(id, MAX_TIMEOUT_MS, call.agent.id)
        .then(() => jobs.remove(id, call.agent.id))
        .catch(() => {})
    } catch {
      // This preset has no jobs, or too many. The command runs all the same.
    }
  }, WATCH_AFTER_MS)

  const [outcome] = await Promise.allSettled([running])
  clearTimeout(watch)
  await collected
  if (signal.aborted) throw new Error(limit[0]?.aborted ? `timeout:${timeout}` : 'aborted')
  if (outcome.status === 'rejected') throw outcome.reason
  return outcome.value
}

function startJob({ agent, execution }: RunningCall, { command }: ExecRequest, run: JobSpec['run']): string {
  const toolCall = { callId: execution.callId, rootCallId: execution.rootCallId }
  return need(agent.ctx, 'jobs').start({ kind: execution.name, label: command, owner: agent.id, toolCall, run })
}

function outcomeOf(running: Promise<number>, signal: AbortSignal): ReturnType<JobSpec['run']>['done'] {
  return running.then(
    (code) => ({ status: signal.aborted ? 'killed' : 'completed', detail: `exit code: ${code}` }),
    (error) => ({ status: signal.aborted ? 'killed' : 'failed', detail: messageOf(error) }),
  )
}
