/** One step in the gateway's terms: DSH's request as the plugin takes it, and the plugin's events as facts. */
import { randomUUID } from 'node:crypto'
import type { Call } from '../../../conversation/message.ts'
import { failures } from '../../../../machines/failures.ts'
import type { GatewayFact } from '../../../../machines/request.ts'
import type { Failure, Fault } from '../../../conversation/failure.ts'
import { type ImageStore, Images } from '../../../conversation/images.ts'
import { type Part, textsOf } from '../../../conversation/message.ts'
import { type StepRequest, type Usage, promptTokensOf } from '../../../conversation/step.ts'
import { withSuspects } from '../../../conversation/suspects.ts'
import { type AliasedTool, type ToolRules, aliasTools } from '../../../conversation/tools.ts'
import { type Text, say } from '../../../messages/text.ts'
import { type Secrets, explainFailure } from './failure.ts'
import { MAX_IMAGE_BYTES, toGatewayMessages } from './history.ts'
import type { OpenCodeModel } from '../models/entries.ts'
import type { Failed, Finished, GatewayEvent, GatewayRequest, Tokens } from '../plugin/protocol.ts'
import { type PromptSize, countToKeep, sizeOf } from './prompt-size.ts'
import { refuseSignatures, replayStateOf } from './replay-state.ts'
import { fitted, isTooSmall, outputLimitOf, overflow, tokens as inTokens, wasTruncated } from './window.ts'

/** What OpenAI, Anthropic and Gemini all accept. */
const TOOL_RULES: ToolRules = { accepts: (name) => /^[a-z_][\w-]{0,63}$/i.test(name), maxDescriptionBytes: Infinity }

export interface TranslationParts {
  images: ImageStore
  secrets: () => Secrets
  /** Hears the size of a chat's system prompt and tools. */
  notePrompt: (model: string, tokens: number) => void
}

export class Translation {
  readonly #request: StepRequest
  readonly #entry: OpenCodeModel
  readonly #parts: TranslationParts
  readonly #images: Images
  readonly #tools: AliasedTool[]
  readonly #size: PromptSize

  /** Throws if the server would truncate the prompt. */
  constructor(request: StepRequest, entry: OpenCodeModel, parts: TranslationParts) {
    const fit = fitted(entry, request)
    this.#request = fit?.request ?? request
    this.#size = fit?.size ?? sizeOf(request)
    this.#entry = entry
    this.#parts = parts
    this.#images = new Images(parts.images, { bytes: MAX_IMAGE_BYTES, pixels: Infinity })
    this.#tools = aliasTools(this.#request.tools, TOOL_RULES)
    const window = inTokens(entry.truncatesAt ?? entry.contextWindow)
    if (!fit) {
      throw this.#overflow(say`The conversation does not fit the window of ${window}, so the server would truncate it.`)
    }
  }

  async toRequest(sessionID: string, signal: AbortSignal): Promise<GatewayRequest> {
    const { model, effort, system, messages, temperature, stop, maxTokens } = this.#request
    const {
      id,
      provider,
      servedAt,
      seesImages,
      contextWindow,
      server,
      takesMaxTokens,
      takesTemperature,
      isMistralApi,
    } = this.#entry
    const aliases = new Map(this.#tools.map(({ tool, alias }) => [tool.name, alias]))
    return {
      sessionID,
      model: { providerID: provider, id: id.slice(provider.length + 1), variant: effort },
      served:
        servedAt === undefined
          ? undefined
          : { address: servedAt, contextWindow, seesImages, reportsProgress: server === 'llamacpp' },
      repairsStream: !isMistralApi,
      system: system.toWellFormed(),
      tools: this.#tools.map(({ alias, description, inputSchema }) => ({
        name: alias,
        description,
        input: inputSchema,
      })),
      messages: await toGatewayMessages(messages, {
        model,
        modelId: this.#entry.modelId,
        aliasOf: (name) => aliases.get(name) ?? name,
        load: (parts: Part[]) => this.#images.load(parts, { model, seesImages }, signal),
      }),
      options: {
        temperature: takesTemperature ? temperature : undefined,
        stop: stop?.length ? [...stop] : undefined,
        maxTokens: takesMaxTokens ? maxTokens : undefined,
      },
      outputLimit: outputLimitOf(this.#entry, this.#size, maxTokens),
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
      return this.#failed({ type: 'failed', error, rawFinish: finish, tokens })
    }
    const usage = toUsage(tokens)
    const prompt = promptTokensOf(usage)
    if (this.#request.purpose !== 'compaction' && wasTruncated(this.#entry, this.#size, prompt)) {
      const finding = say`The server truncated the prompt to ${inTokens(prompt)}, so the model did not see all of it.`
      return { type: 'gateway.failed', failure: this.#overflow(finding).failure, usage }
    }
    // Some servers cut a prompt to fit the window, and then have no room to answer.
    if (cut && usage.outputTokens === 0 && prompt >= 0.99 * this.#entry.contextWindow) {
      return { type: 'gateway.failed', failure: failures.overflowed, usage }
    }
    this.#images.accept()
    // The model has answered, so the prompt fits, even if our estimate says otherwise.
    this.#notePrompt(Math.min(this.#size.fixed, 0.75 * this.#entry.contextWindow))
    // DSH drops the calls of a reply that was cut off.
    const parts = event.parts.filter(({ type }) => !cut || type !== 'tool-call')
    const calls = parts.filter((part) => part.type === 'tool-call').map((part) => this.#callOf(part))
    const reason = cut ? 'max-tokens' : calls.length > 0 ? 'tool-calls' : 'stop'
    const { servedAt, truncatesAt = Infinity } = this.#entry
    const count = servedAt ? countToKeep(this.#size, prompt, truncatesAt) : undefined
    const replayState = replayStateOf(this.#request.model, { ...event, parts }, count)
    return { type: 'gateway.finished', end: { reason, calls, usage, replayState } }
  }

  #callOf({ name, arguments: json }: Pick<Call, 'name' | 'arguments'>): Call {
    // A provider's own ids may repeat, and DSH's page breaks on one that does.
    const id = `call_${randomUUID().replaceAll('-', '')}`
    const tool = this.#tools.find(({ alias }) => alias === name)?.tool
    return tool ? { id, name: tool.name, arguments: json } : { id, name, arguments: json, isUnknown: true }
  }

  #failed(event: Failed): GatewayFact {
    return { type: 'gateway.failed', failure: this.#explain(event), usage: event.tokens && toUsage(event.tokens) }
  }

  #explain(event: Failed): Failure {
    const { model, messages, tools } = this.#request
    const failure = explainFailure(event, this.#parts.secrets(), messages.flatMap(textsOf))
    if (failure.code === 'CONTEXT_WINDOW_EXCEEDED' && isTooSmall(this.#entry, this.#size.fixed)) {
      return this.#overflow(failure.message).failure
    }
    // DSH's retry goes without the signatures, so it can succeed.
    if (failure.blames === 'reasoning' && refuseSignatures(messages, model)) return { ...failure, code: 'SERVER' }
    return withSuspects(failure, this.#images, tools)
  }

  #overflow(finding: Text): Fault {
    this.#notePrompt(this.#size.fixed)
    return overflow(this.#entry, this.#size, finding)
  }

  /** A title or a review has a prompt of its own, which says nothing of the chat's. */
  #notePrompt(tokens: number): void {
    const { purpose, sessionId } = this.#request
    if (sessionId && !purpose) this.#parts.notePrompt(this.#entry.id, tokens)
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
