/** Kiro's models. The list is the CLI's; the table stands in when it cannot be had, and supplies the efforts it omits. */
import { say } from '../../messages/text.ts'
import type { Model } from '../model.ts'
import type { KiroModel } from './cli.ts'

const FIVE = ['low', 'medium', 'high', 'xhigh', 'max']

const TABLE: [id: string, window: number, rate: number, efforts?: string[]][] = [
  ['auto', 1_000_000, 1],
  ['claude-opus-5.5', 1_000_000, 2, FIVE],
  ['claude-opus-5', 1_000_000, 2.2, FIVE],
  ['claude-opus-4.8', 1_000_000, 2.2, FIVE],
  ['claude-opus-4.5', 200_000, 2.2],
  ['claude-sonnet-5.5', 1_000_000, 1.3, FIVE],
  ['claude-sonnet-5', 1_000_000, 1.3, FIVE],
  ['claude-sonnet-4.6', 1_000_000, 1.3, ['low', 'medium', 'high', 'max']],
  ['claude-sonnet-4.5', 200_000, 1.3],
  ['claude-haiku-4.5', 200_000, 0.4],
  ['gpt-5.6-sol', 1_000_000, 4.4, ['none', ...FIVE]],
  ['gpt-5.6-terra', 1_000_000, 2.2, ['none', ...FIVE]],
  ['gpt-5.6-luna', 1_000_000, 0.6, ['none', ...FIVE]],
  ['deepseek-3.2', 128_000, 0.25],
  ['minimax-m2.5', 196_000, 0.25],
  ['glm-5', 200_000, 0.5],
  ['qwen3-coder-next', 256_000, 0.05],
]

const DEFAULT_WINDOW = 200_000

/** Recorded on `auto`, whose rate is 1: 0.032 credits for each 1% of its window. */
const CREDITS_PER_TOKEN = 0.032 / 10_000

/** `known` has the efforts that sessions have reported, which outrank the table's. */
export function toModel(listed: KiroModel, known: readonly Model[]): Model {
  const id = listed.model_id
  const [, window, rate = 1, efforts] = TABLE.find((row) => row[0] === id) ?? []
  return {
    id,
    name: listed.model_name ?? id,
    description: listed.description ?? '',
    creditRate: listed.rate_multiplier,
    contextWindow: listed.context_window_tokens ?? window ?? DEFAULT_WINDOW,
    // Kiro does not say which models see images. One that rejects an image gets a note instead.
    seesImages: true,
    efforts: known.find((model) => model.id === id)?.efforts ?? efforts ?? [],
    creditsPerToken: CREDITS_PER_TOKEN * (listed.rate_multiplier ?? rate),
  }
}

export const FALLBACK_MODELS: Model[] = TABLE.map(([id, , rate]) =>
  toModel({ model_id: id, rate_multiplier: rate }, []),
)

export const withPrice = (model: Model): Model =>
  model.creditRate === undefined ? model : { ...model, price: say`${model.creditRate}× credits` }
