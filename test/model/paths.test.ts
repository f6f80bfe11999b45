/** Replays, on the real machines, the shortest path to every state and then each edge that leaves it, and checks what is sent. */
import assert from 'node:assert/strict'
import { describe, expect, it } from 'vitest'
import { getAdjacencyMap, getShortestPaths } from 'xstate/graph'
import { MACHINES } from '../../machines/index.ts'
import { statesOf } from '../../machines/states.ts'
import { transitionsOf } from '../../visualizations/chart.ts'
import { type Subject, leaf, rig } from '../machines/rig.ts'
import * as subjects from '../machines/subjects.ts'
import { effectsOf } from './effects.ts'

const nameOf = (transition) => {
  const siblings = transitionsOf(transition.source).filter(({ eventType }) => eventType === transition.eventType)
  return `${transition.source.id} on "${transition.eventType}" #${siblings.indexOf(transition)}`
}

const delayOf = ({ type }) => /^xstate\.after\.(\w+)/.exec(type)?.[1]

function walk(subject: Subject, taken: Set<string>) {
  const { machine, input, sample } = subject
  const { serializeState } = sample
  const delays: any = subject.delays
  const timers = (snapshot) => sample.events(snapshot).filter(delayOf)
  const options = { ...sample, input }
  const graph: any = getAdjacencyMap(machine, options)
  const paths: any[] = getShortestPaths(machine, options)
  let edges = 0

  for (const { state, steps } of paths) {
    for (const { event, state: predicted } of Object.values<any>(graph[serializeState(state)].transitions)) {
      const running = rig(subject, (transition) => taken.add(nameOf(transition)))
      // A timer's event is sent as any other, so the clock stands still and every running timer has its whole length left.
      for (const step of steps.slice(1)) running.play(step.event)
      const before = running.snapshot()
      const from = leaf(before.value)
      const edge = `${from} on ${event.type}, after ${steps
        .slice(1)
        .map((step) => step.event.type)
        .join(', ')}`
      assert.equal(serializeState(before), serializeState(state))
      running.look()

      const lengthOf = (timer) =>
        typeof delays[delayOf(timer)] === 'function' ? delays[delayOf(timer)](before.context) : delays[delayOf(timer)]
      if (delayOf(event) && lengthOf(event) === Math.min(...timers(before).map(lengthOf))) {
        running.play(lengthOf(event) - 1)
        assert.equal(running.look(), from, `${edge}, a millisecond early`)
        running.play(1)
      } else running.play(event)

      const { context: next, status } = running.snapshot()
      const [to, ...sent] = running.look().split('; ')
      assert(!delayOf(event) || to !== from || sent.length > 0, `${edge}, on time`)
      const facts = { from, to, event, context: before.context, next, isFinal: status === 'done' }
      const expected = effectsOf(machine.id, facts).map((each, at) =>
        each instanceof RegExp && each.test(sent[at]) ? sent[at] : each,
      )
      assert.deepEqual([edge, to, sent], [edge, leaf(predicted.value), expected])
      edges++
    }
  }
  return { states: paths.length, edges }
}

const SUBJECTS = [
  subjects.session,
  subjects.turn,
  subjects.toolCall,
  subjects.pool,
  subjects.catalog(),
  subjects.catalog(700),
  subjects.request(),
  subjects.request(undefined, true),
  subjects.server,
  subjects.signIn,
  ...['start', 'respawn', 'retune'].map((method) => subjects.rebuild(method)),
]

describe.each(MACHINES.map((machine) => [machine.id, machine] as const))('the %s machine', (id, { root }) => {
  it('takes every transition that it declares, with its effect, and each timer exactly on time', () => {
    const taken = new Set<string>()
    const walks = SUBJECTS.filter(({ machine }) => machine.id === id).map((subject) => walk(subject, taken))
    // Transitions made while a machine is created reach no inspector, so the first state that it rests in shows them.
    const [first] = root.initial.target
    for (const subject of SUBJECTS.filter(({ machine }) => machine.id === id)) {
      const entered = first.always?.find(({ target }) => rig(subject).snapshot().matches(target[0].key))
      if (entered) taken.add(nameOf(entered))
    }
    const declared = statesOf(root).flatMap(transitionsOf).map(nameOf)
    expect(declared.filter((name) => !taken.has(name))).toEqual([])
    console.log(`${id}: ${declared.length} transitions, over`, ...walks)
  })
})
