// Scanning errs towards too much: a string taken for an import only adds a file to the hash.
// Every repetition is bounded, so minified packages are scanned in linear time.
const IMPORTER = /\bfrom|\bimport|(?:(?:req|import|load|jiti)\w{0,30}|meta)(?:\.resolve)?\s{0,9}\(|\)\(/
const GAP = /(?:\s|\/\*(?:[^*]|\*(?!\/)){0,300}\*\/|\/\/.{0,300}\r?\n){0,200}/
const LITERAL = /["'`]([^"'`\r\n]{1,500})["'`]/
const IMPORT = new RegExp(`(?:${IMPORTER.source})${GAP.source}${LITERAL.source}`, 'gi')
/** Workers and child processes name their scripts outside any import. */
const SCRIPT_PATH = /["'`](\.\.?\/[^"'`\r\n]{1,500}\.(?:[cm]?[jt]sx?|node|wasm|sh|py))["'`]/g

/** What Node and jiti append to a specifier. */
const APPENDED = /^(?:\.(?:[cm]?[jt]sx?|json|node))?$/

/** The modules that a source file may load. */
export function scanImports(source: string): string[] {
  const literals = [...source.matchAll(IMPORT), ...source.matchAll(SCRIPT_PATH)].map(([, literal = '']) => literal)
  return [...new Set(literals.flatMap((literal) => [literal, literal.replace(/(?<=.)[?#].*/, '')]))]
}

/** Whether a file could answer an import of `wanted` from its folder. Case is ignored, as on macOS and Windows. */
export function answersTo(fileName: string, wanted: string): boolean {
  const name = fileName.toLowerCase()
  const stem = wanted.toLowerCase()
  return [stem, stem.replace(/\.([cm]?)js(x?)$/, '.$1ts$2')].some(
    (prefix) => name.startsWith(prefix) && APPENDED.test(name.slice(prefix.length)),
  )
}

/** The package in `name`, `name/file` or `@scope/name@version`. */
export function packageName(specifier: string): string | undefined {
  return specifier.match(/^(?:@[\w.-]+\/)?\w[\w.-]*(?=$|[/@])/)?.[0]
}

/** What a manifest's `imports` or `exports` may map `key` to, under any condition. */
export function mappedTargets(map: unknown, key: string): string[] {
  if (typeof map === 'string') return [map]
  return Object.entries(map ?? {}).flatMap(([pattern, value]) => {
    if (!/^[.#]/.test(pattern) || pattern === key) return mappedTargets(value, key)
    const [before = '', after] = pattern.split('*')
    if (after === undefined || !key.startsWith(before) || !key.endsWith(after)) return []
    const matched = key.slice(before.length, key.length - after.length)
    return mappedTargets(value, key).map((target) => target.replaceAll('*', () => matched))
  })
}
