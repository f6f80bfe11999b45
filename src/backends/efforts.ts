/** Least to greatest, which is the order that DSH expects. */
export const EFFORTS: string[] = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']

export function orderEfforts(efforts: readonly string[]): string[] {
  const rank = (effort: string): number => (EFFORTS.includes(effort) ? EFFORTS.indexOf(effort) : EFFORTS.length)
  return [...new Set(efforts.filter(Boolean))].sort((a, b) => rank(a) - rank(b))
}
