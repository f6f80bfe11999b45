/** One prompt: it asks the scripted model, streams the reply, and runs the tools, until the model calls none. */
import { randomUUID } from 'node:crypto'
import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { MODELS, serviceError } from './models.ts'
import { readSwitches, record } from './switches.ts'

const CANCELLED = 'Tool use was cancelled by the user'

function cut(prompt) {
  let room = 400_000
  return prompt.map((block) => {
    if (block.type !== 'text') return block
    const kept = Buffer.from(block.text).subarray(0, room)
    room -= kept.length
    return { ...block, text: kept.toString() }
  })
}

export class Turn {
  #session
  #switches
  #cancel = new AbortController()
  #cancelled = new Promise((resolve) => this.#cancel.signal.addEventListener('abort', resolve))
  #credits = []
  #failuresInARow = 0

  constructor(session) {
    this.#session = session
    this.#switches = readSwitches()
  }

  cancel() {
    this.#cancel.abort()
  }

  async run(prompt) {
    const { frames, history, v3 } = this.#session
    if (/^\/(clear|compact|effort|model|tools)\b/.test(prompt[0]?.text ?? '')) {
      record('slash command')
      history.length = 0
      return 'end_turn'
    }
    history.push({ role: 'user', content: this.#switches.cutsPrompts ? cut(prompt) : prompt })
    frames.turnStart()
    if (v3 && history.length === 1 && process.env.KIRO_DISABLE_SESSION_TITLE_LLM !== 'true') this.#charge('title')
    frames.context(40.5) // Kiro's own guess, before the service has counted.
    let stopReason
    while (!stopReason) stopReason = await this.#round()
    if (v3 && this.#session.settings.memory?.reflection !== false) this.#charge('reflection')
    this.#session.transcript.save(history, this.#credits)
    frames.turnEnd(this.#credits, stopReason)
    if (this.#switches.lateChunk) {
      process.once('SIGUSR2', () => {
        frames.chunk('message', 'LATE')
        record('late chunk')
      })
    }
    // A turn that failed has been reported to end like any other.
    return stopReason === 'error' ? 'end_turn' : stopReason
  }

  /** Every model call costs in proportion to the whole context. Returns how full the window is. */
  #charge(purpose, percent = undefined) {
    const { rate, window } = MODELS.find(({ id }) => id === this.#session.model)
    const tokens = percent === undefined ? 6900 + this.#session.characters() / 4 : (percent * window) / 100
    const credits = (rate * 0.032 * tokens) / 10_000
    this.#credits.push(credits)
    record('model call', { purpose, credits })
    return (100 * tokens) / window
  }

  /** V3 then answers again, from its summary. */
  #compact() {
    const { frames, history, v3 } = this.#session
    frames.compacted()
    this.#charge('summary')
    history.splice(0, Infinity, { role: 'user', content: 'Kiro’s own summary' })
    if (v3) frames.chunk('message', 'There is nothing left to continue.')
  }

  async #round() {
    const { frames, history, v3 } = this.#session
    const reply: any = await Promise.race([this.#askModel(), this.#cancelled])
    if (this.#cancel.signal.aborted) return 'cancelled'
    const { kiro = {}, calls = [] } = reply
    for (const notice of kiro.stalls ?? []) {
      await sleep(reply.gapMs)
      frames.stall(notice)
    }
    if (kiro.compact === 'first') this.#compact()
    if (kiro.elsewhere) frames.elsewhere(kiro.elsewhere)
    if (kiro.wrongLoad) frames.loadTool(randomUUID(), false)
    if (kiro.shows) frames.showError(kiro.shows)
    if (kiro.switchesTo) this.#session.setOption('model', kiro.switchesTo)
    if (kiro.cannotSwitch) frames.fallback({ from: this.#session.model }, kiro.cannotSwitch)
    if (kiro.fallback) frames.fallback({ from: this.#session.model, to: 'auto', promoted: true }, kiro.fallback)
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
    if (reply.error && kiro.onlyShown) {
      frames.showError(serviceError(reply.error, v3).body)
      return 'error'
    }
    if (reply.error) throw serviceError(reply.error, v3, this.#switches.otherErrorNames)
    if (kiro.native) await this.#runNative(kiro.native)

    const batch = calls.map(([name, input]) => ({ id: `tooluse_${randomUUID()}`, name, input }))
    history.push({ role: 'assistant', content: pieces.join(''), tool_calls: batch })
    for (const { id, name } of batch) frames.prepareCall(id, name)
    const deferred = new Set(batch.map(({ name }) => name).filter((name) => this.#session.isDeferred(name)))
    if (deferred.size > 0) this.#charge('load')
    for (const name of deferred) {
      frames.loadTool(randomUUID(), true)
      this.#session.loaded.add(name)
    }
    const percent = this.#charge('step', kiro.percent)
    // V2 counts the context before it announces a batch, and V3 after.
    if (!v3 || batch.length === 0) frames.context(percent)
    if (kiro.compact === 'now' || (percent >= 80 && this.#session.compacts && batch.length === 0)) this.#compact()
    if (kiro.compact === 'after') setTimeout(() => frames.compacted(), 10)
    if (kiro.refuse) frames.refuse()
    if (batch.length === 0) return kiro.refuse && v3 ? 'refusal' : reply.truncated ? 'max_tokens' : 'end_turn'

    const results = await this.#runBatch(batch, percent)
    const cancelled = this.#cancel.signal.aborted
    if (cancelled && this.#switches.hangOnCancel) {
      frames.chunk('message', 'Tool uses were interrupted, waiting for the next user prompt')
      await new Promise(() => {})
    }
    // A cancel costs the whole batch, even the results that had come.
    for (const [at, content] of results.entries()) {
      history.push({ role: 'tool', tool_call_id: batch[at].id, content: cancelled ? CANCELLED : content })
    }
    if (cancelled) return 'cancelled'
    if (!v3 || this.#failuresInARow < 7) return undefined
    this.#failuresInARow = 0
    return (await frames.askToGoOn()) ? undefined : 'end_turn'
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
    if (tools.some(({ parameters }) => parameters?.oneOf ?? parameters?.anyOf ?? parameters?.allOf)) {
      throw serviceError('schema', v3)
    }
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

  async #runBatch(batch, percent) {
    const { announce, sequential, staggerMs } = this.#switches
    const { frames, mcp } = this.#session
    const known = batch.filter(({ name }) => this.#session.tools().some((tool) => tool.name === name))
    const announceAll = () => known.forEach(({ id, name, input }) => frames.announce(id, mcp.name, name, input))
    if (announce === 'late') setTimeout(announceAll, 30)
    else if (!announce) announceAll()
    if (this.#session.v3) frames.context(percent)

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
      arguments: { ...(v3 ? { _meta: { _isValid: true } } : { __tool_use_purpose: 'to go on' }), ...call.input },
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
    this.#failuresInARow = status === 'failed' ? this.#failuresInARow + 1 : 0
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
