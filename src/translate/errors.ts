import type { Failure } from '../dsh/types.ts'

export const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'

const CODES: [RegExp, string][] = [
  [/\b40[13]\b|api key|unauthori[sz]ed/i, 'AUTH'],
  [/\b429\b|rate.?limit/i, 'RATE_LIMIT'],
  [/^\D*\b4\d\d\b/, 'INVALID_REQUEST'],
  [/^\D*\b5\d\d\b|overloaded/i, 'SERVER'],
  [/the reply was empty/, 'EMPTY_RESPONSE'],
  [/timed? ?out/i, 'TIMEOUT'],
  [/connection|fetch failed|socket|terminated/i, 'TRANSPORT'],
]

/** pi reports a provider's failure as text alone. DSH's listeners and UI also want a code. */
export function failureOf(message: string, overflow = false): Failure {
  const code = overflow ? OVERFLOW : (CODES.find(([pattern]) => pattern.test(message))?.[1] ?? 'PI_ERROR')
  return { message, code }
}
