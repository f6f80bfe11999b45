/** One source's list of models: when it is fetched, how long it is used, and who waits for it. */
import { catalogSetup } from './catalog-setup.ts'
import { failures } from './failures.ts'
import { waits } from './waiting.ts'

const serveQueue = [
  { guard: 'mustLoad', target: 'loading' },
  { guard: 'mustFetch', target: 'fetching' },
] as const

/** In a state with the tag `current`, a reader who can use any list is given the last answer and does not wait. */
export const catalogMachine = catalogSetup.createMachine({
  id: 'catalog',
  context: ({ input }) => ({
    ...input,
    batch: [],
    queue: [],
    loaded: undefined,
    failure: undefined,
    isOutdated: false,
  }),
  initial: 'open',
  states: {
    open: {
      description: 'Takes readers.',
      always: { guard: 'isAbandoned', target: 'closed' },
      on: {
        'reader.asked': { actions: 'enqueueReader' },
        'reader.left': { actions: 'forgetReader' },
        'host.outdated': { actions: 'noteOutdated' },
        'host.closed': { target: 'closed', actions: { type: 'noteFailure', params: failures.closed } },
      },
      initial: 'stale',
      states: {
        stale: {
          description: 'There is no list yet, or it is old. Nothing is fetched until someone wants it.',
          meta: waits('user', 'someone to want the list of models', 'it is fetched'),
          always: [...serveQueue, { guard: 'isFresh', target: 'ready' }],
          on: { 'host.read': 'fetching' },
        },
        loading: {
          description: 'A local server is loading a model, since only a loaded model shows its context window.',
          meta: waits('model', 'its server to load it', 'the server is asked for its window', 'the step goes on'),
          tags: 'current',
          entry: 'takeLoaders',
          invoke: { id: 'load', src: 'load', input: ({ context }) => context.batch[0]?.loads },
          always: { guard: 'isLoadUnwanted', target: 'fetching' },
          after: { loadTimeout: 'fetching' },
          on: {
            'reader.asked': { guard: 'wantsSameLoad', actions: 'joinBatch' },
            'source.loaded': { target: 'fetching', actions: 'noteLoad' },
            // The step's own request will get the server's error.
            'source.failed': 'fetching',
          },
        },
        fetching: {
          description: 'The list is being fetched.',
          entry: ['expire', 'takeReaders'],
          invoke: { id: 'fetch', src: 'fetch', input: ({ context }) => context.loaded },
          on: {
            'reader.asked': { guard: 'takesAnyFetch', actions: 'joinBatch' },
            'source.answered': { target: 'ready', actions: ['noteList', 'answerBatch'] },
            'source.failed': { target: 'failed', actions: [{ type: 'noteFailure', params: undefined }, 'answerBatch'] },
          },
          initial: 'preparing',
          states: {
            preparing: {
              description: 'The program that has the list is starting. Its own chart bounds this wait.',
              meta: waits('cli', 'it to start', 'it is asked for its models'),
              on: { 'source.asked': 'asking' },
            },
            asking: {
              description: 'The source has been asked.',
              meta: waits('cli', 'a list of models', 'the step starts', 'the last list is used, if there is one'),
              after: { fetchTimeout: { target: '#catalog.open.failed', actions: ['noteTimeout', 'answerBatch'] } },
            },
          },
        },
        ready: {
          description: 'The list is fresh.',
          meta: waits('user', 'someone to want the list of models', 'it is given at once', 'it will be fetched again'),
          tags: 'current',
          always: serveQueue,
          after: { freshness: { target: 'stale', actions: 'expire' } },
        },
        failed: {
          description: 'The fetch failed. The last list is kept, and the source is left alone for a moment.',
          meta: waits('user', 'someone to want the list of models', 'the last one is given', 'it can be fetched again'),
          tags: 'current',
          always: serveQueue,
          after: { retryDelay: 'stale' },
        },
      },
    },
    closed: { description: 'Nobody needs the list any more.', type: 'final', entry: ['takeEveryone', 'answerBatch'] },
  },
})
