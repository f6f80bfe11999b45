/** What a backend gives the rest of the plugin, and what it is given. */
import type { CallbackActorLogic } from 'xstate'
import type { GatewayCommand } from '../../machines/request.ts'
import type { Driver } from '../actors/agent/driver.ts'
import type { Inspect } from '../actors/root.ts'
import type { Change } from '../config/change.ts'
import type { Offer, ProviderEdit, ShownProvider } from '../config/form.ts'
import type { Settings } from '../config/schema.ts'
import type { Account, Invitation, SignInRequest } from '../config/sign-in-form.ts'
import type { Failure } from '../conversation/failure.ts'
import type { ImageStore } from '../conversation/images.ts'
import type { StepRequest, Usage } from '../conversation/step.ts'
import type { Text, Words } from '../messages/text.ts'
import type { Commands } from '../system/commands.ts'
import type { RecordWire } from '../system/json.ts'
import type { Scope } from '../system/scope.ts'
import type { Balance } from './balance.ts'
import type { Model } from './model.ts'

/** What a backend can use for as long as the plugin is loaded. */
export interface Services {
  /** Ends with the plugin. */
  scope: Scope
  /** For `doctor --live`, which saves the traffic with the CLI. */
  record: RecordWire | undefined
  /** Shows a chart that the backend runs itself in the inspector. `actor` tells several of one chart apart. */
  watch: (chart: string, actor?: string) => Inspect
  reportBug: (bug: unknown) => void
  /** To be called when its list of models may have changed. */
  modelsChanged: () => void
}

/** The settings at one moment. A change makes a new value, so a step keeps the one that it began with. */
export interface Configuration<Options> {
  readonly settings: Settings
  readonly options: Options
  /** The values of the backend's `keyNames`, from the environment or from DSH's credential store. */
  readonly keys: Readonly<Record<string, string | undefined>>
  readonly env: NodeJS.ProcessEnv
  /** The name of DSH's profile, if it is known. */
  readonly profile: string | undefined
}

export interface Warning {
  warning: Text
}

/** A line of the doctor's report. It throws, with the fix, if the check fails. If it gives nothing, the line is left out. */
export interface Check {
  name: string
  /** The checks after it can run even if it fails. */
  standsAlone?: boolean
  run(): Promise<Text | Warning | undefined>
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
  /** Changes when one of the user's own servers goes down, comes up or lists other models. It asks no hosted provider. */
  pulse(): Promise<string>
  /** The percentage of a download that is under way. */
  downloaded(): number | undefined
  test(edit: ProviderEdit): Promise<{ offers: Offer[]; problem: Words | undefined }>
  put(edit: ProviderEdit): Change
  remove(name: string): Change
  afterSignOut(provider: string): Change
  /** `change` holds the other edits of the same save. */
  allow(ticks: Record<string, boolean>, change: Change): Promise<Change>
  /** Absent while the logins are not the plugin's to change. */
  accounts: Accounts | undefined
}

export interface SignInState {
  provider?: string
  /** The state of the `sign-in` chart, or `none`. */
  state: string
  invitation?: Invitation | undefined
  failure?: Failure | undefined
}

/** Logins that the backend's CLI makes and keeps. One sign-in runs at a time. */
export interface Accounts {
  hasLogin: boolean
  list(): Promise<Account[]>
  signIn(request: SignInRequest): void
  state(): SignInState
  paste(code: string): void
  cancel(): void
  signOut(provider: string): Promise<void>
}

/**
 * `now` waits for a new fetch. `usual` takes the list that there is, and has an old one renewed. `kept` is the same,
 * but starts no program to renew a list.
 */
export type Freshness = 'now' | 'usual' | 'kept'

export interface Reading {
  signal?: AbortSignal | undefined
  /** Called if the reader has to wait. */
  onWait?: (() => void) | undefined
}

export interface ModelLookup extends Reading {
  /** The step that follows, if one does. A local server may then load the model. */
  request?: StepRequest | undefined
}

/** A backend under one `Configuration`. */
interface Common {
  /** Whether a file that it was configured from has changed since, such as a key's or a login's. */
  isOutdated?(): boolean
  /** Called when another has taken its place. Steps that began with it still use it. */
  retire?(): void
  /** While the user has given it nothing to work with: what is missing, and how to supply it. */
  missingSetUp(): Promise<Text | undefined>
  commands(): Commands
  /** For a trace: the version of the CLI that last ran, and its engine if it has several. */
  versions(): { cli?: string; engine?: string }
  setUp?: ProviderSettings
  /** The models to offer. */
  models(freshness: Freshness): Promise<readonly Model[]>
  /** Throws if the model may not be used. */
  model(id: string, lookup?: ModelLookup): Promise<UsableModel>
  /** What is left of the user's plan, if the CLI says so within a few seconds. It never rejects. */
  balance?(): Promise<Balance | undefined>
  /** Checks on the program and its login, in order. Only `thorough` ones may have a local server load a model. */
  checks(thorough: boolean): Check[]
}

/** A CLI that keeps its own history, and is driven over ACP. See the `session` chart. */
export interface AgentBackend extends Common {
  kind: 'agent'
  driver: Driver
  /** A digest of the settings that an agent is started with. When it changes, running agents are rebuilt. */
  setup: string
}

export interface GatewayModel extends UsableModel {
  /** The `gateway` actor of one request. Closing `scope` cancels the request. */
  requestActor(request: StepRequest, images: ImageStore, scope: Scope): CallbackActorLogic<GatewayCommand>
}

/** A CLI that makes one model request with content of our choosing. See the `request` chart. */
export interface GatewayBackend extends Common {
  kind: 'gateway'
  model(id: string, lookup?: ModelLookup): Promise<GatewayModel>
  /** The process that all requests share. After `start` it runs for a few seconds, and after `prewarm` until it is idle. */
  server: { start(): void; prewarm(): void; stop(): Promise<void> }
}

export type Backend = AgentBackend | GatewayBackend
