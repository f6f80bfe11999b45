/** Why OpenCode's process ended, or was stopped. */
import { Fault } from '../../../conversation/failure.ts'
import { type Text, say } from '../../../messages/text.ts'
import type { Exit } from '../../../system/child.ts'
import { withoutKeys } from '../../../system/secrets.ts'
import { excerpt } from '../../error-table.ts'
import { option } from '../config/options.ts'
import type { Program } from './program.ts'
import { VERSION } from './release.ts'

export function explainExit({ status, stderr }: Exit, secrets: readonly string[]): Fault {
  const said = excerpt(withoutKeys(stderr, secrets))
  return new Fault(
    'TRANSPORT',
    say`OpenCode ended unexpectedly (${status}). Send your message again.${said && say` (${said})`}`,
  )
}

export function isolationFault(finding: Text, program: Program | undefined): Fault {
  const fix =
    program?.source === 'settings'
      ? say`Install OpenCode ${VERSION} ("npm install -g @opencode/cli@${VERSION}") and point ${option('opencodePath')} at it, or empty that setting to have it downloaded.`
      : program?.source === 'own'
        ? say`Upgrade your OpenCode to ${VERSION} or later, or turn off ${option('useOwnSetup')}.`
        : say`Report this with the output of "/agents doctor".`
  return new Fault(
    'ISOLATION_FAILED',
    say`OpenCode ${program?.version ?? ''} was stopped, because only DSH may run tools and ${finding}. ${fix}`,
  )
}
