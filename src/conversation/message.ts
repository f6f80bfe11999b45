/** The conversation as the plugin sees it, whichever generation of DSH sent it. */

export interface Image {
  id: string
  mediaType: string
  bytes: number
  width: number
  height: number
  /** DSH's own handle, which its attachment store takes back for the bytes. */
  attachment: unknown
}

export type Part = { type: 'text'; text: string } | { type: 'image'; image: Image }

export interface Call {
  id: string
  name: string
  /** JSON text. */
  arguments: string
  /** The request offered no tool of this name, so the name is text that the model wrote. */
  isUnknown?: true
}

/** What the human typed (`source` is `user`), or what DSH injected. */
export interface Input {
  role: 'user'
  source: string
  parts: Part[]
}

export interface Reply {
  role: 'assistant'
  text: string
  calls: Call[]
  /** For a gateway. No agent takes it back. */
  reasoning?: string
  /** What the backend had DSH store with the reply. */
  replayState?: unknown
}

export interface Result {
  role: 'tool'
  callId: string
  isError: boolean
  parts: Part[]
}

export type Message = Input | Reply | Result

export function charactersOf(message: Message): number {
  if (message.role === 'assistant') {
    return message.calls.reduce((sum, call) => sum + call.arguments.length, message.text.length)
  }
  return message.parts.reduce((sum, part) => sum + (part.type === 'text' ? part.text.length : 0), 0)
}

export function textsOf(message: Message): string[] {
  if (message.role === 'assistant') return [message.text]
  return message.parts.flatMap((part) => (part.type === 'text' ? [part.text] : []))
}

export function imagesOf(message: Message): Image[] {
  if (message.role === 'assistant') return []
  return message.parts.flatMap((part) => (part.type === 'image' ? [part.image] : []))
}
