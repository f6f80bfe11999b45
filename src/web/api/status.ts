/** A backend's status on the settings page, which is the doctor's. */
import type { BackendDefinition } from '../../backends/definition.ts'
import type { Offer } from '../../config/form.ts'
import { Fault } from '../../conversation/failure.ts'
import type { PageReply } from '../protocol.ts'
import { diagnose } from '../../doctor/checks.ts'
import { examine, nameInWords, toReport } from '../../doctor/report.ts'
import type { Visit } from './visit.ts'

export async function checkStatus(
  { plugin, runtime, reader }: Visit,
  definition: BackendDefinition,
  thorough: boolean,
): Promise<PageReply<'check'>> {
  if (!definition.options(runtime.checked()).enabled) return { state: 'off', findings: [], offers: [] }
  const { setUp } = (await runtime.provider(definition)).backend
  let offers: Offer[] = []
  // First, since this fetches a program that is missing, and the doctor would only report it.
  const listing = await examine(definition.section, 'catalog', async () => {
    const conflict = plugin.conflicts.get(definition)
    if (conflict) throw new Fault('INVALID_CONFIG', conflict)
    offers = (await setUp?.offers()) ?? []
    return undefined
  })
  const checks =
    listing.status === 'failed'
      ? toReport([listing], runtime, reader).checks
      : (await diagnose(runtime, [definition], { only: definition, thorough, reader })).checks
  // The doctor has had the models listed again.
  if (setUp && listing.status !== 'failed') offers = await setUp.offers().catch(() => offers)
  const failed = checks.filter(({ status }) => status === 'failed')
  const state =
    failed.length === 0
      ? checks.some(({ status }) => status === 'warning')
        ? 'warning'
        : 'ready'
      : failed.every(({ name }) => name === 'backend')
        ? 'unconfigured'
        : 'problem'
  const findings = checks.map((check) => ({ ...check, title: runtime.show(nameInWords(check.name), reader) }))
  return { state, findings, offers, pulse: listing.status === 'failed' ? undefined : await setUp?.pulse() }
}
