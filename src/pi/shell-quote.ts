/** A line that is safe to paste into sh, or into PowerShell on Windows. */
export function commandLine(argv: string[], platform: NodeJS.Platform = process.platform): string {
  if (platform !== 'win32') return argv.map(quoteForSh).join(' ')
  const line = argv.map(quoteForPowerShell).join(' ')
  // Without the call operator PowerShell takes a quoted command for a string.
  return line.startsWith("'") ? `& ${line}` : line
}

function quoteForSh(word: string): string {
  return /^[\w@+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
}

function quoteForPowerShell(word: string): string {
  // PowerShell rewrites bare numbers, splits `-a.b`, and ends a string at a typographic quote too.
  return /^(?:[a-z][\w:.\\/-]*|--?[a-z][\w-]*)$/i.test(word) ? word : `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`
}
