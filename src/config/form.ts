/** How an option, a provider and a model appear on the settings page. The browser reads this too, hence the small build of zod. */
import * as z from 'zod/mini'
import type { Text } from '../messages/text.ts'

export const controlSchema = z.union([z.enum(['switch', 'text', 'count', 'key']), z.array(z.string())])

export interface Field {
  /** The option's dotted path. In a backend's definition it is relative to the backend's section. A `key` has its variable's name. */
  key: string
  control: z.infer<typeof controlSchema>
  label: Text
  /** Shown in the field while it is empty. */
  hint?: Text
}

export const shownProviderSchema = z.object({
  name: z.string(),
  address: z.string(),
  window: z.string(),
  /** The names of its declared models, with commas between them. */
  models: z.string(),
  hasKey: z.boolean(),
})

/** Only what is given is changed. */
export const providerEditSchema = z.object({
  name: z.string(),
  /** The provider as the page showed it. A new one has none. */
  from: z.optional(shownProviderSchema),
  address: z.optional(z.string()),
  window: z.optional(z.string()),
  models: z.optional(z.string()),
  key: z.optional(z.string()),
})

export const offerSchema = z.object({
  id: z.string(),
  window: z.number(),
  /** Dollars for a million tokens. */
  price: z.union([z.enum(['own-server', 'free', 'unknown']), z.object({ input: z.number(), output: z.number() })]),
  isAllowed: z.boolean(),
  /** Whether it would be allowed if the switch with that key had the value `to`. */
  ifFlipped: z.optional(z.object({ key: z.string(), to: z.boolean(), isAllowed: z.boolean() })),
  /** Why it would not work, if allowed. */
  flaw: z.optional(z.enum(['window', 'tools', 'gone'])),
})

export type ShownProvider = z.infer<typeof shownProviderSchema>
export type ProviderEdit = z.infer<typeof providerEditSchema>
export type Offer = z.infer<typeof offerSchema>
