/** What the host tells the settings card. */
import * as z from 'zod/mini'
import { fieldSchema } from '../config/form.ts'

/** The options of each backend, with whole keys. */
export const formSchema = z.array(
  z.object({
    section: z.string(),
    name: z.string(),
    fields: z.array(fieldSchema),
    setUpHint: z.optional(fieldSchema.shape.label),
  }),
)

const backendStatus = z.object({
  section: z.string(),
  name: z.string(),
  state: z.enum(['ready', 'off', 'unconfigured', 'problem']),
  message: z.optional(z.string()),
  models: z.optional(z.number()),
  agents: z.optional(z.number()),
})

export const statusSchema = z.object({ problems: z.array(z.string()), backends: z.array(backendStatus) })

export type BackendForms = z.infer<typeof formSchema>
export type BackendStatus = z.infer<typeof backendStatus>
export type Status = z.infer<typeof statusSchema>
