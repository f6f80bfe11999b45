/**
 * An agent in memory, written from how the real ones behave and not from our machines. Every message and output
 * carries a token such as `#u3`, and the agent keeps the tokens that its model has been given.
 */
import type { Launch } from '../../src/actors/agent/driver.ts'
import { Fault } from '../../src/conversation/failure.ts'

export const tokensIn = (text: string): string[] => text.match(/#[a-z]\d+/g) ?? []

/** Text and calls are the model's own. User messages, reminders and results are given to it. */
export const isOwn = (token: string) => /^#[tc]/.test(token)

export class Agent {
  launch: Launch
  tuning
  given: string[] = []
  own = new Set<string>()
  prompt: PromiseWithResolvers<any> | undefined
  /** The calls of its current batch. */
  batch: { id: string; announced: boolean; answer?: string }[] = []
  /** Until it has, all that it writes is a load's replay, which Kiro's driver checks and never reports. */
  hasStarted = false
  used = false
  /** Its session is closed. It lives on for a second at most, to report its cost. */
  isLeft = false
  cancelled = false
  /** It has missed a result, so whatever it does next is wrong, and a call is a repeat. */
  misled = false
  /** It was prompted while busy. */
  disturbed = false
  losesNextAnswer = false
  ignoresCancel = false
  /** Set by the model when it hears that its last outputs were discarded. */
  toldOfDiscard = false
  /** If it has compacted by itself: the chunks of the step that it may still finish. */
  compactedIn: unknown[] | undefined
  /** What it was last sent is not the last part of a prompt. */
  preloading = false
  #endpoint
  #refusal

  constructor(launch, refusal: () => Fault | undefined, marksTurnEnd: boolean) {
    this.#refusal = refusal
    this.launch = launch
    this.tuning = launch.tuning
    this.#endpoint = launch.bridge
    // What is saved is the agent itself, so that a load gets whatever it has been given or has said since.
    const saved: Agent | undefined = launch.transcript?.saved
    if (saved) Object.assign(this, { given: [...saved.given], own: new Set(saved.own), compactedIn: saved.compactedIn })
    const transcript = launch.transcript && { loaded: Boolean(saved), describe: () => this }
    Object.assign(this.session, { transcript, marksTurnEnd })
    if (launch.bridge) launch.bridge.route.onAnswer = (id, text) => this.#take(id, text)
  }

  get alive() {
    return !this.launch.scope.signal.aborted
  }

  /** Whether the model would now produce output with all that it is owed. */
  get thinking() {
    return Boolean(this.prompt) && this.batch.length === 0 && !this.cancelled && !this.misled && !this.preloading
  }

  session = {
    capacity: { characters: 1000, images: false },
    retune: async (tuning) => void (this.tuning = tuning),
    cancel: () => {
      this.cancelled = true
      if (!this.ignoresCancel) queueMicrotask(() => this.end('cancelled'))
    },
    prompt: (blocks) => {
      if (this.#refusal()) return Promise.reject(this.#refusal())
      const text = blocks.map((block) => block.text).join('')
      this.disturbed ||= Boolean(this.prompt)
      this.toldOfDiscard = (this.preloading && this.toldOfDiscard) || text.includes('was discarded')
      this.preloading = text.includes('More follows')
      this.used = true
      this.#read(text)
      this.cancelled = this.misled = false
      this.prompt = Promise.withResolvers()
      return this.prompt.promise
    },
  }

  speak(token) {
    if (!this.preloading) this.own.add(token)
    this.launch.report({ type: 'agent.spoke', output: { kind: 'text', text: `${token} ` } })
  }

  call(token, announced) {
    const id = `call${token.slice(2)}`
    if (!this.preloading) this.own.add(token)
    this.batch.push({ id, announced })
    if (announced) this.launch.report({ type: 'agent.announced', id: id.toUpperCase() })
    this.#endpoint.route.emit({ type: 'bridge.called', call: { id, name: 'bash', arguments: `"${token}"` } })
  }

  /** Its deadline passes. It says so over ACP if it announced the call, and otherwise hangs up. */
  giveUp(call = this.batch.find(({ answer }) => answer === undefined)) {
    this.misled = true
    const everyCallAnnounced = call.announced && this.batch.every(({ announced }) => announced)
    this.batch = []
    if (everyCallAnnounced) {
      this.launch.report({ type: 'agent.callEnded', id: call.id.toUpperCase(), error: 'timed out' })
    } else this.#endpoint.route.emit({ type: 'bridge.dropped', id: call.id, how: 'closed' })
  }

  /** An unfinished batch is lost with the prompt, results and all. */
  end(ending) {
    const { prompt } = this
    this.prompt = undefined
    this.batch = []
    if (ending instanceof Fault) prompt?.reject(ending)
    else prompt?.resolve(ending)
  }

  #take(id, text) {
    const call = this.batch.find((each) => each.id === id)
    if (!call || this.cancelled) return
    if (this.losesNextAnswer) {
      this.losesNextAnswer = false
      return this.giveUp(call)
    }
    call.answer = text
    if (this.batch.every(({ answer }) => answer !== undefined)) {
      for (const { answer } of this.batch.splice(0)) this.#read(answer)
    }
  }

  #read(text) {
    for (const token of tokensIn(text)) {
      if (isOwn(token)) this.own.add(token)
      else this.given.push(token)
    }
  }
}
