/** The live settings, from either generation of DSH's settings service or from none. */
import Schema from '@deepseek-ai/schemastery'
import { type Checked, checkSettings, isMapping } from '../config/check.ts'
import { NAMESPACE, settingsSchema } from '../config/schema.ts'
import { messageOf } from '../conversation/failure.ts'
import type { Context } from './dsh.ts'

/** DSH sends unknown keys to the browser as they are, and a misspelt or misplaced provider block holds API keys. */
function withLookalikesHidden({ dict = {} }: Schema): Schema {
  const secret = Schema.any().role('secret').hidden()
  const nodes = Object.entries<Schema>(dict).map(([name, node]) => [
    name,
    name === 'opencode' ? withLookalikesHidden(node) : node,
  ])
  return Schema.object({ provider: secret, providers: secret, ...Object.fromEntries(nodes) })
}

const hostSchema = withLookalikesHidden(settingsSchema)

function volatileCopy(copy: (node: Schema) => Schema): Schema {
  const nodes = Object.entries<Schema>(hostSchema.dict ?? {})
  return Schema.object(Object.fromEntries(nodes.map(([name, node]) => [name, copy(node).volatile()])))
}

/** DSH does not boot if a plugin's schema rejects its config, so ours let a mistake through to `checkSettings`. */
function forgiving(schema: Schema, fallback: (raw: unknown) => unknown): Schema {
  function resolve(raw: unknown): unknown {
    try {
      return schema(structuredClone(raw))
    } catch {
      return fallback(raw)
    }
  }
  const standard = { version: 1, vendor: 'schemastery', validate: (raw: unknown) => ({ value: resolve(raw) }) }
  return new Proxy(schema, {
    apply: (_target, _this, [raw]: unknown[]) => resolve(raw),
    get: (target, key): unknown => (key === '~standard' ? standard : Reflect.get(target, key)),
  })
}

/** Newer hosts edit the volatile nodes in place, without reloading the plugin. */
export const Config: Schema = forgiving(
  volatileCopy((node) => node),
  (raw) => (isMapping(raw) ? volatileCopy(() => Schema.any())(raw) : raw),
)

export function watchSettings(ctx: Context, config: unknown, changed: () => void): () => Checked {
  let source = (): unknown => unwrap(config)
  let unreadable: Checked['problems'] = []
  let last: { text: string; checked: Checked } | undefined

  ctx.on('loader/volatile-update', changed)
  ctx.inject(['settings'], ({ settings }) => {
    try {
      // The old service would serve a volatile value as `{}`, so it gets the plain schema.
      const schema = forgiving(hostSchema, (raw) => raw)
      const section = settings.register?.(NAMESPACE, schema, { base: unwrap(config) })
      if (section) source = () => section.get()
      section?.watch(changed)
    } catch (error) {
      unreadable = [{ key: '', message: `DSH’s settings.yaml could not be used: ${messageOf(error)}.` }]
    }
    changed()
  })

  return () => {
    const raw = source()
    const text = JSON.stringify([raw, unreadable])
    if (last?.text !== text) {
      const { settings, problems } = checkSettings(raw)
      last = { text, checked: { settings, problems: [...unreadable, ...problems] } }
    }
    return last.checked
  }
}

const isVolatile = (value: unknown): value is { get(): unknown } => isMapping(value) && typeof value.get === 'function'

function unwrap(config: unknown): unknown {
  if (!isMapping(config)) return config
  const entries = Object.entries(config).map(([name, value]) => [name, isVolatile(value) ? value.get() : value])
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}
