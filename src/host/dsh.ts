/** The part of DSH that the plugin uses. DSH's packages are not imported, since a linked plugin cannot resolve them. */
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Operation } from '../config/change.ts'
import type { Usage } from '../conversation/step.ts'

export type DshBlock =
  { type: 'text' | 'reasoning'; text: string } | { type: 'tool-call'; id: string; name: string; arguments: string }

export type FinishReason =
  | { kind: 'stop' | 'tool-calls' | 'max-tokens' }
  | { kind: 'error' | 'aborted'; failure: { code: string; message: string; providerRetryAfterMs?: number } }

export type Chunk =
  | { type: 'block-start'; index: number; blockType: DshBlock['type'] }
  | { type: 'text-delta' | 'reasoning-delta'; index: number; text: string }
  | { type: 'tool-call-delta'; index: number; id: string; name: string; argumentsDelta: string }
  | { type: 'block-end'; index: number; block: DshBlock }
  | { type: 'usage'; usage: Usage }
  | { type: 'finish'; reason: FinishReason; replayState?: { response: object } }

/** The rest of a request differs between hosts, and goes through the normaliser. */
export interface StreamOptions {
  signal?: AbortSignal
}

export interface ModelInfo {
  provider: string
  id: string
  name: string
  description?: string
  inputModalities: string[]
  context: { contextWindow: number }
  reasoning?: { efforts: { id: string; name: string }[] }
}

export interface Adapter {
  providerInfo(provider: string): { id: string; name: string }
  providerRetryPolicy(): undefined
  listModels(provider: string): Promise<ModelInfo[]>
  resolveModel(provider: string, model: string, signal?: AbortSignal): Promise<ModelInfo>
  prepareCall(
    provider: string,
    model: string,
    signal?: AbortSignal,
  ): Promise<{ model: ModelInfo; stream: Adapter['stream'] }>
  stream: (options: StreamOptions) => AsyncIterable<Chunk>
  providerCredential(): undefined
  imageRequestPricing(): undefined
  imageRequestTarget(provider: string, model: string, image: { width: number; height: number; bytes: number }): object
}

export interface HostSession {
  id: string
  header?: { cwd?: string; origin?: string; parentSession?: string }
  requestHeader?(): { config?: Selection } | undefined
}

export interface Selection {
  provider?: string
  model?: string
  reasoningEffort?: string
}

export interface HostAgent {
  session: HostSession
  status?: string
  /** Later hosts have `model` instead. */
  options?: Selection
  model?: { current(): Selection | undefined }
}

export interface CommandResult {
  kind: 'success' | 'error'
  text: string
}

export interface HostServices {
  sessions: { get(id: string): HostSession | undefined }
  attachments: { readImage(attachment: unknown, signal: AbortSignal): Promise<{ data: Uint8Array }> }
  sessionTitle: { get(session: HostSession): { title?: string } | undefined }
  agents: { get(id: string): HostAgent | undefined }
  workingDirectory: { get(session: HostSession): string | undefined }
  credentials: {
    resolve(name: string): Promise<{ value: string } | undefined>
    set(name: string, value: string): Promise<unknown>
    unset(name: string): Promise<unknown>
  }
  /** Both members came with DSH's login. */
  connection: {
    requestRejection?(request: IncomingMessage): number | undefined
    fetch?: {
      register(route: {
        path: string
        methods: ['POST']
        requestBody: 'buffered'
        fetch(request: Request): Promise<Response>
      }): () => unknown
    }
  }
  /** Newer hosts have no `register`, and read the plugin's `Config` instead. */
  settings: {
    documentPath?: string
    get?(namespace: string): unknown
    mutate(namespace: string, operations: Operation[]): Promise<unknown>
    register?(
      namespace: string,
      schema: unknown,
      options: { base: unknown },
    ): { get(): unknown; watch(changed: () => void): unknown }
  }
  commands: {
    register(command: {
      name: string
      description: string
      input: { hint: string }
      handler(call: { agent: HostAgent; rawInput: string }): Promise<CommandResult>
    }): () => void
  }
  webServer: {
    register(route: {
      kind: 'exact'
      path: string
      handler(request: IncomingMessage, response: ServerResponse): Promise<void>
    }): () => void
  }
}

export interface Events {
  'agent/created': { agent: HostAgent }
  'session/disposed': HostSession
  'loader/volatile-update': unknown
  'workspace/session-archived': { sessionId: string }
  'domain/changed': { domain: string; value?: unknown }
  'credentials/updated': unknown
  'credentials/reference-updated': unknown
}

export interface Context {
  /** The profile's folder. */
  baseUrl?: string
  llm: {
    registerAdapter(providers: string[], adapter: Adapter): () => void
    registerConfigurableProviders?(
      entries: { provider: string; displayName: string; settingsNs: string; settingsPath: string[] }[],
    ): () => void
  }
  get<Name extends keyof HostServices>(name: Name): HostServices[Name] | undefined
  inject<Name extends keyof HostServices>(
    names: [Name],
    use: (context: Context & Pick<HostServices, Name>) => void,
  ): unknown
  on<Name extends keyof Events>(name: Name, listener: (payload: Events[Name]) => void): unknown
  emit(name: 'llm/adapters-updated'): void
  effect(start: () => () => unknown): unknown
}
