/** The launch key last seen for each folder and model, from which a new chat's is guessed. */
import { join } from 'node:path'
import * as z from 'zod'
import { keyChange } from '../../conversation/plan.ts'
import type { LaunchKey } from '../../conversation/request.ts'
import { readJson, writeJson } from '../../system/files.ts'

const storedSchema = z.array(
  z.object({
    cwd: z.string(),
    model: z.string(),
    effort: z.string().optional(),
    system: z.string(),
    tools: z.array(
      z.object({ name: z.string(), description: z.string(), parameters: z.record(z.string(), z.unknown()) }),
    ),
  }),
)

const KEPT = 8

export class LaunchKeys {
  readonly #file: () => string
  readonly #seen = new Map<string, LaunchKey>()

  constructor(provider: string, dataDir: () => string) {
    this.#file = () => join(dataDir(), 'cache', `${provider}-launch-keys.json`)
  }

  remember(key: LaunchKey): void {
    const slot = JSON.stringify([key.cwd, key.model])
    const seen = this.#seen.get(slot)
    if (seen && !keyChange(seen, key)) return
    if (this.#seen.size >= KEPT * 4) this.#seen.clear()
    this.#seen.set(slot, key)
    const others = this.#read().filter(({ cwd, model }) => cwd !== key.cwd || model !== key.model)
    writeJson(this.#file(), [key, ...others].slice(0, KEPT))
  }

  /** Between folders, DSH's system prompt usually differs only in the folder's name. */
  recall(cwd: string, model: string): Pick<LaunchKey, 'effort' | 'system' | 'tools'> | undefined {
    const candidates = this.#read().filter((key) => key.model === model)
    const key = candidates.find((each) => each.cwd === cwd) ?? candidates[0]
    return key && { effort: key.effort, tools: key.tools, system: key.system.replaceAll(key.cwd, () => cwd) }
  }

  #read(): z.infer<typeof storedSchema> {
    return readJson(this.#file(), storedSchema) ?? []
  }
}
