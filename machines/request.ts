/** One step on a gateway, which is exactly one model request. */
import { assertEvent, assign, sendTo, setup } from 'xstate'
import type { Failure } from '../src/conversation/failure.ts'
import type { Output, StepEnd, Usage } from '../src/conversation/step.ts'
import { failures } from './failures.ts'
import type { Admission } from './server-setup.ts'
import { type TimerEvent, machineTypes, placeholder } from './support.ts'
import { STEP_FAILS, waits } from './waiting.ts'

export type GatewayFact =
  | Admission
  | { type: 'gateway.accepted' }
  /** The model or its server is at work, though there may be no output yet. */
  | { type: 'gateway.progressed' }
  /** The provider sent only something that keeps the connection open, such as a comment. */
  | { type: 'gateway.keptAlive' }
  | { type: 'gateway.spoke'; output: Output }
  | { type: 'gateway.finished'; end: StepEnd }
  | { type: 'gateway.failed'; failure: Failure; usage?: Usage | undefined }
  | { type: 'gateway.disconnected' }

/** Stopping the `gateway` actor cancels the request, and gives up its place at the server. */
export type GatewayCommand = { type: 'server.ask' } | { type: 'server.replace' } | { type: 'gateway.send' }

export type SinkCommand =
  | { type: 'step.write'; output: Output }
  | ({ type: 'step.finish' } & StepEnd)
  | { type: 'step.fail'; failure: Failure; usage?: Usage | undefined }

/** What a title hears of its chat's own step: that it is waiting for the model, and that it no longer is. */
export type ChatFact = { type: 'chat.asked' } | { type: 'chat.answered' }

export type RequestEvent = TimerEvent | GatewayFact | ChatFact | { type: 'host.aborted' } | { type: 'host.closed' }

export interface RequestInput {
  model: string
  messages: number
  requestTimeoutMs: number
  /** A title lets its chat's own step go first. On a server with one slot, it would otherwise delay the reply. */
  isTitle: boolean
}

const requestSetup = setup({
  types: machineTypes<{ context: RequestInput & { spoke: boolean }; input: RequestInput; events: RequestEvent }>(),
  actors: { gateway: placeholder<GatewayCommand>(), host: placeholder<SinkCommand>() },
  delays: {
    acceptTimeout: ({ context }) => Math.min(context.requestTimeoutMs, 30_000),
    requestTimeout: ({ context }) => context.requestTimeoutMs,
    // A longer timer would fire at once.
    keepAliveLimit: ({ context }) => Math.min(4 * context.requestTimeoutMs, 2 ** 31 - 1),
    exitWindow: 500,
    chatWindow: 1000,
  },
  guards: {
    isTitle: ({ context }) => context.isTitle,
    isEmpty: ({ context, event }) => {
      assertEvent(event, 'gateway.finished')
      return event.end.reason === 'stop' && !context.spoke
    },
  },
  actions: {
    askServer: sendTo('gateway', { type: 'server.ask' }),
    replaceServer: sendTo('gateway', { type: 'server.replace' }),
    sendRequest: sendTo('gateway', { type: 'gateway.send' }),
    noteOutput: assign({ spoke: true }),
    writeOutput: sendTo('host', ({ event }): SinkCommand => {
      assertEvent(event, 'gateway.spoke')
      return { type: 'step.write', output: event.output }
    }),
    finishStep: sendTo('host', ({ event }): SinkCommand => {
      assertEvent(event, 'gateway.finished')
      return { type: 'step.finish', ...event.end }
    }),
    failAsEmpty: sendTo('host', ({ event }): SinkCommand => {
      assertEvent(event, 'gateway.finished')
      return { type: 'step.fail', failure: failures.empty, usage: event.end.usage }
    }),
    passOnFailure: sendTo('host', ({ event }): SinkCommand => {
      assertEvent(event, ['gateway.failed', 'server.failed'])
      return { ...event, type: 'step.fail' }
    }),
    failStep: sendTo('host', (_, failure: Failure): SinkCommand => ({ type: 'step.fail', failure })),
  },
})

