/** Amounts that have been spent, and how they are worded. */
import * as z from 'zod'
import { type Words, say } from '../messages/text.ts'

export const spendingSchema = z
  .object({
    credits: z.number(),
    dollars: z.number(),
    /** Tokens of a model whose price is not known. */
    unpriced: z.number(),
    /** How many requests have a cost that was not reported. They make the amounts a lower bound. */
    unreported: z.number(),
    /** How many chats count wholly towards the day of their last use, because version 0.2 stored no dates. */
    undated: z.number(),
  })
  .partial()

export type Spending = z.infer<typeof spendingSchema>

/** Adds to every total that a request counts towards. */
export type Bill = (spent: Spending) => void

export function addTo(total: Spending, spent: Spending): Spending {
  for (const unit of spendingSchema.keyof().options) {
    if (spent[unit] !== undefined) total[unit] = (total[unit] ?? 0) + spent[unit]
  }
  return total
}

/** As `2027-01-31`, in the computer's time zone. */
export const dayOf = (time: number): string => new Date(time).toLocaleDateString('sv')

export const formatNumber = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 3 })

export const hasAmounts = (spending: Spending): boolean => Object.keys(spending).length > 0

export function describeSpending({ credits, dollars, unpriced, unreported, undated }: Spending): Words {
  const amounts = [
    credits !== undefined && say`${formatNumber(credits)} credits`,
    dollars &&
      `$${dollars.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: dollars < 0.01 ? 6 : 4 })}`,
    unpriced && say`${formatNumber(unpriced)} tokens at an unknown price`,
  ].flatMap((amount): Words[] => (amount ? [amount] : []))
  if (amounts.length === 0) return dollars === 0 && !unreported ? say`free` : say`none reported`
  const all = amounts.reduce((first, second) => say`${first} and ${second}`)
  return undated ? say`about ${all}` : unreported ? say`at least ${all}` : all
}
