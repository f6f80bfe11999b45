/** A model, as every backend lists it. */
import * as z from 'zod'
import type { Text } from '../messages/text.ts'

export const modelSchema = z.object({
  id: z.string().min(1),
  name: z.string().min(1),
  /** In the backend's own words. */
  description: z.string(),
  contextWindow: z.int().positive(),
  seesImages: z.boolean(),
  /** Least to greatest. */
  efforts: z.array(z.string().min(1)),
  /** An estimate, for a backend that charges credits by the size of each call's context. */
  creditsPerToken: z.number().optional(),
  /** How its charge in credits compares with that of the backend's standard model. */
  creditRate: z.number().optional(),
})

export interface Model extends z.infer<typeof modelSchema> {
  /** What it costs, for the picker. */
  price?: Text
}
