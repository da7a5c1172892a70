/** The longest record that either side accepts. */
export const MAX_LINE_BYTES = 256 * 1024 * 1024

/**
 * Returns a function that takes a stream's chunks and calls `onLine` for each complete line.
 * It throws once a line outgrows `limit`.
 *
 * `node:readline` also splits at U+2028, which JSON leaves unescaped, and the libraries
 * rescan a long line for every chunk. This looks at each byte once.
 */
export function splitLines(onLine: (line: string) => void, limit = MAX_LINE_BYTES): (chunk: Buffer) => void {
  let parts: Buffer[] = []
  let size = 0
  const keep = (part: Buffer): void => {
    size += part.length
    if (size > limit) throw new Error(`a record is longer than the limit of ${limit / 1024 / 1024} MB`)
    parts.push(part)
  }
  return (chunk) => {
    let start = 0
    for (let end = chunk.indexOf(10); end !== -1; end = chunk.indexOf(10, start)) {
      keep(chunk.subarray(start, end))
      const line = Buffer.concat(parts).toString()
      parts = []
      size = 0
      start = end + 1
      onLine(line)
    }
    if (start < chunk.length) keep(chunk.subarray(start))
  }
}
