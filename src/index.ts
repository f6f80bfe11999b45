/** The plugin, as DSH's loader sees it. */
import { NAMESPACE } from './config/schema.ts'
import type { Context } from './host/dsh.ts'
import { Plugin } from './host/plugin.ts'

export { Config } from './host/settings.ts'

export const name: string = NAMESPACE

export const inject: string[] = ['llm']

export function apply(ctx: Context, config: unknown): void {
  new Plugin(ctx, config).attach()
}
