import { hash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { need } from '../dsh/context.ts'
import type { WriteRequest } from '../protocol/host-api.ts'
import type { Arguments } from '../protocol/messages.ts'
import type { Change } from '../translate/tool-results.ts'
import { excerpt, policyOf } from './approvals.ts'
import type { RunningCall } from './running-call.ts'

const PREVIEW_CHARACTERS = 600

/** Writes a file for pi's write or edit, under the session's policy. Outside it, the user is asked first. */
export async function writeFile(
  { agent, approvals, execution, arguments: args }: RunningCall,
  request: WriteRequest,
): Promise<Change> {
  const { ctx } = agent
  const fs = need(ctx, 'fs')
  const { signal } = execution
  const target = await fs.resolve(request.path)
  // The changed-files card listens here. The answer is DSH's read-before-write rule, which pi's tools do not have.
  await ctx.waterfall('fs/write-intent', target, execution, () => undefined)
  const policy = policyOf(agent)
  const { version, before, after } = await fs
    .writeText(target, request.text, undefined, signal, policy)
    .catch(async (error) => {
      if (error?.code !== 'FS_SANDBOX_DENIED') throw error
      const path = fs.processPath(target)
      await approvals.require(
        execution,
        `write ${path}`,
        `${existsSync(path) ? 'Change' : 'Create'} ${path}, which ${policy.mode} mode does not allow.\n${preview(request, args)}`,
      )
      const moved = fs.processPath(await fs.resolve(request.path)) !== path
      if (moved || (request.base && request.base !== hash('sha256', await readFile(path)))) {
        throw new Error(`${path} changed while the user was deciding. Nothing was written; read it again.`)
      }
      return fs.writeText(target, request.text, undefined, signal, { ...policy, mode: 'danger-full-access' })
    })
  ctx.emit('fs/observed', target, { kind: 'present', version }, execution)
  return { before, after }
}

/** DSH's approval panel shows nothing of a write, so the change goes into the reason. */
function preview({ text, base }: WriteRequest, { edits }: Arguments): string {
  const quote = (value: string): string => excerpt(JSON.stringify(value), PREVIEW_CHARACTERS)
  if (!base || !Array.isArray(edits)) return `New content: ${quote(text)}`
  return edits.map(({ oldText, newText }) => `Replace ${quote(oldText)} with ${quote(newText)}`).join('\n')
}
