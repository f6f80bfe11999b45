/** A model, as every backend lists it. */
import * as z from 'zod'

export const modelSchema = z.object({
  id: z.string().min(1),
  name: z.string().min(1),
  description: z.string(),
  contextWindow: z.int().positive(),
  seesImages: z.boolean(),
  /** Least to greatest. */
  efforts: z.array(z.string().min(1)),
  /** An estimate, for a backend that charges credits by the size of each call's context. */
  creditsPerToken: z.number().optional(),
})

export type Model = z.infer<typeof modelSchema>
