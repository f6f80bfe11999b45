/** The options that the card edits, and a control for each. */
import { type CSSProperties, type ChangeEvent, type ReactNode, createElement as h } from 'react'
import type { Labels } from './labels.ts'

export interface Field {
  key: keyof Labels
  kind: 'switch' | 'text' | 'count' | 'list' | 'engine'
}

export const FIELDS: Record<'kiro' | 'opencode' | 'general', Field[]> = {
  kiro: [
    { key: 'kiro.enabled', kind: 'switch' },
    { key: 'kiro.cliPath', kind: 'text' },
    { key: 'kiro.engine', kind: 'engine' },
    { key: 'kiro.maxSessions', kind: 'count' },
  ],
  opencode: [
    { key: 'opencode.enabled', kind: 'switch' },
    { key: 'opencode.opencodePath', kind: 'text' },
    { key: 'opencode.freeOnly', kind: 'switch' },
    { key: 'opencode.modelAllowlist', kind: 'list' },
  ],
  general: [
    { key: 'prewarm', kind: 'switch' },
    { key: 'inspector.enabled', kind: 'switch' },
  ],
}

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

export function draftOf(settings: unknown, { key, kind }: Field): Draft {
  const value = key
    .split('.')
    .reduce(
      (at: unknown, name): unknown => (typeof at === 'object' && at ? Reflect.get(at, name) : undefined),
      settings,
    )
  return kind === 'switch' ? value === true : [value].flat().join(', ')
}

export function valueOf(draft: Draft, { kind }: Field): unknown {
  if (typeof draft === 'boolean') return draft
  if (kind === 'list') return draft.split(/[\s,，]+/).filter(Boolean)
  return kind === 'count' ? Number(draft) : draft.trim()
}

export function control({ key, kind }: Field, draft: Draft, edit: (draft: Draft) => void): ReactNode {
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
  if (kind === 'engine') {
    return h('select', common, ...['auto', 'v2', 'v3'].map((engine) => h('option', { value: engine }, engine)))
  }
  return h(
    'input',
    kind === 'count'
      ? { ...common, type: 'number', min: 1, max: 256, required: true }
      : { ...common, spellCheck: false },
  )
}
