/** How an option appears on the settings page. The browser reads this too, hence the small build of zod. */
import * as z from 'zod/mini'

export const fieldSchema = z.object({
  /** The option's dotted path. In a backend's definition it is relative to the backend's section. A `key` has its variable's name. */
  key: z.string(),
  control: z.union([z.enum(['switch', 'text', 'count', 'key']), z.array(z.string())]),
  label: z.object({ en: z.string(), zh: z.string() }),
})

export type Field = z.infer<typeof fieldSchema>
