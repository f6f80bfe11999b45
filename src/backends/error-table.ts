/** The form of a backend's error table, and how the words of a CLI are quoted. */
import { type Failure, Fault } from '../conversation/failure.ts'
import { type Text, say } from '../messages/text.ts'

export interface ErrorRule {
  when: RegExp
  code: Failure['code']
  /** Goes before the agent's own words. */
  message: Text
  blames?: NonNullable<Failure['blames']>
}

/** The first rule that matches decides. */
export function classify(rules: readonly ErrorRule[], said: string, evidence: string): Fault | undefined {
  const rule = rules.find(({ when }) => when.test(evidence))
  return rule && new Fault(rule.code, say`${rule.message} (${excerpt(said)})`, rule.blames && { blames: rule.blames })
}

export function excerpt(text: string): string {
  const line = text.replaceAll(/\s+/g, ' ').trim()
  return line.length > 400 ? `${line.slice(0, 200)} … ${line.slice(-200)}`.toWellFormed() : line
}
