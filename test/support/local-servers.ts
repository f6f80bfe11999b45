/**
 * Stand-ins for model servers, in front of the scripted model. Ollama's and llama.cpp's answers have the shapes that
 * Ollama 0.24 and llama-server give; LM Studio's and vLLM's follow their API documentation.
 */
import type { Front } from './model-server.ts'

const notFound = (model) => [404, { error: { message: `model '${model}' not found` } }] as const

/** As a tokenizer would count a request: a token for each digit and the character after a number, and for four of any other. */
export function countTokens({ messages = [], tools = [] }) {
  const text = JSON.stringify([messages, tools])
  const words = text.replaceAll(/\d+\D/g, '')
  return Math.ceil(words.length / 4) + text.length - words.length
}

const openAiList = (models) => ({ object: 'list', data: models.map((model) => ({ object: 'model', ...model })) })

interface OllamaModel {
  numCtx?: number
  largest?: number
  capabilities?: string[]
  remote?: boolean
  /** As in Llama's template. */
  toolsOnlyAfterUser?: boolean
  /** What it counts, given the true count. */
  counts?: (whole: number) => number
}

/** It cuts a long prompt in silence, first by dropping the oldest messages. */
export function ollama(models: Record<string, OllamaModel>, defaultWindow = 4096) {
  const state = { models, defaultWindow, loaded: new Map<string, number>(), truncations: 0 }
  function load(name) {
    const { numCtx = state.defaultWindow, largest = 262_144 } = models[name]
    return state.loaded.set(name, Math.min(numCtx, largest)).get(name)
  }
  const front: Front = (path, body) => {
    const name = [body?.model, `${body?.model}:latest`].find((each) => each in models)
    if (path === '/v1/models') return [200, openAiList(Object.keys(models).map((id) => ({ id, owned_by: 'library' })))]
    if (path === '/api/tags') {
      const details = { format: 'gguf', family: 'qwen3', parameter_size: '8B', quantization_level: 'Q4_K_M' }
      const tags = Object.entries(models).map(([id, { remote }]) => ({
        name: id,
        model: id,
        modified_at: '',
        size: 5e9,
        digest: JSON.stringify(models[id]),
        details,
        ...(remote && { remote_host: 'https://ollama.test:443' }),
      }))
      return [200, { models: tags }]
    }
    if (path === '/api/ps') {
      return [
        200,
        { models: [...state.loaded].map(([id, context_length]) => ({ name: id, model: id, context_length })) },
      ]
    }
    if (!['/api/show', '/api/generate', '/v1/chat/completions'].includes(path)) return [404, '404 page not found']
    if (!body.model) return [400, { error: { message: 'model is required' } }]
    if (!name) return notFound(body.model)
    const { numCtx, largest = 262_144, capabilities = ['completion', 'tools'] } = models[name]
    if (path === '/api/show') {
      const parameters = `${numCtx ? `num_ctx                        ${numCtx}\n` : ''}stop                           "<|im_end|>"`
      return [200, { parameters, capabilities, model_info: { 'qwen3.context_length': largest } }]
    }
    const window = load(name)
    if (path === '/api/generate') return [200, { model: name, response: '', done: true, done_reason: 'load' }]
    const messages = [...body.messages]
    if (models[name].toolsOnlyAfterUser && messages.at(-1).role !== 'user') {
      return { promptTokens: countTokens({ messages }) }
    }
    if (models[name].counts) return { promptTokens: models[name].counts(countTokens(body)) }
    if (countTokens(body) > window) state.truncations++
    while (messages.length > 2 && countTokens({ ...body, messages }) > window) messages.splice(1, 1)
    return { promptTokens: Math.min(window, countTokens({ ...body, messages })) }
  }
  return Object.assign(state, { front })
}

/** Each model is loaded by its first request, with the window that the user has saved for it. */
export function lmStudio(models: Record<string, { window: number; tools?: boolean }>, api: 'v0' | 'v1' = 'v1') {
  const loaded = new Map<string, number>()
  const all = [...Object.entries(models), ['text-embedding-nomic', undefined] as const]
  const front: Front = (path, body) => {
    if (path === '/v1/models') return [200, openAiList(all.map(([id]) => ({ id, owned_by: 'organization_owner' })))]
    if (path === '/api/v1/models' && api === 'v1') {
      const listed = all.map(([key, model]) => ({
        key,
        type: model ? 'llm' : 'embedding',
        max_context_length: 262_144,
        loaded_instances: loaded.has(key) ? [{ id: key, config: { context_length: loaded.get(key) } }] : [],
        ...(model && { capabilities: { vision: false, trained_for_tool_use: model.tools ?? true } }),
      }))
      return [200, { models: listed }]
    }
    if (path === '/api/v0/models') {
      const listed = all.map(([id, model]) => ({
        id,
        type: model ? 'llm' : 'embeddings',
        state: loaded.has(id) ? 'loaded' : 'not-loaded',
        max_context_length: 262_144,
        loaded_context_length: loaded.get(id),
        capabilities: model?.tools === false ? [] : ['tool_use'],
      }))
      return [200, openAiList(listed)]
    }
    if (path !== '/v1/chat/completions') {
      return [200, { error: `Unexpected endpoint or method. (${path}). Returning 200 anyway` }]
    }
    if (!models[body.model]) return notFound(body.model)
    loaded.set(body.model, loaded.get(body.model) ?? models[body.model].window)
    return body.stream ? { promptTokens: countTokens(body) } : [200, { choices: [] }]
  }
  return { front, loaded }
}

/** Any server that has OpenAI's two calls under /v1, and perhaps more. */
export function openAiServer(
  models: { id: string; [field: string]: unknown }[],
  { key = '', more = {}, anyName = false, listsPublicly = false } = {},
) {
  const front: Front = (path, body, headers) => {
    if (key && headers.authorization !== `Bearer ${key}` && !(listsPublicly && path === '/v1/models')) {
      return [401, { error: 'Unauthorized' }]
    }
    if (path === '/v1/models') return [200, openAiList(models)]
    if (path in more) return [200, more[path]]
    if (path !== '/v1/chat/completions') return [404, { detail: 'Not Found' }]
    return anyName || models.some(({ id }) => id === body.model)
      ? { promptTokens: countTokens(body) }
      : notFound(body.model)
  }
  return { front }
}

/** It refuses a request whose prompt and limit on the output together exceed the window. */
export function vllm(id, window, key = '') {
  const server = openAiServer([{ id, owned_by: 'vllm', max_model_len: window }], { key })
  const front: Front = (path, body, headers) => {
    const wanted = body?.messages ? countTokens(body) + (body.max_completion_tokens ?? body.max_tokens ?? 1) : 0
    const message = `This model's maximum context length is ${window} tokens. However, you requested ${wanted} tokens.`
    return wanted > window ? [400, { object: 'error', message, code: 400 }] : server.front(path, body, headers)
  }
  return { front }
}

export function llamaCpp(id, window, supports_tools = true) {
  const props = {
    default_generation_settings: { n_ctx: window },
    chat_template_caps: { supports_tools },
    modalities: { vision: false },
  }
  const model = { id, owned_by: 'llamacpp', meta: { n_ctx: window, n_ctx_train: 262_144 } }
  return openAiServer([model], { more: { '/props': props }, anyName: true })
}

export const csv = (rows: number) =>
  Array.from({ length: rows }, (_, row) =>
    [1, 2, 3, 4].map((n) => 10_000 + ((row * 7919 * n) % 90_000)).join(','),
  ).join('\n')
