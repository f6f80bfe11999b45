/** The inspector's address. It stays the same over a restart, so that an open tab finds its way back. */
import { randomBytes } from 'node:crypto'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod/mini'
import { readJson, writeJson, writePrivate } from '../system/files.ts'
import { sendHttp } from '../system/http.ts'
import { isOurFile, isTaken, removeOurFile } from '../system/ownership.ts'

const addressSchema = z.object({
  version: z.literal(1),
  port: z.int(),
  token: z.string().check(z.regex(/^[\w-]{32}$/)),
})

const keptFile = (dataDir: string): string => join(dataDir, 'cache', 'inspector.json')
const urlFile = (dataDir: string): string => join(dataDir, 'inspector-url')

export const newToken = (): string => randomBytes(24).toString('base64url')

export function lastAddress(dataDir: string): { port: number; token: string } {
  return readJson(keptFile(dataDir), addressSchema) ?? { port: 0, token: newToken() }
}

/** Returns the function that takes it down. */
export function publish(dataDir: string, url: string): () => void {
  const { port, pathname } = new URL(url)
  if (!isTaken(urlFile(dataDir))) writePrivate(urlFile(dataDir), `${url}\n`)
  writeJson(keptFile(dataDir), { version: 1, port: Number(port), token: pathname.slice(1, -1) })
  return () => removeOurFile(urlFile(dataDir))
}

export const forgetAddress = (dataDir: string): void => removeOurFile(keptFile(dataDir))

/** Removes the file that a killed DSH left. Another DSH may be serving it, so the address is tried. */
export async function removeDeadUrl(dataDir: string): Promise<void> {
  const file = urlFile(dataDir)
  const written = (): number | undefined => statSync(file, { throwIfNoEntry: false })?.mtimeMs
  const before = written()
  if (!isOurFile(file)) return
  const response = await sendHttp(readFileSync(file, 'utf8').trim(), {
    method: 'HEAD',
    signal: AbortSignal.timeout(1000),
  }).catch(() => undefined)
  if (response?.statusCode !== 200 && written() === before) removeOurFile(file)
}
