/**
 * The part of OpenCode's plugin API that we use, as 2.2.5 runs it. The published types describe messages as classes
 * that a plugin cannot import, whereas OpenCode accepts plain JSON.
 */
import type { GatewayRequest } from './protocol.ts'

export interface OpenCodePart {
  type: string
  text?: string
  media?: object
  providerMetadata?: object | undefined
}

/** The request that OpenCode is about to make. A hook may replace any of it, and stops it by throwing. */
export interface RequestDraft {
  readonly sessionID: string
  system: { type: 'text'; text: string }[]
  messages: { role: string; content: OpenCodePart[] }[]
  tools: Record<string, { description: string; input: unknown }>
  options: { maxTokens?: number | undefined }
}

interface Hooks {
  context: RequestDraft
  generate: RequestDraft
  title: RequestDraft
  compaction: RequestDraft
  retry: { decision: { retry: boolean } }
  'http.request': { readonly sessionID: string }
  'http.response': { readonly sessionID: string; readonly request: Request; response: Response }
}

interface ModelRef {
  providerID: string
  id: string
}

export type ListedModel = ModelRef & { settings?: { baseURL?: unknown } }

interface InertTool {
  name: string
  description: string
  input: object
  options: { codemode: boolean }
  execute(): Promise<{ content: string }>
}

export interface ProviderEditor {
  list(): readonly { provider: { id: string } }[]
  /** This and `models.update` create the entry if it does not exist. */
  update(id: string, change: (provider: { settings?: object; package?: string; activation?: string }) => void): void
  models: {
    update(
      providerID: string,
      id: string,
      change: (model: {
        body?: object
        limit: { context: number }
        capabilities: { tools: boolean; input: string[] }
      }) => void,
    ): void
  }
}

type InSession = { sessionID: string }

export interface OpenCode {
  event: { subscribe(): AsyncIterable<{ type: string; data?: unknown }> }
  plugin: { list(): Promise<{ data: unknown[] }> }
  model: { list(): Promise<{ data: ListedModel[] }> }
  provider: { transform(change: (providers: ProviderEditor) => void): Promise<unknown>; reload(): Promise<void> }
  tool: {
    list(): Promise<readonly { id: string }[]>
    reload(): Promise<void>
    transform(change: (tools: { add(tool: InertTool): void }) => void): Promise<unknown>
  }
  session: {
    hook<Name extends keyof Hooks>(name: Name, run: (event: Hooks[Name]) => unknown): Promise<unknown>
    /** Returns the existing session, if one has that id. */
    create(session: {
      id: string
      title: string
      agent: string
      model: GatewayRequest['model']
    }): Promise<{ title?: string }>
    prompt(prompt: InSession & { text: string; files: { uri: string }[] }): Promise<unknown>
    generate(prompt: InSession & { prompt: string }): Promise<unknown>
    interrupt(session: InSession): Promise<unknown>
    remove(session: InSession): Promise<unknown>
  }
}
