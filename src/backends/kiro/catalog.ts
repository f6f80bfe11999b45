/** Kiro's list of models, which comes from `kiro-cli chat --list-models`. */
import { join } from 'node:path'
import { digest } from '../../conversation/digest.ts'
import { say } from '../../messages/text.ts'
import { writeJson } from '../../system/files.ts'
import type { Services } from '../backend.ts'
import { Catalog } from '../catalog.ts'
import { type Model, modelSchema } from '../model.ts'
import { RETRY_MS, type StoredList, freshMsOf, readStoredList, renewed } from '../stored-list.ts'
import { KiroCli, commandTimeoutOf } from './cli.ts'
import { toModel } from './models.ts'
import { type KiroConfig, accountOf } from './options.ts'

export type KiroCatalog = Catalog<StoredList<Model>>

export function kiroCatalog(config: KiroConfig, services: Services): KiroCatalog {
  const { settings, options } = config
  const file = join(settings.dataDir, 'cache', 'kiro-models.json')
  const setup = digest(options.cliPath, ...accountOf(config))
  const message = say`Kiro CLI did not list its models in time. Try "kiro-cli chat --list-models" in a terminal.`
  // It checks the login, and then lists the models.
  const fetchTimeoutMs = 2 * commandTimeoutOf(config)
  const catalog: KiroCatalog = new Catalog(
    {
      name: 'Kiro',
      isCheap: false,
      limits: { fetchTimeoutMs, loadTimeoutMs: 0, retryMs: RETRY_MS, timeout: { code: 'TIMEOUT', message } },
      stored: readStoredList(file, setup, modelSchema),
      freshMs: (list) => freshMsOf(list, options.modelCacheTtlSeconds * 1000, Date.now()),
      async fetch({ scope, previous, asked }) {
        asked()
        const cli = new KiroCli(config, scope, { isUnderChart: true })
        const listed = await cli.listModels().catch(async (error: unknown) => {
          await cli.version() // If the program is not Kiro CLI at all, that is the cause to report.
          throw error
        })
        const models = listed.map((each) => toModel(each, previous?.models ?? []))
        return renewed(previous, { setup, fetchedAt: Date.now(), models })
      },
      published(list) {
        // A list of earlier settings must not replace the current one on disk.
        if (!catalog.isRetired) writeJson(file, list)
        services.modelsChanged()
      },
    },
    services,
  )
  return catalog
}
