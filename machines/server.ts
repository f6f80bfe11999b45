/** One gateway process, which serves every session: from finding its program to its end, and whose turn it is. */
import { failures } from './failures.ts'
import { serverSetup } from './server-setup.ts'
import { STEP_FAILS, waits } from './waiting.ts'

/** With no failure given, `failClients` passes on the event's. */
const stopAndFail = { target: '#server.stopping', actions: { type: 'failClients', params: undefined } } as const
const timeOut = { target: '#server.stopping', actions: { type: 'failClients', params: failures.serverStuck } } as const
const tryAnother = { guard: 'isReplaceable', target: 'locating', actions: 'rejectProgram' } as const
const recover = [{ guard: 'deservesSecondTry', target: 'locating', actions: 'noteRetry' }, tryAnother] as const
const onSearch = {
  'process.asking': { target: 'identifying', reenter: true, actions: 'noteProgram' },
  'process.found': { target: 'starting', actions: 'noteProgram' },
  'process.missing': 'downloading',
} as const

export const serverMachine = serverSetup.createMachine({
  id: 'server',
  context: ({ input }) => ({
    limits: input,
    waiting: [],
    admitted: [],
    replaceable: false,
    hasRetried: false,
    isOutdated: false,
    usedByChat: false,
  }),
  invoke: { id: 'process', src: 'process' },
  on: { 'client.asked': { actions: ['enqueueClient', 'redirectWaiting'] } },
  initial: 'open',
  states: {
    open: {
      description: 'Takes new clients.',
      always: { guard: 'isAbandoned', target: 'stopping' },
      on: {
        'client.asked': { actions: 'enqueueClient' },
        'client.left': { actions: 'forgetClient' },
        'host.opened': { actions: 'noteChat' },
        'host.outdated': { actions: 'noteOutdated' },
        'host.replaced': { target: 'retiring', actions: 'redirectWaiting' },
        'host.closed': { target: 'stopping', actions: { type: 'failClients', params: failures.closed } },
        'process.failed': stopAndFail,
      },
      initial: 'locating',
      states: {
        locating: {
          description: 'Looks for the program: the one named in the settings, one on PATH, or the managed copy.',
          meta: waits('cli', 'the search for its program', 'it is asked for its version, or downloaded', STEP_FAILS),
          entry: 'locate',
          after: { stageTimeout: timeOut },
          on: onSearch,
        },
        identifying: {
          description: 'A program that was found is asked for its version. Only 2.x can be used.',
          meta: waits('cli', 'its version', 'it is started', 'another program is tried, or the step fails'),
          after: { versionTimeout: [tryAnother, timeOut] },
          on: onSearch,
        },
        downloading: {
          description: 'Fetches the managed copy. Every percent restarts the timer.',
          entry: 'download',
          on: { 'process.progressed': '.receiving', 'process.found': { target: 'starting', actions: 'noteProgram' } },
          initial: 'receiving',
          states: {
            receiving: {
              description: 'Waits for the registry.',
              meta: waits('registry', 'more of the program’s download', 'the program is started', STEP_FAILS),
              after: { downloadStall: timeOut },
            },
          },
        },
        starting: {
          description: 'The process is starting, and has not said where it listens.',
          meta: waits('cli', 'its process to listen', 'its tools are checked', STEP_FAILS),
          entry: 'start',
          after: { stageTimeout: timeOut },
          on: { 'process.listening': 'verifying', 'process.failed': recover },
        },
        verifying: {
          description: 'Checks that our plugin is loaded, and that the program has no tool of its own.',
          meta: waits('cli', 'proof that it has no tool of its own', 'requests are sent', STEP_FAILS),
          after: { stageTimeout: timeOut },
          entry: 'verify',
          on: { 'process.verified': 'sweeping', 'process.failed': recover },
          initial: 'polling',
          states: {
            polling: {
              description: 'Waits for the program to load its plugins.',
              meta: waits('cli', 'it to load our plugin', 'requests are sent', 'it is asked again'),
              entry: 'poll',
              after: { pollInterval: { target: 'polling', reenter: true } },
            },
          },
        },
        sweeping: {
          description: 'Deletes the sessions that a crash left in the database of a login.',
          meta: waits('cli', 'it to delete old sessions', 'requests are sent', 'requests are sent anyway'),
          entry: 'sweep',
          after: { sweepTimeout: 'serving' },
          on: { 'process.swept': 'serving' },
        },
        serving: {
          description: 'Requests are under way, at most maxSessions of them. Further ones wait their turn.',
          meta: waits('model', 'the requests under way to end', 'those that wait are sent'),
          always: [
            { guard: 'hasRoom', actions: 'admitNext' },
            { guard: 'isUnused', target: 'lingering' },
          ],
          // Those who were still waiting have lost nothing, and go to the next server.
          on: { 'process.failed': { ...stopAndFail, actions: ['redirectWaiting', stopAndFail.actions] } },
        },
        lingering: {
          description: 'No request is under way. The process is kept for the next one.',
          meta: waits('user', 'a step of any chat', 'it is sent at once', 'the process is stopped'),
          always: { guard: 'isWanted', target: 'serving' },
          after: { lingerTimeout: '#server.stopping' },
          on: { 'host.opened': { target: 'lingering', reenter: true, actions: 'noteChat' } },
        },
      },
    },
    retiring: {
      description: 'Another server takes new requests. Those under way here may finish.',
      meta: waits('model', 'the last requests here to end', 'this process is stopped'),
      always: { guard: 'isUnused', target: 'stopping' },
      on: {
        'client.left': { actions: 'forgetClient' },
        'host.closed': { target: 'stopping', actions: { type: 'failClients', params: failures.closed } },
        'process.failed': stopAndFail,
      },
    },
    stopping: {
      description: 'The process tree is ending.',
      meta: waits('cli', 'its process to end', 'the next request starts a new one', 'it is left to be killed'),
      entry: 'stop',
      after: { stopTimeout: 'stopped' },
      on: { 'process.stopped': 'stopped' },
    },
    stopped: { description: 'Nothing is left. The next request starts a new server.', type: 'final' },
  },
})
