/** The options on the settings page: their values, and what an edit of them changes. */
import type { BackendDefinition } from '../../backends/definition.ts'
import { type Change, applied, valueAt } from '../../config/change.ts'
import { type Problem, checkSettings } from '../../config/check.ts'
import type { Field } from '../../config/form.ts'
import { Mistake } from '../../conversation/failure.ts'
import { webSearchNotice } from '../../doctor/web-search.ts'
import { type Text, type Words, say } from '../../messages/text.ts'
import { type ShownField, type Value, type View, fieldsIn } from '../protocol.ts'
import { schemaFor } from '../../config/schema.ts'
import type { Visit } from './visit.ts'

const SHARED: Field[] = [
  { key: 'prewarm', control: 'switch', label: say`Start an agent when a chat is opened` },
  { key: 'inspector.enabled', control: 'switch', label: say`Run the inspector (address: /agents inspect)` },
]

export async function readView({ plugin: { backends }, runtime, reader }: Visit): Promise<View> {
  const inWords = (words: Words | undefined): string | undefined => (words ? runtime.show(words, reader) : undefined)
  const checked = runtime.checked()
  const config = {
    ...checked.settings,
    ...Object.fromEntries(backends.map((each) => [each.section, each.options(checked)])),
  }
  async function show(field: Field, prefix = ''): Promise<ShownField> {
    const shown = { ...field, label: runtime.show(field.label, reader), hint: inWords(field.hint) }
    if (field.control === 'key') return { ...shown, value: Boolean(await runtime.host.readKey(field.key)) }
    const key = prefix + field.key
    const problem = checked.problems.find((each) => each.key === key)
    if (problem) return { ...shown, key, problem: inWords(besideField(problem)), value: '' }
    const value = valueAt(config, key.split('.'))
    return { ...shown, key, value: typeof value === 'boolean' ? value : String(value) }
  }
  return {
    shared: await Promise.all(SHARED.map((field) => show(field))),
    notice: inWords(await webSearchNotice(runtime.host)),
    backends: await Promise.all(
      backends.map(async (definition) => {
        const { section, name, fields } = definition
        const { setUp } = (await runtime.provider(definition)).backend
        const shown = await Promise.all(fields.map((field) => show(field, `${section}.`)))
        return { section, name, fields: shown, providers: setUp?.providers(), hasLogin: setUp?.accounts?.hasLogin }
      }),
    ),
  }
}

const besideField = ({ expected, message }: Problem): Text => (expected ? say`This must be ${expected}` : message)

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
      if (problems[0]) throw new Mistake(key, besideField(problems[0]))
      change.operations.push({ op: 'set', path, value: valueAt(valid, path) })
    }
  }
  return change
}
