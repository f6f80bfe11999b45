/** How steps are run. There is one runner for each kind of backend, and only `provider.ts` knows which it has. */
import type { Driver } from '../actors/agent/driver.ts'
import type { Bridge } from '../actors/bridge/server.ts'
import type { Inspect } from '../actors/root.ts'
import type { Backend } from '../backends/backend.ts'
import type { CommonOptions, Settings } from '../config/schema.ts'
import type { ReadImage } from '../conversation/images.ts'
import type { StepRequest, StepSink } from '../conversation/step.ts'
import type { Scope } from '../system/scope.ts'
import type { ChatStatus } from './chat-status.ts'

/** The settings that a step began with, and the backend under them. */
export interface Snapshot<Kind extends Backend = Backend> {
  backend: Kind
  settings: Settings
  options: CommonOptions
}

export interface Step<Kind extends Backend = Backend> extends Snapshot<Kind> {
  /** The DSH session's id. A side request has one of its own. */
  id: string
  isSideRequest: boolean
  request: StepRequest
  model: Awaited<ReturnType<Kind['model']>>
  status: ChatStatus
  sink: StepSink
  /** DSH's Stop. One signal serves a whole DSH turn, so it also fires between steps. */
  signal: AbortSignal | undefined
}

export interface ProbeTarget {
  scope: Scope
  dataDir: string
  bridge: Bridge
  driver: Driver
  model: string
  timeoutMs: number
  charge: (credits: number) => void
}

export interface OpenedChat<Kind extends Backend = Backend> extends Snapshot<Kind>, Pick<Step, 'id' | 'status'> {
  modelId: string
  effort: string | undefined
}

export interface Runner {
  /** Returns the function to call when DSH has stopped reading, whether or not the step has ended. */
  run(step: Step): () => void
  /** Gets ready for a chat that DSH has opened. It sends nothing to a model. */
  prewarm(chat: OpenedChat): Promise<void>
  /** Ends what it holds for one session, or for all of them. */
  release(id: string): void
  releaseAll(): void
  /** Resolves when no process is left. */
  close(): Promise<void>
  /** What the doctor needs to start an agent by itself. A gateway has none. */
  probeTarget?(snapshot: Snapshot, model: string): Omit<ProbeTarget, 'charge'>
}

/** What DSH knows of a session. On the web, `process.cwd()` is not the session's folder. */
export interface ChatFacts {
  cwd: string
  isSubagent: boolean
  /** For a subagent: the session that started it. A fork has a parent too, but is a chat of its own. */
  parent?: string | undefined
  /** DSH is running no turn of it. */
  isAtRest: boolean
}

/** What a runner is given, for one backend. */
export interface RunnerContext {
  provider: string
  section: string
  /** The latest settings, for housekeeping in the data folder. A step has its own. */
  settings: () => Settings
  scope: Scope
  readImage: ReadImage
  chatFacts: (sessionId: string | undefined) => ChatFacts
  /** Records one root chart under a session's id. */
  watch: (id: string, chart: string) => Inspect
  /** Records what no chart sees. */
  note: (id: string, event: string, detail?: Record<string, string>) => void
  reportCrash: (id: string, chart: string, bug: unknown) => void
}
