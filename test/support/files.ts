import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

/** Text, bytes, or a value to store as JSON. */
export type FileContent = string | Uint8Array | object

/** Writes a file and the folders above it. A text that starts with `#!` is made executable. */
export function writeFile(path: string, content: FileContent) {
  mkdirSync(dirname(path), { recursive: true })
  const data = typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2)
  writeFileSync(path, data, { mode: typeof data === 'string' && data.startsWith('#!') ? 0o755 : 0o644 })
  return path
}
