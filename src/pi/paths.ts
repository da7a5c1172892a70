import { homedir } from 'node:os'
import { fileURLToPath } from 'node:url'

export function fromFileUrl(text: string): string {
  try {
    return text.startsWith('file://') ? fileURLToPath(text) : text
  } catch {
    // A malformed URL names no file.
    return text
  }
}

/** A path as pi reads it, which may be a `file://` URL or start with `~`. */
export function expandPath(text: string): string {
  return fromFileUrl(text).replace(/^~(?=$|[\\/])/, homedir)
}
