/** What a backend gives the rest of the plugin, and what it is given. */
import type { CallbackActorLogic } from 'xstate'
import type { GatewayCommand } from '../../machines/request.ts'
import type { Driver } from '../actors/agent/driver.ts'
import type { Inspect } from '../actors/root.ts'
import type { Change } from '../config/change.ts'
import type { Offer, ProviderEdit, ShownProvider } from '../config/form.ts'
import type { Settings } from '../config/schema.ts'
import type { ImageStore } from '../conversation/images.ts'
import type { StepRequest, Usage } from '../conversation/step.ts'
import type { Commands } from '../system/commands.ts'
import type { Tap } from '../system/json.ts'
import type { Scope } from '../system/scope.ts'
import type { Freshness, Model } from './catalog.ts'

export interface Environment<Options> {
  /** Ends with the plugin. */
  scope: Scope
  /** These two are read at each use, so that a change needs no restart. */
  settings: () => Settings
  options: () => Options
  env: NodeJS.ProcessEnv
  /** The name of DSH's profile, if it is known. */
  profile: string | undefined
  /** One of the backend's `keyNames`, from the environment or from DSH's credential store. */
  key: (name: string) => string | undefined
  /** Sees each message to and from the CLI, for the doctor's wire trace. */
  tap: Tap | undefined
  /** For a chart that the backend runs itself: shows it in the inspector, under that name. */
  watch: (chart: string) => Inspect
  reportBug: (bug: unknown) => void
  /** To be called when its list of models may have changed. */
  modelsChanged: () => void
}

export interface Warning {
  warning: string
}

/** A line of the doctor's report. It throws, with the fix, if the check fails. */
export interface Check {
  name: string
  /** The checks after it can run even if it fails. */
  standsAlone?: boolean
  run(): Promise<string | Warning>
}

export interface UsableModel extends Model {
  /** Whether the catalog has it. */
  listed: boolean
  /** For a backend that reports real token counts: what a step cost in dollars, if the price is known. */
  costOf?: (usage: Usage) => number | undefined
}

/** What the settings page can do with a backend whose providers the user declares. */
export interface ProviderSettings {
  providers(): ShownProvider[]
  /** Every model, allowed or not. */
  offers(): Promise<Offer[]>
  /** The percentage of a download that is under way. */
  downloaded(): number | undefined
  test(edit: ProviderEdit): Promise<{ offers: Offer[]; problem: string | undefined }>
  put(edit: ProviderEdit): Change
  remove(name: string): Change
  allow(ticks: Record<string, boolean>): Promise<Change>
}

export interface NextStep {
  request: StepRequest
  signal: AbortSignal
}

interface Common {
  /** While the user has given it nothing to work with: what is missing, and how to supply it. */
  missingSetUp(): Promise<string | undefined>
  /** The variables that it takes keys from. */
  keyNames(): string[]
  commands(): Commands
  setUp?: ProviderSettings
  /** The models to offer. */
  models(freshness: Freshness): Promise<Model[]>
  /** Throws if the model may not be used. With `step`, that request follows, so a local server may load the model now. */
  model(id: string, step?: NextStep): Promise<UsableModel>
  /** Checks on the program and its login, in order. Only `thorough` ones may have a local server load a model. */
  checks(thorough: boolean): Check[]
}

/** A CLI that keeps its own history, and is driven over ACP. See the `session` chart. */
export interface AgentBackend extends Common {
  kind: 'agent'
  driver: Driver
  /** A digest of the settings that an agent is started with. When it changes, running agents are rebuilt. */
  setup(): string
}

/** A CLI that makes one model request with content of our choosing. See the `request` chart. */
export interface GatewayBackend extends Common {
  kind: 'gateway'
  /** The `gateway` actor of one request. Closing `scope` cancels the request. */
  requestActor(request: StepRequest, images: ImageStore, scope: Scope): CallbackActorLogic<GatewayCommand>
  /** The process that all requests share. After `start` it runs for a few seconds, and after `prewarm` until it is idle. */
  server: { readonly running: number; start(): void; prewarm(): void; stop(): Promise<void> }
}

export type Backend = AgentBackend | GatewayBackend
