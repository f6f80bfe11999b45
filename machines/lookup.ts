/** A step that waits to hear whether its model may be used, because the list of models must be fetched. */
import { assertEvent, assign, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import { failures } from './failures.ts'
import { machineTypes } from './support.ts'
import { waits } from './waiting.ts'

export type LookupEvent =
  { type: 'catalog.found' } | { type: 'catalog.failed'; failure: Failure } | { type: 'host.aborted' }

interface LookupOutput {
  failure: Failure | undefined
}

export const lookupMachine = setup({
  types: machineTypes<{ context: LookupOutput; output: LookupOutput; events: LookupEvent }>(),
  actions: {
    adoptFailure: assign(({ event }) => {
      assertEvent(event, 'catalog.failed')
      return { failure: event.failure }
    }),
    noteStop: assign({ failure: failures.stopped }),
  },
}).createMachine({
  id: 'lookup',
  context: { failure: undefined },
  output: ({ context }) => context,
  initial: 'asking',
  states: {
    asking: {
      description: 'The backend is listing its models, or a local server is loading this one. Each has a timeout.',
      meta: waits(
        'cli',
        'its list of models, a local server to load this one, or for a title the chat’s own reply',
        'the step starts',
      ),
      on: {
        'catalog.found': 'found',
        'catalog.failed': { target: 'failed', actions: 'adoptFailure' },
        'host.aborted': { target: 'cancelled', actions: 'noteStop' },
      },
    },
    found: { description: 'The model may be used, and the step goes on.', type: 'final' },
    cancelled: { description: 'The user stopped the step.', type: 'final' },
    failed: { description: 'The model or the settings cannot be used.', type: 'final' },
  },
})