const failWith = (failure: Failure) => ({ type: 'failStep', params: failure }) as const

export const requestMachine = requestSetup.createMachine({
  id: 'request',
  context: ({ input }) => ({ ...input, spoke: false }),
  invoke: [
    { id: 'gateway', src: 'gateway' },
    { id: 'host', src: 'host' },
  ],
  on: {
    'host.aborted': { target: '.cancelled', actions: failWith(failures.stopped) },
    'host.closed': { target: '.failed', actions: failWith(failures.closed) },
    'server.failed': { target: '.failed', actions: 'passOnFailure' },
    'gateway.failed': { target: '.failed', actions: 'passOnFailure' },
  },
  initial: 'choosing',
  states: {
    choosing: {
      description: 'Only a title lets another request go first.',
      always: [{ guard: 'isTitle', target: 'expectingChat' }, { target: 'queued' }],
    },
    expectingChat: {
      description: 'DSH asks for a title and a chat’s first step at about the same time, in either order.',
      meta: waits('dsh', 'the chat’s own step', 'the title waits behind it', 'the title is requested'),
      after: { chatWindow: 'queued' },
      on: { 'chat.asked': 'behindChat' },
    },
    behindChat: {
      description: 'The chat’s own step has not been answered yet. Its chart bounds this wait.',
      meta: waits('model', 'the first words of the chat’s own reply', 'the title is requested'),
      on: { 'chat.answered': 'queued' },
    },
    queued: {
      description: 'Waits for the server to start, or for its turn among maxSessions requests.',
      meta: waits('cli', 'a free place among maxSessions requests', 'the request is sent'),
      entry: 'askServer',
      on: { 'server.admitted': 'sending', 'server.retired': { target: 'queued', reenter: true } },
    },
    sending: {
      description: 'The conversation is on its way to the server. One that does not take it has frozen.',
      meta: waits('cli', 'it to take the request', 'the model is asked', 'the CLI is restarted, and DSH retries'),
      entry: 'sendRequest',
      after: { acceptTimeout: { target: 'failed', actions: ['replaceServer', failWith(failures.frozen)] } },
      on: { 'gateway.accepted': 'answering', 'gateway.disconnected': 'disconnected' },
    },
    answering: {
      description:
        'The model has the request. Only its progress restarts this timer, so keep-alives cannot hold a step for ever.',
      meta: waits('model', 'more of its reply', 'it goes to DSH', STEP_FAILS),
      after: { keepAliveLimit: { target: 'failed', actions: failWith(failures.keptWaiting) } },
      on: {
        'gateway.progressed': { target: 'answering', reenter: true },
        'gateway.spoke': { target: 'answering', reenter: true, actions: ['writeOutput', 'noteOutput'] },
        'gateway.finished': [
          { guard: 'isEmpty', target: 'failed', actions: 'failAsEmpty' },
          { target: 'finished', actions: 'finishStep' },
        ],
        'gateway.disconnected': 'disconnected',
      },
      initial: 'streaming',
      states: {
        streaming: {
          description: 'The connection to the provider is alive. Every byte from it restarts this timer.',
          meta: waits('model', 'more of its reply', 'it goes to DSH', STEP_FAILS),
          after: { requestTimeout: { target: '#request.failed', actions: failWith(failures.silent) } },
          on: { 'gateway.keptAlive': { target: 'streaming', reenter: true } },
        },
      },
    },
    disconnected: {
      description: 'The connection to the server broke. If its process has died, the exit will say why.',
      meta: waits(
        'cli',
        'the reason for a broken connection',
        'the step fails with it',
        'the CLI is restarted, and DSH retries',
      ),
      after: { exitWindow: { target: 'failed', actions: ['replaceServer', failWith(failures.disconnected)] } },
    },
    finished: { description: 'DSH has the reply, and runs its calls if it has any.', type: 'final' },
    cancelled: { description: 'The user stopped the step, and the provider’s connection is closed.', type: 'final' },
    failed: { description: 'DSH has the failure, and retries if that can help.', type: 'final' },
  },
})
