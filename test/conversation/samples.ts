import type { Message, Part, Reply, Result } from '../../src/conversation/message.ts'
import type { LaunchKey, Request } from '../../src/conversation/request.ts'

export const LIMITS = { settleMs: 400, parkTimeoutMs: 120_000, idleTimeoutMs: 900_000, requestTimeoutMs: 300_000 }
export const CAPACITY = { characters: 1000, images: true }
export const TRAITS = { capacity: CAPACITY, marksTurnEnd: false, keepsTranscript: false, loaded: undefined }
export const KEY: LaunchKey = {
  model: 'm',
  effort: undefined,
  system: 'You help.',
  tools: [],
  cwd: '/project',
  seesImages: true,
  setup: 's',
}
export const PICTURE: Part = {
  type: 'image',
  image: { id: 'i', mediaType: 'image/png', bytes: 1, width: 1, height: 1, attachment: {} },
}

const parts = (content: (string | Part)[]): Part[] =>
  content.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part))

export const user = (...content: (string | Part)[]): Message => ({
  role: 'user',
  source: 'user',
  parts: parts(content),
})
export const reply = (text: string, ...ids: string[]): Reply => ({
  role: 'assistant',
  text,
  calls: ids.map((id) => ({ id, name: 'read', arguments: '{}' })),
})
export const result = (callId: string, ...content: (string | Part)[]): Result => ({
  role: 'tool',
  callId,
  isError: false,
  parts: parts(content),
})
export const request = (messages: Message[], key = {}): Request => ({
  key: { ...KEY, ...key },
  messages,
  listed: true,
  limits: LIMITS,
  prewarm: false,
})
