/** How a sign-in appears on the settings page. The browser reads this too, hence the small build of zod. */
import * as z from 'zod/mini'

/** A question that a method asks first, such as a company's domain. The words are the backend's own. */
export const questionSchema = z.object({
  key: z.string(),
  title: z.optional(z.string()),
  placeholder: z.optional(z.string()),
  default: z.optional(z.string()),
  required: z.optional(z.boolean()),
  hidden: z.optional(z.boolean()),
  options: z.optional(z.array(z.object({ value: z.string(), label: z.string() }))),
  /** It is asked only if the earlier answers meet all of these. */
  when: z.optional(z.array(z.object({ key: z.string(), op: z.enum(['eq', 'neq']), value: z.unknown() }))),
})

export const methodSchema = z.object({
  type: z.enum(['key', 'oauth']),
  id: z.optional(z.string()),
  label: z.optional(z.string()),
  form: z.optional(z.array(questionSchema)),
})

export const accountSchema = z.object({
  provider: z.string(),
  name: z.string(),
  methods: z.array(methodSchema),
  isSignedIn: z.boolean(),
})

export const signInRequestSchema = z.object({
  provider: z.string(),
  method: z.union([z.object({ key: z.string() }), z.object({ methodID: z.string() })]),
  answer: z.record(z.string(), z.string()),
})

/** Where the user must go, and what they must do there. */
export const invitationSchema = z.object({ url: z.string(), instructions: z.string() })

export type Account = z.infer<typeof accountSchema>
export type Method = z.infer<typeof methodSchema>
export type SignInQuestion = z.infer<typeof questionSchema>
export type SignInRequest = z.infer<typeof signInRequestSchema>
export type Invitation = z.infer<typeof invitationSchema>
