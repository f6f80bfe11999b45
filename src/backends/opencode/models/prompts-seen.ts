/** The size of the system prompt and tools that DSH last sent to each model. The doctor judges a window by it. */
import { join } from 'node:path'
import * as z from 'zod'
import { readJson, writeJson } from '../../../system/files.ts'
import type { OpenCodeModel } from './entries.ts'
import type { OpenCodeConfig } from '../config/resolve.ts'
import { isTooSmall } from '../request/window.ts'

/** DSH's standard agent preset. */
const STANDARD_PROMPT = 9000

const KEPT = 100

const storedSchema = z.object({
  version: z.literal(1),
  prompts: z.array(z.object({ profile: z.string(), model: z.string(), tokens: z.number() })),
})

const fileOf = ({ settings }: OpenCodeConfig): string => join(settings.dataDir, 'cache', 'prompt-sizes.json')

export function notePrompt(config: OpenCodeConfig, model: string, size: number): void {
  const { profile = '' } = config
  const tokens = Math.round(size)
  const prompts = readJson(fileOf(config), storedSchema)?.prompts ?? []
  const last = prompts.find((each) => each.profile === profile && each.model === model)
  if (last && Math.abs(last.tokens - tokens) < 100) return
  const others = prompts.filter((each) => each !== last).slice(0, KEPT - 1)
  writeJson(fileOf(config), { version: 1, prompts: [{ profile, model, tokens }, ...others] })
}

/** A prompt that does not fit a model's window. Until DSH has sent the model one, its size is a guess. */
export type Misfit = { tokens: number; isGuess: boolean }

/** Reads the sizes once, and gives the function that judges a model by them. */
export function misfitsOf(config: OpenCodeConfig): (entry: OpenCodeModel) => Misfit | undefined {
  const { profile = '' } = config
  const prompts = readJson(fileOf(config), storedSchema)?.prompts ?? []
  return (entry) => {
    const seen = prompts.find((each) => each.profile === profile && each.model === entry.id)
    const tokens = seen?.tokens ?? STANDARD_PROMPT
    return isTooSmall(entry, tokens) ? { tokens, isGuess: !seen } : undefined
  }
}
