/** Runs one real machine on a simulated clock, with recorders in place of its parent, its children and the two actors. */
import { SimulatedClock, createActor, createMachine, fromCallback } from 'xstate'

export interface Subject {
  machine: any
  sample: any
  input?: unknown
  /** Its child actors, which are replaced by recorders. */
  children?: string[]
  /** Every event that it can hear, by a short name. */
  events: Record<string, object>
  /** Each delay's length, written out by hand. */
  delays: Record<string, number | ((context: any) => number)>
  /** A command or an output in a few words. */
  brief: (sent: any) => string
}

export const leaf = (value) => (typeof value === 'string' ? value : leaf(Object.values(value)[0]))

export function rig({ machine, input, children = [], events, brief }: Subject, onTransition = (_transition) => {}) {
  const clock = new SimulatedClock()
  const said: string[] = []
  const recorder = fromCallback(({ receive, self, input: given }) => {
    if (typeof given === 'string') said.push(`start ${self.id}(${given})`)
    else if (given) said.push(`start ${self.id}(${brief({ type: 'input', ...(given as object) })})`)
    // The recipient is left out only where it is the usual one.
    const usual = ({ type }) => (type.startsWith('step.') ? 'host' : /^(agent|bridge)\./.test(type) && 'agent')
    receive((event) => said.push(`${usual(event) === self.id ? '' : `${self.id}<-`}${brief(event)}`))
  })
  const logic = machine.provide({ actors: Object.fromEntries(children.map((name) => [name, recorder])) })
  const ports = children.includes('host') ? [] : ['agent', 'host'].map((id) => ({ id, systemId: id, src: recorder }))
  const parent = createActor(
    createMachine({
      invoke: [...ports, { id: 'subject', src: logic, input: () => input }],
      on: {
        'xstate.error.*': { actions: ({ event }) => said.push(`threw ${event.error}`) },
        'xstate.done.*': {
          actions: ({ event }) => event.output && said.push(brief({ type: 'output', ...event.output })),
        },
        '*': { actions: ({ event }) => event.type.startsWith('xstate.') || said.push(`parent<-${brief(event)}`) },
      },
    }),
    { clock, inspect: (seen: any) => seen.actorRef.id === 'subject' && seen._transitions?.forEach(onTransition) },
  )
  const actor: any = parent.getSnapshot().children.subject
  actor.on('*', (emitted) => said.push(brief(emitted)))
  parent.start()

  return {
    snapshot: () => actor.getSnapshot(),
    /** Sends an event, by name or as given, or lets so many milliseconds pass. */
    play(move: string | number | object) {
      if (typeof move === 'number') clock.increment(move)
      else actor.send(typeof move === 'string' ? events[move] : move)
    },
    /** The state, and all that was sent since the last look. */
    look: () => [leaf(actor.getSnapshot().value), ...said.splice(0)].join('; '),
  }
}

/** What the last of `moves` leads to. */
export function after(subject: Subject, ...moves: (string | number | object)[]) {
  const running = rig(subject)
  for (const move of moves) {
    running.look()
    running.play(move)
  }
  return running.look()
}
