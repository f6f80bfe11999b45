/** A backend's status on the settings page, which is the doctor's. */
import type { BackendDefinition } from '../../backends/definition.ts'
import type { Offer } from '../../config/form.ts'
import type { PageReply } from '../protocol.ts'
import { diagnose } from '../../doctor/checks.ts'
import { type Finding, examine, toReport } from '../../doctor/report.ts'
import type { Runtime } from '../../runtime/runtime.ts'

export async function checkStatus(
  runtime: Runtime,
  definition: BackendDefinition,
  { thorough, conflict }: { thorough: boolean; conflict: string | undefined },
): Promise<PageReply<'check'>> {
  if (!definition.options(runtime.checked()).enabled) return { state: 'off', findings: [], offers: [] }
  if (conflict) {
    return { state: 'problem', findings: [{ name: 'provider', status: 'failed', detail: conflict }], offers: [] }
  }
  const { setUp } = (await runtime.provider(definition)).backend
  let offers: Offer[] = []
  // First, since this fetches a program that is missing, and the doctor would only report it.
  const listing = await examine(definition.section, 'models', async () =>
    String((offers = (await setUp?.offers()) ?? []).length),
  )
  const checks: Finding[] =
    listing.status === 'failed'
      ? toReport([listing], runtime).checks
      : (await diagnose(runtime, [definition], { only: definition, thorough })).checks
  const failed = checks.filter(({ status }) => status === 'failed')
  const state =
    failed.length === 0
      ? checks.some(({ status }) => status === 'warning')
        ? 'warning'
        : 'ready'
      : failed.every(({ name }) => name === 'backend')
        ? 'unconfigured'
        : 'problem'
  return { state, findings: checks, offers }
}
