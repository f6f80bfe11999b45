/** OpenCode's settings, resolved once for each change into a value that never changes. */
import { statSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { expandHome } from '../../../config/paths.ts'
import { digest } from '../../../conversation/digest.ts'
import { type Text, advice, say, sentences } from '../../../messages/text.ts'
import { readText } from '../../../system/files.ts'
import { thisComputer } from '../../../system/programs.ts'
import type { Configuration } from '../../backend.ts'
import { damagedLogin, loginDatabase, loginStamp, wasDamaged } from '../login/database.ts'
import { type OpenCodeOptions, option } from './options.ts'
import { type OwnOpenCode, findOwnOpenCode, ownOpenCodeHint } from './own-opencode.ts'
import { type Providers, entriesOf, readProviders } from './providers.ts'

export interface OpenCodeConfig extends Configuration<OpenCodeOptions>, Providers {
  /** The user's own OpenCode, with `useOwnSetup`. */
  readonly own: OwnOpenCode | undefined
  /** Whether OpenCode may hold a key that we never see. */
  readonly hasLogin: boolean
  /** Whether the user has given OpenCode anything to work with. */
  readonly isSetUp: boolean
  /** A digest of all that OpenCode's process is started with. Two configs with the same one share a process. */
  readonly processId: string
  /** Whether a key's file, the login or the user's own OpenCode config has changed since. */
  isOutdated(): boolean
}

export function resolveConfig(configuration: Configuration<OpenCodeOptions>): OpenCodeConfig {
  const { settings, options, keys, env } = configuration
  const { opencodePath, useOwnSetup, passEnv } = options
  const ownNow = (): OwnOpenCode | undefined => (useOwnSetup ? findOwnOpenCode(env) : undefined)
  const own = ownNow()
  // Each file's time is taken before the file is read, so that no change can slip between the two.
  const files = new Map((own?.configs ?? [loginStamp(settings)]).map((path) => [path, changedAt(path)]))
  const login = [...files.values()]
  const read = readProviders(options, {
    variable: (name) => keys[name],
    file(name) {
      const path = expandHome(name, thisComputer(env).home)
      if (!files.has(path)) files.set(path, changedAt(path))
      return { path, text: readText(path) }
    },
  })
  const hasLogin = useOwnSetup || login[0] !== undefined
  return {
    ...configuration,
    ...read,
    secrets: [...read.secrets, ...passEnv.flatMap((name) => keys[name] ?? [])],
    own,
    hasLogin,
    isSetUp: entriesOf(options).length > 0 || passEnv.length > 0 || hasLogin,
    processId: digest(settings.dataDir, opencodePath, options.providers, keys, read.secrets, own, login),
    isOutdated: () => [...files].some(([path, at]) => changedAt(path) !== at) || !isDeepStrictEqual(ownNow(), own),
  }
}

function changedAt(path: string): number | undefined {
  try {
    return statSync(path).ctimeMs
  } catch {
    return undefined
  }
}

/** The ways to give OpenCode a provider or a key, on this computer. */
export function adviceFor({ env, settings, options }: OpenCodeConfig): Text {
  if (options.useOwnSetup) return say`Set the provider up in your own OpenCode, or under ${option('providers')}.`
  if (wasDamaged(loginDatabase(settings))) return damagedLogin(settings)
  const fix = advice(
    say`Press "Sign in" or "Add provider".`,
    say`Give a provider or its key under opencode.providers, or run "dsh-llm-local-agents opencode login".`,
  )
  return sentences(fix, ownOpenCodeHint(env))
}
