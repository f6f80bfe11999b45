/** One step in the gateway's terms: DSH's request as the plugin takes it, and the plugin's events as facts. */
import { randomUUID } from 'node:crypto'
import { failures } from '../../../machines/failures.ts'
import type { GatewayFact } from '../../../machines/request.ts'
import { type ImageStore, Images } from '../../conversation/images.ts'
import type { Part } from '../../conversation/message.ts'
import { type StepRequest, type Usage, promptTokensOf } from '../../conversation/step.ts'
import { withSuspects } from '../../conversation/suspects.ts'
import { type AliasedTool, type ToolRules, aliasTools } from '../../conversation/tools.ts'
import { type Secrets, explainFailure } from './errors.ts'
import { MAX_IMAGE_BYTES, toGatewayMessages } from './history.ts'
import type { Entry } from './models.ts'
import type { Failed, Finished, GatewayEvent, GatewayRequest, Tokens } from './plugin/protocol.ts'
import { replayStateOf } from './replay-state.ts'
import { PromptSize } from './window.ts'

/** What OpenAI, Anthropic and Gemini all accept. */
const TOOL_RULES: ToolRules = { accepts: (name) => /^[a-z_][\w-]{0,63}$/i.test(name), maxDescriptionBytes: Infinity }

/** DSH compacts at 80% of the window, by the provider's own counts. An estimate that leaves less than this is wrong. */
const MIN_FREE_FRACTION = 0.15

export class Translation {
  readonly #request: StepRequest
  readonly #entry: Entry
  readonly #images: Images
  readonly #tools: AliasedTool[]
  readonly #secrets: () => Secrets
  #size: PromptSize | undefined

  constructor(request: StepRequest, entry: Entry, images: ImageStore, secrets: () => Secrets) {
    this.#request = request
    this.#entry = entry
    this.#images = new Images(images, { bytes: MAX_IMAGE_BYTES, pixels: Infinity })
    this.#tools = aliasTools(request.tools, TOOL_RULES)
    this.#secrets = secrets
  }

  async toRequest(sessionID: string, signal: AbortSignal): Promise<GatewayRequest> {
    const { model, effort, system, messages, temperature, stop, maxTokens } = this.#request
    const { id, provider, servedAt, seesImages, contextWindow, maxOutputTokens, takesMaxTokens } = this.#entry
    const aliases = new Map(this.#tools.map(({ tool, alias }) => [tool.name, alias]))
    const tools = this.#tools.map(({ alias, description, inputSchema }) => ({
      name: alias,
      description,
      input: inputSchema,
    }))
    const size = (this.#size = new PromptSize(this.#entry, system, tools, messages))
    size.check()
    const free = Math.floor(Math.max(contextWindow - size.estimate, contextWindow * MIN_FREE_FRACTION))
    return {
      sessionID,
      model: { providerID: provider, id: id.slice(provider.length + 1), variant: effort },
      served: servedAt === undefined ? undefined : { address: servedAt, contextWindow, seesImages },
      system: system.toWellFormed(),
      tools,
      messages: await toGatewayMessages(messages, {
        model,
        aliasOf: (name) => aliases.get(name) ?? name,
        load: (parts: Part[]) => this.#images.load(parts, { model, seesImages }, signal),
      }),
      options: {
        temperature,
        stop: stop?.length ? [...stop] : undefined,
        maxTokens: takesMaxTokens ? maxTokens : undefined,
      },
      // Servers such as vLLM refuse a request whose prompt and `max_tokens` together exceed the window.
      outputLimit: Math.min(maxOutputTokens ?? Infinity, free),
    }
  }

  toFact(event: GatewayEvent): GatewayFact {
    switch (event.type) {
      case 'delta':
        return { type: 'gateway.spoke', output: { kind: event.kind, text: event.text } }
      case 'finished':
        return this.#finished(event)
      case 'failed':
        return this.#failed(event)
      default:
        return { type: `gateway.${event.type}` }
    }
  }

  #finished(event: Finished): GatewayFact {
    const { finish, tokens } = event
    const cut = finish === 'length'
    if (!cut && finish !== 'stop' && finish !== 'tool-calls') {
      const error = { type: 'provider.unknown', message: `The reply ended with "${finish}".` }
      return this.#failed({ type: 'failed', error, tokens })
    }
    const usage = toUsage(tokens)
    const prompt = promptTokensOf(usage)
    const shortened = this.#size?.cutAt(prompt)
    if (shortened) return { type: 'gateway.failed', failure: shortened.failure, usage }
    // Some servers cut a prompt to fit the window, and then have no room to answer.
    if (cut && usage.outputTokens === 0 && prompt >= 0.99 * this.#entry.contextWindow) {
      return { type: 'gateway.failed', failure: failures.overflowed, usage }
    }
    this.#images.accept()
    // DSH drops the calls of a reply that was cut off.
    const parts = event.parts.filter(({ type }) => !cut || type !== 'tool-call')
    const calls = parts
      .filter((part) => part.type === 'tool-call')
      .map(({ name, arguments: json }) => ({
        // A provider's own ids may repeat, and DSH's page breaks on one that does.
        id: `call_${randomUUID().replaceAll('-', '')}`,
        name: this.#tools.find(({ alias }) => alias === name)?.tool.name ?? name,
        arguments: json,
      }))
    const reason = cut ? 'max-tokens' : calls.length > 0 ? 'tool-calls' : 'stop'
    const replayState = replayStateOf(this.#request.model, { ...event, parts })
    return { type: 'gateway.finished', end: { reason, calls, usage, replayState } }
  }

  #failed(event: Failed): GatewayFact {
    const failure = withSuspects(explainFailure(event, this.#secrets()), this.#images, this.#request.tools)
    return { type: 'gateway.failed', failure, usage: event.tokens && toUsage(event.tokens) }
  }
}

/** OpenCode counts reasoning apart from the output. Like DSH's own providers, we leave out a count of zero. */
function toUsage({ input, output, reasoning, cache }: Tokens): Usage {
  return {
    inputTokens: input,
    outputTokens: output + reasoning,
    ...(reasoning > 0 && { reasoningTokens: reasoning }),
    ...(cache.read > 0 && { cacheReadTokens: cache.read }),
    ...(cache.write > 0 && { cacheWriteTokens: cache.write }),
  }
}
