/** What is left of a plan that is paid for in credits. */
import { type Text, say, sentences } from '../messages/text.ts'

export interface Balance {
  plan: string
  used: number
  /** Absent if the plan has no limit. */
  limit: number | undefined
  /** As `2027-02-01`. */
  resetsOn: string | undefined
  /** Credits that are left beside the plan's, such as a trial's. */
  bonus: number
  /** Whether use beyond the limit is billed, and not refused. */
  billsOverage: boolean
}

const format = (credits: number): string => credits.toLocaleString('en', { maximumFractionDigits: 2 })

export const isUsedUp = ({ used, limit, bonus }: Balance): boolean =>
  limit !== undefined && used >= limit && bonus === 0

export function describeBalance(balance: Balance): Text {
  const { plan, used, limit, resetsOn, bonus, billsOverage } = balance
  return sentences(
    limit === undefined
      ? say`Plan: ${plan}, with ${format(used)} credits used and no limit.`
      : say`Plan: ${plan}, with ${format(Math.max(0, limit - used))} of ${format(limit)} credits left.`,
    bonus > 0 && say`Bonus credits left: ${format(bonus)}.`,
    resetsOn && say`The plan resets on ${resetsOn}.`,
    billsOverage &&
      (isUsedUp(balance) ? say`Further use is billed as overage.` : say`Use beyond that is billed as overage.`),
  )
}

/** The short form, for the line under the composer. */
export function describeCreditsLeft(balance: Balance): Text | undefined {
  const { used, limit, bonus, billsOverage } = balance
  if (limit === undefined) return undefined
  if (isUsedUp(balance) && billsOverage) return say`No credits left, so further use is billed as overage`
  return say`${format(Math.max(0, limit - used) + bonus)} credits left`
}
