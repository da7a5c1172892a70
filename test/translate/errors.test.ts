import { expect, test } from 'vitest'
import { failureOf } from '../../src/translate/errors.ts'

test.for([
  ['401 Incorrect API key provided', 'AUTH'],
  ['429 {"error":"slow down"}', 'RATE_LIMIT'],
  ['400 max_tokens must be below 500', 'INVALID_REQUEST'],
  ['OpenAI API error (503): try later', 'SERVER'],
  ['Request timed out.', 'TIMEOUT'],
  ['Connection error.', 'TRANSPORT'],
  ['Something else', 'PI_ERROR'],
])('%s has the code %s', ([message, code]) => {
  expect(failureOf(message)).toEqual({ message, code })
})
