/** Once there is a login, OpenCode writes sessions into the database that holds it. These keep them from staying there. */
import { existsSync } from 'node:fs'
import { z } from 'zod'
import type { Connection } from '../../actors/agent/acp-connection.ts'

const sessionList = z.object({
  sessions: z.array(z.object({ sessionId: z.string(), cwd: z.string() })),
  nextCursor: z.string().nullish(),
})

/** Deletes the sessions that a crash left. A living one, of any DSH, still has its folder. */
export async function sweep(acp: Connection): Promise<void> {
  let cursor: string | null | undefined
  do {
    const page = await acp.request('session/list', cursor ? { cursor } : {}, sessionList)
    for (const { sessionId, cwd } of page.sessions) {
      if (!existsSync(cwd)) await acp.request('session/delete', { sessionId }, z.unknown())
    }
    cursor = page.nextCursor
  } while (cursor)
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
