/** What passes between the settings page and the plugin. The browser reads this too, hence the small build of zod. */
import * as z from 'zod/mini'
import { controlSchema, offerSchema, providerEditSchema, shownProviderSchema } from '../config/form.ts'
import { accountSchema, invitationSchema, signInRequestSchema } from '../config/sign-in-form.ts'

/** Relative to DSH's own address, which may have a prefix. Every call is a POST of one `Call`. */
export const ROUTE = 'api/llm-local-agents'

const value = z.union([z.string(), z.boolean()])

/** For a key, `value` says only whether one is set. A bad value is shown as empty, with its `problem`. */
const shownField = z.object({
  key: z.string(),
  control: controlSchema,
  label: z.string(),
  hint: z.optional(z.string()),
  value,
  problem: z.optional(z.string()),
})

const view = z.object({
  backends: z.array(
    z.object({
      section: z.string(),
      name: z.string(),
      fields: z.array(shownField),
      providers: z.optional(z.array(shownProviderSchema)),
      /** Absent if the page cannot sign in to this backend's providers. */
      hasLogin: z.optional(z.boolean()),
    }),
  ),
  shared: z.array(shownField),
  notice: z.optional(z.string()),
})

const finding = z.object({
  name: z.string(),
  title: z.string(),
  status: z.enum(['ok', 'warning', 'failed', 'skipped', 'noted']),
  detail: z.string(),
})

const signIn = z.object({
  provider: z.optional(z.string()),
  /** The state of the `sign-in` chart. */
  state: z.string(),
  invitation: z.optional(invitationSchema),
  problem: z.optional(z.string()),
})

const line = z.object({ text: z.string() })

const section = z.string()

/** Every call carries this too. */
export const languageSchema = z.object({ language: z.enum(['en', 'zh']) })

export const callSchema = z.discriminatedUnion('action', [
  z.object({ action: z.enum(['read', 'progress']) }),
  /** `onReturn`: the user has been in another window, where they may have logged in. */
  z.object({ action: z.literal('refresh'), onReturn: z.boolean() }),
  z.object({ action: z.enum(['pulse', 'offers']), section }),
  z.object({ action: z.literal('check'), section, thorough: z.boolean() }),
  z.object({
    action: z.literal('save'),
    /** `from` is the value that the page showed. */
    edits: z.record(z.string(), z.object({ from: value, to: value })),
    /** By section and model. */
    ticks: z.record(z.string(), z.record(z.string(), z.boolean())),
  }),
  z.object({ action: z.enum(['test', 'put']), section, provider: providerEditSchema }),
  z.object({ action: z.literal('remove'), section, name: z.string() }),
  z.object({ action: z.enum(['accounts', 'signInState', 'cancelSignIn']), section }),
  z.object({ action: z.literal('signIn'), section, request: signInRequestSchema }),
  z.object({ action: z.literal('pasteCode'), section, code: z.string() }),
  z.object({ action: z.literal('signOut'), section, provider: z.string() }),
  z.object({ action: z.enum(['cost', 'balance']), sessionId: z.string() }),
])

export const answers = {
  read: view,
  put: view,
  remove: view,
  refresh: z.object({}),
  offers: z.object({ offers: z.array(offerSchema) }),
  pulse: z.object({ pulse: z.string() }),
  accounts: z.object({ accounts: z.array(accountSchema) }),
  signIn,
  signInState: signIn,
  pasteCode: signIn,
  cancelSignIn: signIn,
  signOut: z.object({}),
  /** These two are empty if there is nothing to show. */
  cost: line,
  balance: line,
  progress: z.object({ percent: z.optional(z.number()) }),
  /** With `conflicts`, the keys that were changed elsewhere, nothing was saved. */
  save: z.object({ view, conflicts: z.array(z.string()) }),
  test: z.object({ offers: z.array(offerSchema), problem: z.optional(z.string()) }),
  check: z.object({
    state: z.enum(['ready', 'warning', 'problem', 'unconfigured', 'off']),
    findings: z.array(finding),
    pulse: z.optional(z.string()),
    offers: z.array(offerSchema),
  }),
}

/** `key` names the option, or the part of a provider, that is at fault. */
export const refusalSchema = z.object({ error: z.string(), key: z.optional(z.string()) })

export type PageRequest = z.infer<typeof callSchema>
export type PageReply<Action extends PageRequest['action']> = z.infer<(typeof answers)[Action]>
export type Value = z.infer<typeof value>
export type View = z.infer<typeof view>
export type ShownField = z.infer<typeof shownField>

export const fieldsIn = ({ backends, shared }: View): ShownField[] => [
  ...backends.flatMap(({ fields }) => fields),
  ...shared,
]
