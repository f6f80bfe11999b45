import { describe, expect, it } from 'vitest'
import { statesOf } from '../../machines/states.ts'
import { type Subject, after, leaf, rig } from './rig.ts'

export interface Row {
  /** How to get there. */
  given: (string | number)[]
  /** For each event that has an effect: the next state, then all that is sent. Any other event must change nothing. */
  on: Record<string, string>
  /** How long it waits, and what happens then. Without this it must wait for ever. */
  after?: [ms: number, then: string]
  /** Events that cannot come here. */
  never?: string[]
}

/** Checks a state × event table that is written from the rules. Paths derived from a machine cannot notice a transition that it lacks. */
export function checkTable(subject: Subject, rows: Record<string, Row>) {
  const reach = (given) => {
    const running = rig(subject)
    for (const move of given) running.play(move)
    running.look()
    return running
  }

  describe.each(Object.entries(rows))(`${subject.machine.id}: %s`, (_, row) => {
    it('hears each event as the table says', () => {
      const heard = {}
      for (const name of Object.keys(subject.events).filter((each) => !row.never?.includes(each))) {
        const running = reach(row.given)
        const before = running.snapshot()
        running.play(name)
        const result = running.look()
        const inert =
          result === leaf(before.value) && JSON.stringify(before.context) === JSON.stringify(running.snapshot().context)
        if (!inert || name in row.on) heard[name] = result
      }
      expect(heard).toEqual(row.on)
    })

    it('waits as long as the table says', () => {
      const state = reach(row.given).look()
      const [ms, then] = row.after ?? [2 ** 31, state]
      expect([after(subject, ...row.given, ms - 1), after(subject, ...row.given, ms)]).toEqual([state, then])
    })
  })

  it(`${subject.machine.id}: has a row for every state that it can rest in`, () => {
    const covered = new Set(Object.values(rows).map(({ given }) => reach(given).look()))
    const passing = ({ always }) => always?.some(({ guard }) => !guard)
    const resting = statesOf(subject.machine.root).filter((node) => node.type === 'atomic' && !passing(node as never))
    expect([...covered].sort()).toEqual(resting.map(({ key }) => key).sort())
  })
}
