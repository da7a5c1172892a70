/** A tool's result, between pi's text and the form that DSH's cards are drawn from. */
import type { Block } from '../dsh/types.ts'
import { type Call, isObject } from './tool-calls.ts'

export interface Outcome {
  content: readonly Block[]
  isError: boolean
}

/** pi's part of a result's `meta`. */
export interface PiMeta {
  /** How the text was changed for its card. */
  shape?: 'exit-code' | 'file'
  /** An extension's own data, which it finds again by its tool's name, also after a compaction. */
  details?: unknown
  toolName?: string
}

export interface Place {
  cwd: string
  resolve(path: string): string
  language(path: string): string | undefined
}

/** A file's text before and after a write. A new file has no `before`. */
export interface Change {
  before: string | null
  after: string
}

type Card = Partial<Outcome> & { meta?: object; shape?: PiMeta['shape'] }

const PI_EXIT = /\n\nCommand exited with code (\d+)$/
const DSH_EXIT = /\n\[exit code: (\d+)\]$/
const FILE = /^<path>.*?<\/path>\n<type>file<\/type>\n<content>\n(.*)\n<\/content>$/s
const READ_NOTE = /\n\n\[(?:Showing lines \d+-\d+ of (\d+)|(\d+) more lines in file)[^\n]*\]$/
const CONTEXT_LINES = 3

const asText = (text: string): Block[] => [{ type: 'text', text }]

function onlyText({ content }: Outcome): string | undefined {
  return content.length === 1 && content[0]?.type === 'text' ? content[0].text : undefined
}

/** What to change and add so that a result of one of pi's built-ins gets its card. */
export function cardFor({ name, arguments: args }: Call, outcome: Outcome, place: Place, change?: Change): Card {
  const text = onlyText(outcome)
  if (text === undefined) return {}
  if (name === 'bash' || name === 'powershell') return shellCard(text, outcome.isError, place.cwd)
  if (outcome.isError) return {}
  if (name === 'grep') return { meta: grepMeta(text) }
  if (typeof args.path !== 'string') return {}
  const path = place.resolve(args.path)
  if (name === 'read') return readCard(path, text, args.offset, place.language(path))
  if (name === 'write') return { meta: { path, diffs: change ? changedLines(path, change) : [] } }
  if (name !== 'edit' || !Array.isArray(args.edits)) return {}
  return { meta: { path, diffs: args.edits.map(({ oldText, newText }) => ({ path, oldText, newText })) } }
}

/** The inverse of `cardFor`: the result as pi and the model know it. */
export function outcomeToPi(outcome: Outcome, meta: unknown): Outcome {
  const text = onlyText(outcome) ?? ''
  const { shape } = piMetaOf(meta)
  if (shape === 'exit-code') {
    const content = DSH_EXIT.test(text) ? asText(text.replace(DSH_EXIT, '\n\nCommand exited with code $1')) : undefined
    return { content: content ?? outcome.content, isError: true }
  }
  const body = shape === 'file' ? FILE.exec(text)?.[1] : undefined
  return body === undefined ? outcome : { content: asText(body), isError: outcome.isError }
}

export function piMetaOf(meta: unknown): PiMeta {
  return isObject(meta) && isObject(meta.pi) ? meta.pi : {}
}

/** DSH shows a command that failed as a result with an exit code, not as an error. */
function shellCard(text: string, isError: boolean, cwd: string): Card {
  if (!isError || !PI_EXIT.test(text)) return { meta: { cwd } }
  return {
    content: asText(text.replace(PI_EXIT, '\n[exit code: $1]')),
    isError: false,
    meta: { cwd },
    shape: 'exit-code',
  }
}

function readCard(path: string, text: string, requested: unknown, lang: string | undefined): Card {
  const wrapped = `<path>${path}</path>\n<type>file</type>\n<content>\n${text}\n</content>`
  if (FILE.exec(wrapped)?.[1] !== text) return {}
  const offset = typeof requested === 'number' ? Math.max(1, Math.floor(requested)) : 1
  const note = READ_NOTE.exec(text)
  const shown = note ? text.slice(0, note.index) : text.replace(/\r?\n$/, '')
  const lines = shown.split(/\r?\n/).map((line, index) => ({ number: offset + index, text: line }))
  const totalLines = Math.max(Number(note?.[1] ?? 0), offset - 1 + lines.length + Number(note?.[2] ?? 0))
  return { content: asText(wrapped), meta: { path, offset, lines, totalLines, ...(lang && { lang }) }, shape: 'file' }
}

/** The span from the first changed line to the last. With no diff, the card shows the whole file as added. */
function changedLines(path: string, { before, after }: Change): object[] {
  if (before === null) return []
  const old = before.split('\n')
  const fresh = after.split('\n')
  const shared = Math.min(old.length, fresh.length)
  let head = 0
  let tail = 0
  while (head < shared && old[head] === fresh[head]) head++
  while (head + tail < shared && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++
  const span = (lines: string[]): string =>
    lines.slice(Math.max(0, head - CONTEXT_LINES), lines.length - tail + CONTEXT_LINES).join('\n')
  return [{ path, oldText: span(old), newText: span(fresh) }]
}

function grepMeta(text: string): object {
  // A line of context has dashes in place of the colons, and may itself quote a match.
  const lines = [...text.matchAll(/^(.+?)([:-])(\d+)\2 (.*)$/gm)]
  const matches = lines.filter(([, , mark]) => mark === ':')
  const files = [...Map.groupBy(matches, ([, path]) => path)].map(([path, found]) => ({
    path,
    matches: found.map(([, , , lineNumber, line]) => ({ lineNumber: Number(lineNumber), line })),
  }))
  return { shape: 'matches', files, truncated: /\n\n\[.*limit reached.*\]$/.test(text), total: matches.length }
}
