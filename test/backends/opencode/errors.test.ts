import { expect, it } from 'vitest'
import { explainError } from '../../../src/backends/opencode/errors.ts'

it.each([
  ['max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens', 'INVALID_REQUEST'],
  ["This model's maximum context length is 8192 tokens", 'CONTEXT_WINDOW_EXCEEDED'],
  ['prompt is too long: 210000 tokens > 200000 maximum', 'CONTEXT_WINDOW_EXCEEDED'],
  ['The model `x` does not exist', 'MODEL_UNAVAILABLE'],
  ['FreeTierError', 'MODEL_UNAVAILABLE'],
])('reads a provider’s "%s" as %s', (message, code) => {
  expect(explainError({ message, data: { errorName: 'provider.invalid-request' } })).toMatchObject({ code })
})
