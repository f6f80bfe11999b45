/** Why OpenCode's process ended, or was stopped. */
import { Fault } from '../../../conversation/failure.ts'
import type { Exit } from '../../../system/child.ts'
import { withoutKeys } from '../../../system/secrets.ts'
import { excerpt } from '../../error-table.ts'
import type { Program } from './program.ts'
import { VERSION } from './release.ts'

export function explainExit({ status, stderr }: Exit, secrets: readonly string[]): Fault {
  const said = excerpt(withoutKeys(stderr, secrets))
  return new Fault('TRANSPORT', `OpenCode ended unexpectedly (${status}). ${said}`.trim())
}

export function isolationFault(finding: string, program: Program | undefined): Fault {
  const fix =
    program?.source === 'settings'
      ? `Install OpenCode ${VERSION} ("npm install -g @opencode/cli@${VERSION}") and point opencode.opencodePath at it, or empty that setting to have it downloaded.`
      : program?.source === 'own'
        ? `Upgrade your OpenCode to ${VERSION} or later, or turn off opencode.useOwnSetup.`
        : 'Report this with the output of "/agents doctor".'
  return new Fault(
    'ISOLATION_FAILED',
    `OpenCode ${program?.version} was stopped, because only DSH may run tools and ${finding}. ${fix}`,
  )
}
