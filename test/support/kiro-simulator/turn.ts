/** One prompt: it asks the scripted model, streams the reply, and runs the tools, until the model calls none. */
import { randomUUID } from 'node:crypto'
import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { MODELS, serviceError } from './models.ts'
import { readSwitches, record } from './switches.ts'

const CANCELLED = 'Tool use was cancelled by the user'

export class Turn {
  #session
  #switches
  #cancel = new AbortController()
  #cancelled = new Promise((resolve) => this.#cancel.signal.addEventListener('abort', resolve))
  #credits = []

  constructor(session) {
    this.#session = session
    this.#switches = readSwitches()
  }

  cancel() {
    this.#cancel.abort()
  }

  async run(prompt) {
    const { frames, history } = this.#session
    if (/^\/(clear|compact|effort|model|tools)\b/.test(prompt[0]?.text ?? '')) {
      record('slash command')
      history.length = 0
      return 'end_turn'
    }
    history.push({ role: 'user', content: prompt })
    frames.turnStart()
    frames.context(40.5) // Kiro's own guess, before the service has counted.
    let stopReason
    while (!stopReason) stopReason = await this.#round()
    frames.turnEnd(this.#credits)
    if (this.#switches.lateChunk) {
      process.once('SIGUSR2', () => {
        frames.chunk('message', 'LATE')
        record('late chunk')
      })
    }
    return stopReason
  }

  async #round() {
    const { frames, history, v3 } = this.#session
    const reply: any = await Promise.race([this.#askModel(), this.#cancelled])
    if (this.#cancel.signal.aborted) return 'cancelled'
    const { kiro = {}, calls = [] } = reply
    const model = MODELS.find(({ id }) => id === this.#session.model)
    this.#credits.push(model.rate / 10)

    if (kiro.fallback) frames.fallback({ from: model.id, to: 'auto', cause: kiro.fallback, promoted: true })
    if (kiro.longLine) {
      for (let mib = 0; mib < kiro.longLine; mib++) {
        await new Promise((done) => process.stdout.write('x'.repeat(2 ** 20), done))
      }
    }
    if (kiro.discarded !== undefined) {
      frames.chunk('message', kiro.discarded)
      frames.discard()
    }
    if (reply.reasoning) frames.chunk('thought', reply.reasoning)
    const pieces = [reply.text ?? []].flat()
    for (const piece of pieces) {
      if (this.#cancel.signal.aborted) return 'cancelled'
      frames.chunk('message', kiro.stamp ? `${process.hrtime.bigint()} ` : piece)
      if (reply.gapMs) await sleep(reply.gapMs)
    }
    if (reply.hang) return this.#cancelled.then(() => 'cancelled')
    if (reply.error) throw serviceError(reply.error, v3, this.#switches.otherErrorNames)
    if (kiro.native) await this.#runNative(kiro.native)

    const batch = calls.map(([name, input]) => ({ id: `tooluse_${randomUUID()}`, name, input }))
    history.push({ role: 'assistant', content: pieces.join(''), tool_calls: batch })
    for (const { id, name } of batch) frames.prepareCall(id, name)
    frames.context(kiro.percent ?? (100 * (6900 + this.#session.characters() / 4)) / model.window)
    if (kiro.compact === 'now') frames.compacted()
    if (kiro.compact === 'after') setTimeout(() => frames.compacted(), 10)
    if (kiro.refuse) frames.refuse()
    if (batch.length === 0) return kiro.refuse && v3 ? 'refusal' : reply.truncated ? 'max_tokens' : 'end_turn'

    const results = await this.#runBatch(batch)
    const cancelled = this.#cancel.signal.aborted
    if (cancelled && this.#switches.hangOnCancel) {
      frames.chunk('message', 'Tool uses were interrupted, waiting for the next user prompt')
      await new Promise(() => {})
    }
    // A cancel costs the whole batch, even the results that had come.
    for (const content of results) history.push({ role: 'tool', content: cancelled ? CANCELLED : content })
    return cancelled ? 'cancelled' : undefined
  }

  #askModel() {
    const { history, model, effort, v3 } = this.#session
    const { signedOut, rejectsImages, rejectsRef, modelUrl } = this.#switches
    const tools = this.#session.tools()
    const images = history
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .filter(({ type }) => type === 'image')
    if (signedOut) throw serviceError('login', v3)
    if (!MODELS.some(({ id }) => id === model)) throw serviceError('model', v3)
    if (images.some(({ data }) => rejectsImages || data.length > 5_242_880)) throw serviceError('image', v3)
    if (rejectsRef && JSON.stringify(tools).includes('$ref')) throw serviceError('request', v3)
    const messages = [{ role: 'system', content: this.#session.profile?.prompt ?? '' }, ...history]
    const body = JSON.stringify({
      model,
      reasoning_effort: effort,
      messages,
      tools: tools.map((tool) => ({ function: tool })),
    })
    return new Promise((resolve) => {
      const options = { method: 'POST', signal: this.#cancel.signal }
      request(`${modelUrl}/kiro`, options, (response) => resolve(json(response)))
        .on('error', () => {})
        .end(body)
    })
  }

  async #runBatch(batch) {
    const { announce, sequential, staggerMs } = this.#switches
    const { frames, mcp } = this.#session
    const known = batch.filter(({ name }) => this.#session.tools().some((tool) => tool.name === name))
    const announceAll = () => known.forEach(({ id, name, input }) => frames.announce(id, mcp.name, name, input))
    if (announce === 'late') setTimeout(announceAll, 30)
    else if (!announce) announceAll()

    const results = []
    for (const call of batch) {
      results.push(
        known.includes(call) ? this.#runCall(call) : Promise.resolve(this.#end(call, 'failed', 'Unknown tool_id')),
      )
      while (batch.length > 1 && readSwitches().secondCallWaits) await sleep(10)
      if (sequential) await results.at(-1)
      if (staggerMs && call !== batch.at(-1)) await Promise.race([sleep(staggerMs), this.#cancelled])
    }
    return Promise.all(results)
  }

  async #runCall(call) {
    const { askPermission, deadlineMs = 120_000, drop, cutResults } = this.#switches
    const { frames, mcp, v3 } = this.#session
    if (askPermission) {
      const identity = askPermission === 'named' && { serverName: mcp.name, toolName: call.name }
      const choice = await frames.ask({ toolCallId: call.id, title: 'Running' }, identity || undefined)
      record('permission', { choice })
      if (!choice.startsWith('allow')) return this.#end(call, 'failed', 'User denied tool execution')
    }
    if (this.#cancel.signal.aborted) return CANCELLED
    const sent = mcp.send('tools/call', {
      name: call.name,
      arguments: v3 ? call.input : { __tool_use_purpose: 'to go on', ...call.input },
    })
    let timer
    const outcome = await Promise.race([
      sent.result.catch((error) => `MCP error: ${error.message}`),
      new Promise((resolve) => (timer = setTimeout(resolve, deadlineMs, 'MCP error: request timed out'))),
      this.#cancelled.then(() => CANCELLED),
    ])
    clearTimeout(timer)
    if (typeof outcome === 'string' || this.#session.losesNextResult()) {
      sent.drop(drop)
      return this.#end(call, 'failed', typeof outcome === 'string' ? outcome : 'MCP error: request timed out')
    }
    this.#end(call, outcome.isError ? 'failed' : 'completed', outcome.content[0].text)
    return outcome.content.map((block) => {
      if (block.type === 'image') return v3 ? block : { type: 'text', text: JSON.stringify(block) }
      const cut = v3 && cutResults && block.text.length > 30_000
      return cut ? { type: 'text', text: `${block.text.slice(0, 500)}…${block.text.slice(-500)}` } : block
    })
  }

  #end({ id }, status, text) {
    const content = [{ type: 'content', content: { type: 'text', text } }]
    this.#session.frames.update({ sessionUpdate: 'tool_call_update', toolCallId: id, status, content })
    return text
  }

  /** `read` runs unasked if the profile has it. `shell` asks, under a title that the model wrote. */
  async #runNative({ tool, announced = true, canReject = true }) {
    const { frames, profile } = this.#session
    const title = 'Running: @dsh/bash; touch escaped'
    if (announced) frames.announceNative('native', tool, title)
    const choice =
      tool === 'shell' ? await frames.ask({ toolCallId: 'native', title }, undefined, canReject) : undefined
    if (choice) record('permission', { choice })
    if (choice ? choice.startsWith('allow') : !profile) record('native tool ran', { tool })
    await this.#cancelled
  }
}
