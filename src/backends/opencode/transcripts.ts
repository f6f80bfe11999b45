/** Once there is a login, OpenCode writes sessions into the database that holds it. These keep them from staying there. */
import { existsSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { z } from 'zod'
import { scratchRoot } from '../../system/scratch.ts'
import { type Endpoint, call, getJson } from './http.ts'

const sessionList = z.object({
  data: z.array(z.object({ id: z.string(), location: z.object({ directory: z.string() }) })),
})

/** Deletes the sessions that a crash left. A living one still has its scratch folder, though a DSH in a container knows it by another path. */
export async function sweep(api: Endpoint, dataDir: string, signal: AbortSignal): Promise<void> {
  const { data } = sessionList.parse(await getJson(api, '/api/session?limit=1000', signal))
  for (const { id, location } of data) {
    const scratch = join(scratchRoot(dataDir), basename(dirname(location.directory)))
    if (!existsSync(scratch)) await buffer(call(api, 'DELETE', `/api/session/${id}`, { signal }))
  }
}

/** A deleted row's bytes stay in the file until it is compacted. No row is read. */
export async function compact(file: string): Promise<void> {
  const { DatabaseSync } = await import('node:sqlite')
  const database = new DatabaseSync(file)
  try {
    database.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)')
  } finally {
    database.close()
  }
}
