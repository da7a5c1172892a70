import { homedir } from 'node:os'
import type { PiInstall } from '../pi/locate.ts'
import type { Answer } from '../pi/rpc.ts'

/** Set by the build. */
declare const PLUGIN_VERSION: string

export interface Status {
  dsh: string
  /** Or why there is none. */
  install: PiInstall | string
  route: string
  /** Undefined while no pi runs for the session. */
  running?: { extensions: string[]; usage: Answer<'get_session_stats'>['contextUsage'] }
  skipped: string[]
}

const FOUND = { piPath: 'set by piPath', plugin: 'beside the plugin', PATH: 'on PATH' }

/** The text of `/pi`. It holds no keys, no addresses and no home folder, so that it can go into a bug report. */
export function statusText({ dsh, install, route, running, skipped }: Status): string {
  const { tokens, contextWindow } = running?.usage ?? {}
  const pi =
    typeof install === 'string'
      ? `not usable. ${install}`
      : `${install.version}, ${FOUND[install.foundBy]}: ${install.path}`
  const lines = [
    `dsh-inline-pi-agent ${PLUGIN_VERSION} on DSH ${dsh}, ${process.platform} ${process.arch}`,
    `pi: ${pi}`,
    `Route: ${route}`,
    `Extensions: ${running ? running.extensions.length || 'none' : 'not loaded yet. A prompt or /pi reload loads them.'}`,
    ...(running?.extensions ?? []).map((path) => `  ${path}`),
    `Context: ${typeof tokens === 'number' ? `${tokens} of ${contextWindow} tokens` : 'not measured yet'}`,
    `Skipped: ${skipped.join(' ') || 'nothing'}`,
  ]
  return lines
    .join('\n')
    .replaceAll(homedir(), '~')
    .replace(/\b[a-z][a-z+]*:\/\/\S+/g, '<address>')
}
