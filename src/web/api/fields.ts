/** The options on the settings page: their values, and what an edit of them changes. */
import type { BackendDefinition } from '../../backends/definition.ts'
import { type Change, applied, valueAt } from '../../config/change.ts'
import { checkSettings } from '../../config/check.ts'
import type { Field } from '../../config/form.ts'
import { type ShownField, type Value, type View, fieldsIn } from '../protocol.ts'
import { schemaFor } from '../../config/schema.ts'
import type { Runtime } from '../../runtime/runtime.ts'

const SHARED: Field[] = [
  {
    key: 'prewarm',
    control: 'switch',
    label: { en: 'Start an agent when a chat is opened', zh: '打开对话时预先启动智能体' },
  },
  {
    key: 'inspector.enabled',
    control: 'switch',
    label: { en: 'Run the inspector (address: /agents inspect)', zh: '启用检查器（地址见 /agents inspect）' },
  },
]

export async function readView(runtime: Runtime, backends: readonly BackendDefinition[]): Promise<View> {
  const checked = runtime.checked()
  const config = {
    ...checked.settings,
    ...Object.fromEntries(backends.map((each) => [each.section, each.options(checked)])),
  }
  async function show(field: Field, prefix = ''): Promise<ShownField> {
    if (field.control === 'key') return { ...field, value: Boolean(await runtime.host.readKey(field.key)) }
    const key = prefix + field.key
    const problem = checked.problems.find((each) => each.key === key)?.message
    const value = valueAt(config, key.split('.'))
    return { ...field, key, problem, value: problem ? '' : typeof value === 'boolean' ? value : String(value) }
  }
  return {
    shared: await Promise.all(SHARED.map((field) => show(field))),
    backends: await Promise.all(
      backends.map(async (definition) => {
        const { section, name, fields } = definition
        const { backend } = await runtime.provider(definition)
        const shown = await Promise.all(fields.map((field) => show(field, `${section}.`)))
        return { section, name, fields: shown, providers: backend.setUp?.providers() }
      }),
    ),
  }
}

type Edits = Record<string, { from: Value; to: Value }>

/** The options that have been given a third value since the page showed them. Saving twice is thus no conflict. */
export function conflictsOf(edits: Edits, view: View): string[] {
  return fieldsIn(view).flatMap(({ key, value, control }) => {
    const edit = edits[key]
    return edit && control !== 'key' && value !== edit.from && value !== edit.to ? [key] : []
  })
}

/** Throws for a bad value. */
export function changeFor(edits: Edits, view: View, backends: readonly BackendDefinition[]): Change {
  const change: Change = { operations: [], keys: {} }
  for (const { key, control } of fieldsIn(view)) {
    const to = edits[key]?.to
    const path = key.split('.')
    if (to === undefined) continue
    if (control === 'key') change.keys[key] = String(to).trim()
    else {
      const value = typeof to === 'string' ? to.trim() : to
      const { valid, problems } = checkSettings(schemaFor(backends), applied({}, { op: 'set', path, value }))
      if (problems[0]) throw new Error(problems[0].message)
      change.operations.push({ op: 'set', path, value: valueAt(valid, path) })
    }
  }
  return change
}
