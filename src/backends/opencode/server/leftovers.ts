/** Deletes our sessions from the login's database. OpenCode stores sessions and logins in the same file. */
import { existsSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import * as z from 'zod'
import { maybe } from '../../../system/json.ts'
import { scratchRoot } from '../../../system/scratch.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import { type ServerAddress, call, getJson } from './http.ts'
import { AGENT } from '../plugin/protocol.ts'

const sessionList = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      agent: maybe(z.string()),
      title: maybe(z.string()),
      location: z.object({ directory: z.string() }),
    }),
  ),
})

/** Deletes the sessions that a crash left. A session in use still has its scratch folder, although a DSH in a container sees that folder under another path. */
export async function sweep(
  api: ServerAddress,
  { settings: { dataDir }, own }: OpenCodeConfig,
  signal: AbortSignal,
): Promise<void> {
  const { data } = sessionList.parse(await getJson(api, '/api/session?limit=1000', signal))
  for (const { id, agent, title, location } of data) {
    const named = agent === AGENT ? /^DSH (\d+-\S+)$/.exec(title ?? '')?.[1] : undefined
    // The user's own database is full of their sessions.
    if (!named && own) continue
    const scratch = join(scratchRoot(dataDir), named ?? basename(dirname(location.directory)))
    if (!existsSync(scratch)) await buffer(call(api, `/api/session/${id}`, { method: 'DELETE', signal }))
  }
}
