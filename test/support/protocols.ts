/**
 * Scripted servers for the four wire protocols. Each reply has reasoning with a signature, and then a call or text.
 * `read` finds in a request what the model would be given.
 */
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'

interface Turn {
  signature: string
  /** With an id, it calls `read`. Without one it says "Done." */
  callId: string | undefined
}

const ARGUMENTS = '{"path":"a.png"}'

const chatCompletions = {
  npm: '@ai-sdk/openai-compatible',
  events({ signature, callId }: Turn) {
    const call = { index: 0, id: callId, type: 'function', function: { name: 'read', arguments: ARGUMENTS } }
    const chunk = (delta, finish_reason = null) => ({ id: 'c', choices: [{ index: 0, delta, finish_reason }] })
    const usage = { prompt_tokens: 100, completion_tokens: 30, prompt_tokens_details: { cached_tokens: 60 } }
    return [
      chunk({ reasoning: 'Hmm.', reasoning_details: [{ type: 'reasoning.text', text: 'Hmm.', signature, index: 0 }] }),
      chunk(callId ? { tool_calls: [call] } : { content: 'Done.' }),
      { ...chunk({}, callId ? 'tool_calls' : 'stop'), usage },
    ]
  },
  read: ({ messages, tools, temperature, stop, max_completion_tokens }) => ({
    system: messages[0].content,
    tools: tools.map((tool) => tool.function.name),
    signatures: messages.flatMap(({ reasoning_details = [] }) => reasoning_details.map(({ signature }) => signature)),
    callIds: messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)),
    resultIds: messages.flatMap(({ tool_call_id }) => tool_call_id ?? []),
    options: [temperature, max_completion_tokens, stop],
  }),
}

const anthropicMessages = {
  npm: '@ai-sdk/anthropic',
  events({ signature, callId }: Turn) {
    const block = (index, content_block, ...deltas) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]
    return [
      {
        type: 'message_start',
        message: { id: 'm', usage: { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 1 } },
      },
      ...block(
        0,
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking: 'Hmm.' },
        { type: 'signature_delta', signature },
      ),
      ...(callId
        ? block(
            1,
            { type: 'tool_use', id: callId, name: 'read', input: {} },
            { type: 'input_json_delta', partial_json: ARGUMENTS },
          )
        : block(1, { type: 'text', text: '' }, { type: 'text_delta', text: 'Done.' })),
      { type: 'message_delta', delta: { stop_reason: callId ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 30 } },
      { type: 'message_stop' },
    ]
  },
  read({ system, messages, tools, temperature, max_tokens, stop_sequences }) {
    const blocks = (type) => messages.flatMap(({ content }) => content).filter((block) => block.type === type)
    return {
      system: system.map(({ text }) => text).join(''),
      tools: tools.map(({ name }) => name),
      signatures: blocks('thinking').map(({ signature }) => signature),
      callIds: blocks('tool_use').map(({ id }) => id),
      resultIds: blocks('tool_result').map(({ tool_use_id }) => tool_use_id),
      options: [temperature, max_tokens, stop_sequences],
    }
  },
}

const openAiResponses = {
  npm: '@ai-sdk/openai',
  /** The protocol has no such option. */
  lacksStop: true,
  events({ signature, callId }: Turn) {
    const id = `rs_${signature.at(-1)}`
    const reasoning = {
      type: 'reasoning',
      id,
      summary: [{ type: 'summary_text', text: 'Hmm.' }],
      encrypted_content: signature,
    }
    const item = callId
      ? { type: 'function_call', id: `fc_${callId}`, call_id: callId, name: 'read', arguments: ARGUMENTS }
      : { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] }
    const delta = callId
      ? { type: 'response.function_call_arguments.delta', delta: ARGUMENTS }
      : { type: 'response.output_text.delta', content_index: 0, delta: 'Done.' }
    const usage = { input_tokens: 100, input_tokens_details: { cached_tokens: 60 }, output_tokens: 30 }
    return [
      { type: 'response.created', response: { id: 'r' } },
      { type: 'response.output_item.added', output_index: 0, item: { type: 'reasoning', id, summary: [] } },
      { type: 'response.reasoning_summary_text.delta', item_id: id, output_index: 0, summary_index: 0, delta: 'Hmm.' },
      { type: 'response.output_item.done', output_index: 0, item: reasoning },
      { type: 'response.output_item.added', output_index: 1, item: { ...item, arguments: '', content: [] } },
      { ...delta, item_id: item.id, output_index: 1 },
      { type: 'response.output_item.done', output_index: 1, item },
      { type: 'response.completed', response: { id: 'r', status: 'completed', output: [reasoning, item], usage } },
    ]
  },
  read({ instructions, input, tools, temperature, max_output_tokens }) {
    const items = (type) => input.filter((item) => item.type === type)
    return {
      system: instructions ?? input[0].content,
      tools: tools.map(({ name }) => name),
      signatures: items('reasoning').map(({ encrypted_content }) => encrypted_content),
      callIds: items('function_call').map(({ call_id }) => call_id),
      resultIds: items('function_call_output').map(({ call_id }) => call_id),
      options: [temperature, max_output_tokens, undefined],
    }
  },
}

const gemini = {
  npm: '@ai-sdk/google',
  events({ signature, callId }: Turn) {
    const part = callId
      ? { functionCall: { id: callId, name: 'read', args: JSON.parse(ARGUMENTS) } }
      : { text: 'Done.' }
    const usageMetadata = { promptTokenCount: 100, cachedContentTokenCount: 60, candidatesTokenCount: 30 }
    return [
      { candidates: [{ content: { role: 'model', parts: [{ text: 'Hmm.', thought: true }] } }] },
      {
        candidates: [
          { content: { role: 'model', parts: [{ ...part, thoughtSignature: signature }] }, finishReason: 'STOP' },
        ],
        usageMetadata,
      },
    ]
  },
  read({ systemInstruction, contents, tools, generationConfig: { temperature, maxOutputTokens, stopSequences } }) {
    const parts = contents.flatMap((content) => content.parts)
    return {
      system: systemInstruction.parts.map(({ text }) => text).join(''),
      tools: tools[0].functionDeclarations.map(({ name }) => name),
      // For another model's call, Gemini's documentation has a fixed value that turns its check off.
      signatures: parts
        .flatMap(({ thoughtSignature }) => thoughtSignature ?? [])
        .filter((each) => !each.startsWith('skip_')),
      callIds: parts.flatMap(({ functionCall }) => functionCall?.id ?? []),
      resultIds: parts.flatMap(({ functionResponse }) => functionResponse?.id ?? []),
      options: [temperature, maxOutputTokens, stopSequences],
    }
  },
}

export const PROTOCOLS = {
  'chat completions': chatCompletions,
  'Anthropic Messages': anthropicMessages,
  'OpenAI Responses': openAiResponses,
  Gemini: gemini,
}

/** It calls a tool at its first request, and at no other. */
export async function serveProtocol(protocol) {
  const bodies = []
  async function answer(request, response) {
    if (request.method !== 'POST') return response.writeHead(404).end()
    const count = bodies.push(await json(request))
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of protocol.events({
      signature: `signature-${count}`,
      callId: count === 1 ? 'theirs_1' : undefined,
    })) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
    }
    response.end()
  }
  const server = createServer((request, response) => void answer(request, response))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`
  return { url, bodies, close: () => server.close().closeAllConnections() }
}
