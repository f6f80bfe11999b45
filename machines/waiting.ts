/** What a state waits for, in a user's words. The inspector's headline is made of it, and a test demands it of each state. */

export const PARTIES = {
  model: 'the model',
  tools: 'DSH’s tools',
  cli: 'the CLI',
  registry: 'the npm registry',
  dsh: 'DSH',
  /** Nothing is under way. */
  user: 'you',
}

export interface Wait {
  from: keyof typeof PARTIES
  what: string
  /** What follows when it comes. */
  next: string
  /** What follows when the state's timer runs out. */
  late: string | undefined
}

export const waits = (from: Wait['from'], what: string, next: string, late?: string): Wait => ({
  from,
  what,
  next,
  late,
})

export const STEP_FAILS = 'the step fails, and DSH retries it'

/** Between two steps no chart need be running, so these stand in for a state. */
export const BETWEEN_STEPS = {
  models: waits('cli', 'a list of models', 'the step starts'),
  tools: waits('tools', 'a result, or your approval of the call', 'the result goes to the model'),
  dsh: waits('dsh', 'its next step, such as a retry or a compaction', 'that step runs'),
  user: waits('user', 'the next message', 'it goes to the model'),
}
