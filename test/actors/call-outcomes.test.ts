import { expect, it } from 'vitest'
import { CallOutcomes } from '../../src/actors/agent/call-outcomes.ts'

function answered(...batches: (string | undefined)[][]) {
  const outcomes = new CallOutcomes()
  for (const batch of batches) {
    outcomes.noteCall()
    for (const error of batch) outcomes.noteAnswer(error)
  }
  return (...reports) => reports.map((report) => outcomes.outcomeOf(report && JSON.stringify([report])))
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

it.each([
  ['missing field `timeout`', 'failed'],
  ['timeout: must be a number', 'failed'],
  ['"deadline" is not a property of this tool', 'failed'],
  ['Invalid arguments: {"pattern":"request timed out"}', 'failed'],
  ['MCP error -32001: Request timed out', 'timed-out'],
  ['request timeout after PT120S', 'timed-out'],
  ['deadline has elapsed', 'timed-out'],
])('takes "%s" for %s', (said, outcome) => {
  expect(answered()(said)).toEqual([outcome])
})
