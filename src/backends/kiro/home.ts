/** The private folder and the environment that one Kiro process runs in. */
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import * as z from 'zod'
import { Fault, messageOf } from '../../conversation/failure.ts'
import { say } from '../../messages/text.ts'
import type { Command } from '../../system/child.ts'
import { writePrivate } from '../../system/files.ts'
import { bypassProxyForLoopback, pickVariables, thisComputer } from '../../system/programs.ts'
import type { Scope } from '../../system/scope.ts'
import { makeScratch, remove } from '../../system/scratch.ts'
import { API_KEY, type KiroConfig } from './options.ts'

export const PROFILE = 'dsh-local-agents'

export interface KiroHome extends Omit<Command, 'program' | 'args'> {
  /** Whether the user has turned Kiro's telemetry off. */
  refusesTelemetry(): boolean
  writeProfile(profile: object): void
}

const OVERRIDES = {
  'chat.disableInheritingDefaultResources': true,
  'chat.disableAutoCompaction': true,
  'chat.defaultAgent': PROFILE,
  'toolSearch.enabled': false,
  'app.disableAutoupdates': true,
}

/** V3's switches for model calls that DSH did not ask for: a title, a recap, loading a tool, and another model's try. */
const NO_EXTRA_CALLS = {
  KIRO_DISABLE_SESSION_TITLE_LLM: 'true',
  KIRO_DISABLE_RECAP: 'true',
  KIRO_FEATURE_TOOL_LOAD_ENABLED: 'false',
  KIRO_FEATURE_MODEL_FALLBACK_AVAILABILITY_ENABLED: 'false',
  KIRO_FEATURE_MODEL_FALLBACK_REFUSAL_ENABLED: 'false',
  KIRO_FEATURE_MODEL_FALLBACK_AUTO_REFUSAL_ENABLED: 'false',
}

const SECRET = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|^DSH_|^DEEPSEEK_/i

/**
 * `shared` keeps the user's KIRO_HOME, for an installation whose login does not survive a private one. `kept` is a
 * folder that outlives the process. Kiro finds a session by its working folder, so that is kept there too.
 */
export function makeHome(scope: Scope, { env, keys, settings }: KiroConfig, shared: boolean, kept?: string): KiroHome {
  const scratch = makeScratch(scope, settings.dataDir)
  const cwd = join(kept ?? scratch, 'work')
  const kiroHome = shared ? join(cwd, '.kiro') : join(kept ?? scratch, 'home')
  if (kept) scope.defer(() => removeAllButSessions(kiroHome))
  const agents = join(kiroHome, 'agents')
  mkdirSync(cwd, { recursive: true })
  const own = shared ? {} : usersSettings(env)
  writePrivate(join(kiroHome, 'settings', 'cli.json'), JSON.stringify({ ...own, ...OVERRIDES }))
  return {
    scratch,
    cwd,
    refusesTelemetry: () =>
      Boolean(env.KIRO_DISABLE_TELEMETRY) || String(usersSettings(env)['telemetry.enabled']) === 'false',
    env: {
      ...bypassProxyForLoopback(pickVariables(env, (name) => !SECRET.test(name))),
      [API_KEY]: keys[API_KEY],
      ...NO_EXTRA_CALLS,
      // We may kill the process at any moment, also in the middle of an update.
      KIRO_NO_AUTO_UPDATE: '1',
      ...(shared ? {} : { KIRO_HOME: kiroHome }),
      KIRO_AGENT_CONFIG_DIR: shared ? agents : undefined,
      KIRO_CHAT_LOG_FILE: join(scratch, 'kiro.log'),
    },
    writeProfile: (profile) =>
      writePrivate(join(agents, `${PROFILE}.json`), JSON.stringify({ name: PROFILE, ...profile })),
  }
}

async function removeAllButSessions(kiroHome: string): Promise<void> {
  const names = await readdir(kiroHome).catch(() => []) // The user has deleted it.
  await Promise.all(names.filter((name) => name !== 'sessions').map((name) => remove(join(kiroHome, name))))
}

/** Running without them would undo the user's telemetry and content-sharing opt-outs, so a broken file is an error. */
function usersSettings(env: NodeJS.ProcessEnv): Record<string, unknown> {
  const file = join(env.KIRO_HOME || join(thisComputer(env).home, '.kiro'), 'settings', 'cli.json')
  if (!existsSync(file)) return {}
  try {
    const text = new TextDecoder().decode(readFileSync(file))
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text.trim() || '{}'))
  } catch (error) {
    const cause =
      error instanceof SyntaxError || error instanceof z.ZodError ? say`it is not a JSON object` : messageOf(error)
    throw new Fault(
      'INVALID_CONFIG',
      say`Your Kiro privacy settings cannot be carried over from ${file}: ${cause}. Repair that file.`,
    )
  }
}
