/**
 * The folders in which agents keep their sessions, so that a chat can be loaded after its process has gone. A chat has
 * one `checkpoint.json`, which names the folder that matches DSH's history. Any other folder is removed once unused.
 */
import { randomUUID } from 'node:crypto'
import { rmSync } from 'node:fs'
import { readdir, rmdir, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import * as z from 'zod/mini'
import type { Settings } from '../../config/schema.ts'
import { LATEST, keyDigest } from '../../conversation/checkpoint.ts'
import { digest } from '../../conversation/digest.ts'
import type { LaunchKey } from '../../conversation/request.ts'
import { readJson, writeJson } from '../../system/files.ts'
import type { Scope } from '../../system/scope.ts'
import { countOwners, makeOwnedFolder, remove } from '../../system/scratch.ts'

const MAX_AGE_MS = 7 * 24 * 3_600_000
const MAX_TOTAL_BYTES = 256 * 2 ** 20

const savedSchema = z.object({
  format: z.literal(1),
  folder: z.uuid(),
  savedAt: z.number(),
  key: z.string(),
  checkpoint: z.string(),
  /** That of the tags in the transcript. */
  marker: z.string().check(z.regex(/^[\da-f]{10}$/)),
  /** The backend's own. */
  session: z.unknown(),
})

type Saved = Pick<z.infer<typeof savedSchema>, 'checkpoint' | 'marker' | 'session'>

export interface Transcript {
  folder: string
  /** What to load, if anything. */
  saved: Saved | undefined
  save(key: LaunchKey, saved: Saved): void
  discardCheckpoint(): void
}

/** Holds a folder until the scope ends: the chat's last, if it is at that checkpoint and free, and otherwise a new one. */
export type OpenTranscript = (
  scope: Scope,
  key: LaunchKey,
  checkpoint: string | undefined,
) => Promise<Transcript | undefined>

const rootOf = (dataDir: string): string => join(dataDir, 'transcripts')
const fileOf = (chat: string): string => join(chat, 'checkpoint.json')
const ownersOf = (folder: string): string => join(folder, 'owners')
const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => [])

export function transcriptsOf(settings: () => Settings, provider: string, sessionId: string): OpenTranscript {
  return async (scope, key, checkpoint) => {
    const { dataDir, keepTranscripts } = settings()
    if (!keepTranscripts) return undefined
    const chat = join(rootOf(dataDir), digest(provider, sessionId))
    scope.defer(() => sweepTranscripts({ ...settings(), dataDir }))

    const last = readJson(fileOf(chat), savedSchema)
    const wanted = last?.key === keyDigest(key) && (checkpoint === LATEST || checkpoint === last.checkpoint)
    const saved = wanted && (await tryToHold(scope, join(chat, last.folder))) ? last : undefined
    const folder = join(chat, saved?.folder ?? randomUUID())
    if (!saved) makeOwnedFolder(scope, ownersOf(folder))

    let mayHaveCheckpoint = true
    return {
      folder,
      saved,
      save(current, state) {
        const stored = { format: 1, folder: basename(folder), savedAt: Date.now(), key: keyDigest(current), ...state }
        mayHaveCheckpoint = writeJson(fileOf(chat), stored)
      },
      discardCheckpoint() {
        if (mayHaveCheckpoint) rmSync(fileOf(chat), { force: true })
        mayHaveCheckpoint = false
      },
    }
  }
}

/** Two that try at once may both fail, and cannot both succeed. */
async function tryToHold(scope: Scope, folder: string): Promise<boolean> {
  const mine = makeOwnedFolder(scope, ownersOf(folder))
  const alone = (await countOwners(ownersOf(folder))) === 1
  if (!alone) await remove(mine)
  return alone
}

/** Removes all that no process holds and that cannot be loaded, is too old, or is beyond the total size. */
export async function sweepTranscripts({ dataDir, keepTranscripts }: Settings): Promise<void> {
  const chats = (await namesIn(rootOf(dataDir))).map((name) => {
    const chat = join(rootOf(dataDir), name)
    return { chat, saved: readJson(fileOf(chat), savedSchema) }
  })
  let total = 0
  for (const { chat, saved } of chats.sort((a, b) => (b.saved?.savedAt ?? 0) - (a.saved?.savedAt ?? 0))) {
    const isRecent = keepTranscripts && saved !== undefined && Date.now() - saved.savedAt < MAX_AGE_MS
    const size = isRecent ? await sizeOf(join(chat, saved.folder)) : Infinity
    const fits = total + size <= MAX_TOTAL_BYTES
    if (fits) total += size
    await clear(chat, fits ? saved?.folder : undefined)
  }
}

async function clear(chat: string, kept: string | undefined): Promise<void> {
  let inUse = kept !== undefined
  for (const name of await namesIn(chat)) {
    const folder = join(chat, name)
    if (name === kept || name.startsWith(basename(fileOf(chat)))) continue
    if ((await countOwners(ownersOf(folder))) > 0) inUse = true
    else await remove(folder)
  }
  if (inUse) return
  await remove(fileOf(chat))
  await rmdir(chat).catch(() => {}) // An agent has just started there.
}

async function sizeOf(folder: string): Promise<number> {
  const names = await readdir(folder, { recursive: true }).catch(() => [])
  const sizes = names.map((name) =>
    stat(join(folder, name)).then(
      ({ size }) => size,
      () => 0,
    ),
  )
  return (await Promise.all(sizes)).reduce((sum, size) => sum + size, 0)
}
