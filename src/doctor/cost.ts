/** What the live check says beforehand that it will spend. */
import type { Model } from '../backends/model.ts'
import type { Question } from './questions.ts'

/** The conversation's calls, before and after it switches model. */
const CALLS = { first: 12, second: 4 }

/** Kiro's service adds about 6,900 tokens to every call. */
const TOKENS_PER_CALL = 8000

export function describeCost(first: Model, second: Model | undefined, questions: readonly Question[]): string {
  const calls = questions.reduce((sum, { cost }) => sum + cost.calls, CALLS.first + (second ? 0 : CALLS.second))
  const requests = `up to about ${calls} requests to ${first.id}${second ? `, and ${CALLS.second} to ${second.id}` : ''}`
  if (first.creditsPerToken === undefined) return `This makes ${requests}, all short, at your provider’s price.`

  const tokens = questions.reduce((sum, { cost }) => sum + cost.tokens, calls * TOKENS_PER_CALL)
  const credits = tokens * first.creditsPerToken + CALLS.second * TOKENS_PER_CALL * (second?.creditsPerToken ?? 0)
  return `This spends credits: an estimated ${credits.toFixed(1)}, for ${requests}. Press Ctrl-C to stop.`
}
