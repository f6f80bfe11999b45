/** What is left of a plan that is paid for in credits. */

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

export function describeBalance(balance: Balance): string {
  const { plan, used, limit, resetsOn, bonus, billsOverage } = balance
  const sentences = [
    limit === undefined
      ? `Plan: ${plan}, with ${format(used)} credits used and no limit.`
      : `Plan: ${plan}, with ${format(Math.max(0, limit - used))} of ${format(limit)} credits left.`,
    bonus > 0 && `Bonus credits left: ${format(bonus)}.`,
    resetsOn && `The plan resets on ${resetsOn}.`,
    billsOverage && (isUsedUp(balance) ? 'Further use is billed as overage.' : 'Use beyond that is billed as overage.'),
  ]
  return sentences.filter(Boolean).join(' ')
}
