/** How the simulated kiro-cli behaves. Where public sources disagree about the real one, both readings are here. */
import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

export interface Switches {
  /** Where the scripted model is. */
  modelUrl?: string
  version?: string
  /** A build from which the V2 engine has been removed. */
  noV2?: boolean
  /** On a machine that cannot run V3: its server dies for want of glibc or without a word, or V2 answers in its place. */
  noV3?: 'dies' | 'answersAsV2' | 'crashes' | 'crashes once'
  acpVersion?: number
  signedOut?: boolean
  /** Signed out, though `whoami` passed: the launcher answers `initialize` itself, as 3.1.0 does. */
  launcherAnswers?: boolean
  /** The service rejects the token. V3 then never lists a model, and may or may not show the error. */
  rejectedToken?: 'silent' | 'shown'
  /** The login does not survive a private KIRO_HOME. */
  loginNeedsOwnHome?: boolean
  listModels?: 'hang' | 'fail'
  /** Runs the agent as a grandchild, and does not pass signals on. */
  launcher?: boolean
  /** Ignores SIGTERM and the end of stdin. */
  stubborn?: boolean
  /** Falls back to the default agent: with a notice, without one, or while echoing the profile's name as its mode. */
  ignoreProfile?: 'notice' | 'silent' | 'echo'
  /** V2 sends `commands/available` before the response to `session/new`. */
  commandsFirst?: boolean
  /** V3 confirms `session/set_mode` before its response, or never. By default it does so after. */
  modeSwitch?: 'confirmed first' | 'unconfirmed'
  /** The first list of tools is the default profile's, even where ours was named from the start. */
  listsDefaultsFirst?: boolean
  /** The answer about the balance: none, an error, or these fields in place of the usual ones. */
  usage?: 'never' | 'refused' | object
  lateModelOption?: boolean
  /** The list of tools: not sent, without its entries, with one that cannot be read, or with built-ins under our profile. */
  toolList?: 'never' | 'empty frame' | 'odd entry' | 'shell' | 'read'
  /** From `forbidden` on, these are V3's ways to say that MCP is forbidden, or that the policy is unknown. On V2 they are all `disabled`. */
  mcp?: 'late' | 'never' | 'failed' | 'disabled' | 'forbidden' | 'filtered' | 'policy' | 'unfetched' | 'unfetched state'
  /** V3 ignores `neverDefer`, and loads each tool at its first use. */
  defersTools?: boolean
  /** V3 ignores `disableAutoCompaction`. */
  compactsAnyway?: boolean
  /** V3 ignores `versionNegotiation`, and sends `server/discover` first. */
  discovers?: boolean
  /** Cuts a prompt at 400,000 bytes in silence, as its predecessor did. */
  cutsPrompts?: boolean
  /** How `session/load` goes wrong. With `strict`, an unknown id is an error and not an empty session. */
  load?: 'loses profile' | 'hangs' | 'strict' | 'unmarked' | 'unsupported'
  /** Real frames to play in place of its own. See `recording.ts`. */
  recording?: string
  mcpProtocol?: string
  /** How long it waits for a tool. */
  deadlineMs?: number
  /** How it lets go of a request, at its deadline or on a cancel. */
  drop?: 'close' | 'notify' | 'leave'
  sequential?: boolean
  /** V2 announces an MCP call without metadata, as builds before 2.27 may. */
  bareCalls?: boolean
  announce?: 'late' | 'never'
  /** Between one call of a batch and the next, at the bridge. */
  staggerMs?: number
  /** Until this switch is turned off. */
  secondCallWaits?: boolean
  /** Asks before every MCP call, with or without the metadata that names the server. */
  askPermission?: 'named' | 'bare'
  /** V3 cuts results over 30,000 characters. */
  cutResults?: boolean
  /** How long a cancel takes to have effect. */
  cancelMs?: number
  /** Never answers a prompt that is cancelled with a call parked. */
  hangOnCancel?: boolean
  /** Sends a chunk after the response to a prompt, on SIGUSR2. */
  lateChunk?: boolean
  /** Log lines, `null` and split UTF-8 on stdout, and heavy stderr. */
  noisy?: boolean
  startMs?: { initialize: number; session: number }
  neverAnswers?: string
  /** Exits 0 on this method. */
  exitsOn?: string
  /** Closes its stdin on this method, and lives on. */
  deafensOn?: string
  /** Its deadline falls just as the first result of a session is written. */
  losesFirstResult?: boolean
  rejectsRef?: boolean
  rejectsImages?: boolean
  /** V3 names its errors as one source has it for 3.0. */
  otherErrorNames?: boolean
  /** The shell answers `--version` and a signed-in `whoami`, which saves starting Node. They miss the journal. */
  quickChecks?: boolean
}

const folder = process.env.KIRO_SIMULATOR ?? ''

export const readSwitches = (): Switches => JSON.parse(readFileSync(join(folder, 'switches.json'), 'utf8'))

/** What happened, for tests to check from outside. */
export function record(what: string, detail: object = {}) {
  appendFileSync(join(folder, 'journal.jsonl'), `${JSON.stringify({ what, pid: process.pid, ...detail })}\n`)
}
