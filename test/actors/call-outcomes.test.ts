import { expect, it } from 'vitest'
import { CallOutcomes } from '../../src/actors/agent/call-outcomes.ts'

function answered(...batches: (string | undefined)[][]) {
  const verdicts = new CallOutcomes()
  for (const batch of batches) {
    verdicts.noteCall()
    for (const error of batch) verdicts.noteAnswer(error)
  }
  return (...reports) => reports.map((report) => verdicts.on(report && JSON.stringify([report])))
}

it('knows a tool’s own timeout, however it is quoted, from the agent’s', () => {
  const ours = 'Error: \u001b[31m"request"\ntimed out'
  expect(answered([ours, undefined])('MCP request timed out', JSON.stringify(ours), undefined)).toEqual([
    'timed-out',
    'delivered',
    'delivered',
  ])
})

it('lets each error of ours explain one failure, and none in a later batch', () => {
  expect(answered(['No such file', undefined])('Tool failed', 'connection closed')).toEqual(['delivered', 'failed'])
  expect(answered(['No such file'], [undefined])('connection closed')).toEqual(['failed'])
})
