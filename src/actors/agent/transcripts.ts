/**
 * The folders in which agents keep their sessions, so that a chat can be loaded after its process has gone. A chat has
 * one `checkpoint.json`, which names the folder that matches DSH's history. Any other folder is removed once unused.
 */
import { createHash, randomUUID } from 'node:crypto'
import { existsSync, rmSync } from 'node:fs'
import { readFile, readdir, rmdir, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import * as z from 'zod/mini'
import type { Settings } from '../../config/schema.ts'
import { LATEST, keyDigest } from '../../conversation/checkpoint.ts'
import { digest } from '../../conversation/digest.ts'
import type { LaunchKey } from '../../conversation/request.ts'
import { readJson, writeData, writeJson } from '../../system/files.ts'
import { pathsIn, removeOurFile } from '../../system/ownership.ts'
import type { Scope } from '../../system/scope.ts'
import { countOwners, makeOwnedFolder, remove } from '../../system/scratch.ts'

const MAX_AGE_MS = 7 * 24 * 3_600_000
const MAX_TOTAL_BYTES = 256 * 2 ** 20
const SWEEP_INTERVAL_MS = 3_600_000

const storedSchema = z.object({
  format: z.literal(1),
  folder: z.uuid(),
  savedAt: z.number(),
  key: z.string(),
  checkpoint: z.string(),
  /** That of the tags in the transcript. */
  marker: z.string().check(z.regex(/^[\da-f]{10}$/)),
  /** The backend's own. */
  session: z.unknown(),
  /** A hash of the folder's files as its last process left them. There is none after a crash. */
  filesHash: z.optional(z.string()),
})

type Saved = Pick<z.infer<typeof storedSchema>, 'checkpoint' | 'marker' | 'session'>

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
const storedIn = (chat: string): z.infer<typeof storedSchema> | undefined => readJson(fileOf(chat), storedSchema)

let sweptAt = Date.now()

export function transcriptsOf(settings: () => Settings, provider: string, sessionId: string): OpenTranscript {
  return async (scope, key, checkpoint) => {
    const { dataDir, keepTranscripts } = settings()
    if (!keepTranscripts) return undefined
    const chat = join(rootOf(dataDir), digest(provider, sessionId))
    scope.defer(() => clear(chat, () => settings().keepTranscripts))
    scope.defer(() => Date.now() - sweptAt > SWEEP_INTERVAL_MS && sweepTranscripts({ ...settings(), dataDir }))
    // If the folder cannot be written, the agent goes without. Its successor is then given a replay.
    return hold(scope, chat, key, checkpoint).catch(() => undefined)
  }
}

async function hold(scope: Scope, chat: string, key: LaunchKey, checkpoint: string | undefined): Promise<Transcript> {
  const last = storedIn(chat)
  const wanted = last?.key === keyDigest(key) && (checkpoint === LATEST || checkpoint === last.checkpoint)
  const saved = wanted && (await tryToHold(scope, join(chat, last.folder), last.filesHash)) ? last : undefined
  const folder = join(chat, saved?.folder ?? randomUUID())
  // A checkpoint must be discarded before each prompt. So we do not load one that is read-only, and this throws.
  if (saved) writeData(fileOf(chat), JSON.stringify({ ...saved, filesHash: undefined }))
  else makeOwnedFolder(scope, ownersOf(folder))
  scope.defer(async () => {
    const filesHash = storedIn(chat)?.folder === basename(folder) && (await hashOf(folder))
    const stored = storedIn(chat)
    if (filesHash && stored?.folder === basename(folder)) writeJson(fileOf(chat), { ...stored, filesHash })
  })

  let mayHaveCheckpoint = true
  return {
    folder,
    saved,
    save(current, state) {
      const stored = { format: 1, folder: basename(folder), savedAt: Date.now(), key: keyDigest(current), ...state }
      mayHaveCheckpoint = writeJson(fileOf(chat), stored)
    },
    discardCheckpoint() {
      try {
        if (mayHaveCheckpoint) rmSync(fileOf(chat), { force: true })
      } catch {
        // The folder has become read-only. A load of this checkpoint would fail on its fingerprint.
      }
      mayHaveCheckpoint = false
    },
  }
}

/** Two that try at once may both fail, and cannot both succeed. */
async function tryToHold(scope: Scope, folder: string, filesHash: string | undefined): Promise<boolean> {
  const mine = makeOwnedFolder(scope, ownersOf(folder))
  const alone = (await countOwners(ownersOf(folder))) === 1
  const usable = alone && (filesHash === undefined || filesHash === (await hashOf(folder)))
  if (!usable) await remove(mine)
  return usable
}

/** Removes all that no process holds and that cannot be loaded, is too old, or does not fit beside newer ones. */
export async function sweepTranscripts({
  dataDir,
  keepTranscripts,
}: Pick<Settings, 'dataDir' | 'keepTranscripts'>): Promise<void> {
  const startedAt = (sweptAt = Date.now())
  const chats = chatsIn(dataDir).map((chat) => ({ chat, savedAt: storedIn(chat)?.savedAt ?? 0 }))
  let total = 0
  for (const { chat, savedAt } of chats.sort((a, b) => b.savedAt - a.savedAt)) {
    const size = startedAt - savedAt < MAX_AGE_MS ? await sizeOf(chat) : Infinity
    const fits = total + size <= MAX_TOTAL_BYTES
    if (fits) total += size
    await clear(chat, (lastSavedAt) => keepTranscripts && (fits || lastSavedAt > savedAt))
  }
}

/** The checkpoint is read last, since an agent may save and stop at any moment. */
async function clear(chat: string, keeps: (savedAt: number) => boolean): Promise<void> {
  for (const folder of transcriptsIn(chat)) {
    if ((await countOwners(ownersOf(folder))) > 0) continue
    const stored = storedIn(chat)
    if (stored?.folder !== basename(folder) || !keeps(stored.savedAt)) await remove(folder)
  }
  if (transcriptsIn(chat).length > 0) return
  for (const file of pathsIn(chat)) removeOurFile(file)
  await rmdir(chat).catch(() => {}) // An agent has just started there, or the user keeps something there.
}

// What these list may be removed at any moment, by the user or by another DSH.

/** The user may have folders of their own here, so ours are known by their names and their `owners` folder. */
const chatsIn = (dataDir: string): string[] =>
  pathsIn(rootOf(dataDir)).filter((chat) => /^[\da-f]{16}$/.test(basename(chat)))

const transcriptsIn = (chat: string): string[] =>
  pathsIn(chat).filter((folder) => z.uuid().safeParse(basename(folder)).success && existsSync(ownersOf(folder)))

async function filesBelow(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true, recursive: true }).catch(() => [])
  return entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .sort()
}

async function sizeOf(folder: string): Promise<number> {
  const sizes = (await filesBelow(folder)).map((file) =>
    stat(file).then(
      ({ size }) => size,
      () => 0,
    ),
  )
  return (await Promise.all(sizes)).reduce((sum, size) => sum + size, 0)
}

async function hashOf(folder: string): Promise<string> {
  const hash = createHash('sha256')
  for (const file of await filesBelow(folder)) hash.update(await readFile(file).catch(() => ''))
  return hash.digest('hex')
}
