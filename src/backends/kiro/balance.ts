/** The account's balance, which both engines give in the same form. Asking costs no credits. */
import * as z from 'zod'
import { Fault } from '../../conversation/failure.ts'
import { say } from '../../messages/text.ts'
import { maybe } from '../../system/json.ts'
import { withTimeout } from '../../system/scope.ts'
import type { Balance } from '../balance.ts'

const breakdown = z.object({
  resourceType: z.literal('CREDIT'),
  used: z.number(),
  limit: maybe(z.number()),
  hasLimit: maybe(z.boolean()),
})

const usageSchema = z.object({
  success: z.literal(true),
  data: z.object({
    planName: z.string().catch('Kiro'),
    billingCycleReset: maybe(z.string().regex(/^\d{4}-\d\d-\d\d/)),
    overagesEnabled: z.boolean().catch(false),
    usageBreakdowns: z.array(maybe(breakdown)),
    bonusCredits: z
      .array(maybe(z.object({ used: z.number(), total: z.number(), daysUntilExpiry: maybe(z.number()) })))
      .catch([]),
  }),
})

/** A plan that an administrator manages may have no `data`. */
export function readBalance(answer: unknown): Balance | undefined {
  const data = usageSchema.safeParse(answer).data?.data
  const credits = data?.usageBreakdowns.find(Boolean)
  if (!data || !credits || (credits.limit === undefined && credits.hasLimit !== false)) return undefined
  const bonuses = data.bonusCredits.flatMap((each) => (each && (each.daysUntilExpiry ?? 0) >= 0 ? each : []))
  return {
    plan: data.planName,
    used: credits.used,
    limit: credits.hasLimit === false ? undefined : credits.limit,
    resetsOn: data.billingCycleReset?.slice(0, 'yyyy-mm-dd'.length),
    bonus: bonuses.reduce((sum, { total, used }) => sum + Math.max(0, total - used), 0),
    billsOverage: data.overagesEnabled && credits.hasLimit !== false,
  }
}

/** Gives nothing if Kiro refuses, or has not answered in time. */
export function balanceWithin(ms: number, asking: Promise<Balance | undefined>): Promise<Balance | undefined> {
  return withTimeout(ms, new Fault('TIMEOUT', say`Kiro did not give the balance.`), asking).catch(() => undefined)
}
