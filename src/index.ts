/** The plugin, as DSH's loader sees it. */
import { BACKENDS } from './backends/registry.ts'
import { NAMESPACE } from './config/schema.ts'
import { createPlugin } from './host/plugin.ts'

export const name: string = NAMESPACE

export const inject: string[] = ['llm']

export const { Config, apply } = createPlugin(BACKENDS)
