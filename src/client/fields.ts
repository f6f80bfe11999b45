/** The options that the card edits, and a control for each. */
import { type CSSProperties, type ChangeEvent, type ReactNode, createElement as h } from 'react'
import type { Field } from '../config/form.ts'

export const SHARED_FIELDS: Field[] = [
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

export type Draft = string | boolean

export const LINE = '1px solid color-mix(in srgb, currentColor 16%, transparent)'

export const box: CSSProperties = {
  font: 'inherit',
  color: 'inherit',
  background: 'none',
  border: LINE,
  borderRadius: 8,
  padding: '5px 10px',
}

export function draftOf(settings: unknown, { key, control: kind }: Field): Draft {
  const value = key
    .split('.')
    .reduce(
      (at: unknown, name): unknown => (typeof at === 'object' && at ? Reflect.get(at, name) : undefined),
      settings,
    )
  return kind === 'switch' ? value === true : [value].flat().join(', ')
}

export function valueOf(draft: Draft, { control: kind }: Field): unknown {
  if (typeof draft === 'boolean') return draft
  if (kind === 'list') return draft.split(/[\s,，]+/).filter(Boolean)
  return kind === 'count' ? Number(draft) : draft.trim()
}

export function control({ key, control: kind }: Field, draft: Draft, edit: (draft: Draft) => void): ReactNode {
  if (typeof draft === 'boolean') {
    return h('input', { name: key, type: 'checkbox', checked: draft, onChange: () => edit(!draft) })
  }
  const onChange = ({ target }: ChangeEvent<HTMLInputElement | HTMLSelectElement>): void => edit(target.value)
  const common = {
    name: key,
    value: draft,
    onChange,
    style: { ...box, flex: '0 0 46%', minWidth: 0, boxSizing: 'border-box' },
  } as const
  if (Array.isArray(kind)) {
    return h('select', common, ...kind.map((choice) => h('option', { value: choice }, choice)))
  }
  return h(
    'input',
    kind === 'count'
      ? { ...common, type: 'number', min: 1, max: 256, required: true }
      : { ...common, spellCheck: false },
  )
}
