/** The smallest conversations that the charts can tell apart. */
import type { Failure } from '../../src/conversation/failure.ts'
import type { Message, Part, Reply, Result } from '../../src/conversation/message.ts'
import type { Traits } from '../../src/conversation/plan.ts'
import type { LaunchKey, Limits, Request } from '../../src/conversation/request.ts'
import { say } from '../../src/messages/text.ts'

/** The defaults. */
export const LIMITS: Limits = {
  settleMs: 400,
  parkTimeoutMs: 120_000,
  idleTimeoutMs: 900_000,
  requestTimeoutMs: 300_000,
}

export const TRAITS: Traits = {
  capacity: { characters: 1000, images: true },
  marksTurnEnd: false,
  keepsTranscript: false,
  loaded: undefined,
}

export const KEY: LaunchKey = {
  model: 'm',
  effort: undefined,
  system: 'You help.',
  tools: [],
  cwd: '/project',
  seesImages: true,
  setup: 's',
}

const partsOf = (content: (string | Part)[]): Part[] =>
  content.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part))

export const user = (...content: (string | Part)[]): Message => ({
  role: 'user',
  source: 'user',
  parts: partsOf(content),
})

export const reply = (text: string, ...callIds: string[]): Reply => ({
  role: 'assistant',
  text,
  calls: callIds.map((id) => ({ id, name: 'read', arguments: '{}' })),
})

export const result = (callId: string, ...content: (string | Part)[]): Result => ({
  role: 'tool',
  callId,
  isError: false,
  parts: partsOf(content),
})

export const request = (messages: Message[], key: Partial<LaunchKey> = {}): Request => ({
  key: { ...KEY, ...key },
  messages,
  listed: true,
  limits: LIMITS,
  prewarm: false,
})

export const failure = (code: Failure['code']): Failure => ({ code, message: say`${code}` })
