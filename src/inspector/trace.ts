/** A session's record, as kept in memory and as saved for a bug report. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { messageOf } from '../conversation/failure.ts'
import { keepNewest, writePrivate } from '../system/files.ts'
import { entrySchema } from './entry.ts'

const traceSchema = z.object({
  format: z.literal(1),
  session: z.string(),
  provider: z.string(),
  entries: z.array(entrySchema),
})

export type Trace = z.infer<typeof traceSchema>

const KEPT_TRACES = 20

export function saveTrace(dataDir: string, trace: Trace): string {
  const folder = join(dataDir, 'traces')
  const time = new Date().toISOString().replaceAll(/[:.]/g, '-')
  const file = join(folder, `${time}-${trace.session.replaceAll(/[^\w-]/g, '_').slice(0, 60)}.json`)
  writePrivate(file, JSON.stringify(trace))
  keepNewest(folder, KEPT_TRACES)
  return file
}

export function loadTrace(file: string): Trace {
  try {
    return traceSchema.parse(JSON.parse(new TextDecoder().decode(readFileSync(file))))
  } catch (error) {
    const cause = error instanceof z.ZodError ? 'it is not a trace of format 1' : messageOf(error)
    throw new Error(`Cannot open ${file}: ${cause}. Traces are in the data folder, under "traces".`, { cause: error })
  }
}
