/** The live settings, from either generation of DSH's settings service or from none. */
import Schema from '@deepseek-ai/schemastery'
import type { Change } from '../config/change.ts'
import { type Checked, checkSettings, isMapping } from '../config/check.ts'
import { NAMESPACE } from '../config/schema.ts'
import { Fault, messageOf } from '../conversation/failure.ts'
import { say } from '../messages/text.ts'
import type { Context } from './dsh.ts'

/** DSH sends unknown keys to the browser as they are, and a misspelt or misplaced provider block holds API keys. */
function withLookalikesHidden({ dict = {} }: Schema): Schema {
  const secret = Schema.any().role('secret').hidden()
  const nodes = Object.entries<Schema>(dict).map(([name, node]) => [
    name,
    node.dict?.providers ? withLookalikesHidden(node) : node,
  ])
  return Schema.object({ provider: secret, providers: secret, ...Object.fromEntries(nodes) })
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

/** The plugin's `Config`. Newer hosts edit its volatile nodes in place, without reloading the plugin. */
export function hostConfig(schema: Schema): Schema {
  const nodes = Object.entries<Schema>(withLookalikesHidden(schema).dict ?? {})
  const volatile = (copy: (node: Schema) => Schema): Schema =>
    Schema.object(Object.fromEntries(nodes.map(([name, node]) => [name, copy(node).volatile()])))
  return forgiving(
    volatile((node) => node),
    (raw) => (isMapping(raw) ? volatile(() => Schema.any())(raw) : raw),
  )
}

export function watchSettings(ctx: Context, schema: Schema, config: unknown, changed: () => void): () => Checked {
  let source = (): unknown => unwrap(config)
  let unreadable: Checked['problems'] = []
  let last: { text: string; checked: Checked } | undefined

  ctx.on('loader/volatile-update', changed)
  ctx.inject(['settings'], ({ settings }) => {
    try {
      // The old service would serve a volatile value as `{}`, so it gets the plain schema.
      const plain = forgiving(withLookalikesHidden(schema), (raw) => raw)
      const section = settings.register?.(NAMESPACE, plain, { base: unwrap(config) })
      if (section) source = () => section.get()
      section?.watch(changed)
    } catch (error) {
      unreadable = [{ key: '', message: say`DSH’s settings.yaml could not be used: ${messageOf(error)}.` }]
    }
    changed()
  })

  return () => {
    const raw = source()
    const text = JSON.stringify([raw, unreadable])
    if (last?.text !== text) {
      const checked = checkSettings(schema, raw)
      last = { text, checked: { ...checked, problems: [...unreadable, ...checked.problems] } }
    }
    return last.checked
  }
}

/** The keys go first, so that no setting names one that is not there. */
export async function saveChange(ctx: Context, { operations, keys }: Change): Promise<void> {
  const [settings, credentials] = [ctx.get('settings'), ctx.get('credentials')]
  if (!settings || !credentials) {
    throw new Fault('UNSUPPORTED', say`This DSH cannot store settings from a page. Edit its config file.`)
  }
  for (const [name, value] of Object.entries(keys)) if (value) await credentials.set(name, value)
  if (operations.length > 0) await settings.mutate(NAMESPACE, operations)
  for (const [name, value] of Object.entries(keys)) if (!value) await credentials.unset(name)
}

const isVolatile = (value: unknown): value is { get(): unknown } => isMapping(value) && typeof value.get === 'function'

function unwrap(config: unknown): unknown {
  if (!isMapping(config)) return config
  const entries = Object.entries(config).map(([name, value]) => [name, isVolatile(value) ? value.get() : value])
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}
