/** Reads settings as people type them. A mistake is named, and the rest is still read. */
import { inspect } from 'node:util'
import type Schema from '@deepseek-ai/schemastery'
import { closest } from 'fastest-levenshtein'
import { type Text, say } from '../messages/text.ts'
import { coerce, toBoolean } from './coerce.ts'
import { dataFolder } from './paths.ts'
import { type Settings, sharedSchema } from './schema.ts'

export interface Problem {
  /** The dotted path of the key. */
  key: string
  message: Text
  /** For a bad value: what it must be. */
  expected?: Text
  /** The section that it is in. Without one, it holds up every backend. */
  section?: string
}

export interface Checked {
  /** The shared options, with its default in place of each bad value, and `dataDir` absolute. */
  settings: Settings
  /** All that was valid, with no defaults added. Each backend reads its own section from this. */
  valid: Record<string, unknown>
  problems: Problem[]
}

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export function checkSettings(schema: Schema, raw: unknown): Checked {
  const found: Problem[] = []
  const valid = sift(schema, schema, raw, '', found)
  const settings = sharedSchema(structuredClone(valid))
  const problems = found.map((problem) => {
    const [section = ''] = problem.key.split('.')
    return schema.dict?.[section]?.dict ? { ...problem, section } : problem
  })
  return { settings: { ...settings, dataDir: dataFolder(settings.dataDir) }, valid, problems }
}

/** A backend is held up by its own section's mistakes and by the shared ones, never by another section's. */
export function problemsOf({ problems }: Checked, section: string): Problem[] {
  return problems.filter((problem) => (problem.section ?? section) === section)
}

export function optionsOf(node: Schema, prefix = ''): [key: string, node: Schema][] {
  return Object.entries(node.dict ?? {}).flatMap(([name, child]): [string, Schema][] =>
    child.dict ? optionsOf(child, `${prefix}${name}.`) : [[prefix + name, child]],
  )
}

/** Keeps what is valid in a section. */
function sift(root: Schema, section: Schema, raw: unknown, path: string, problems: Problem[]): Record<string, unknown> {
  const nodes = section.dict ?? {}
  const kept: Record<string, unknown> = {}
  const enabled = toBoolean(raw)
  if (nodes.enabled && typeof enabled === 'boolean') return { enabled }
  if (!isMapping(raw)) {
    const message = say`${path || say`The config`} must be a section with keys such as "${Object.keys(nodes)[0] ?? ''}".`
    if (raw !== undefined && raw !== null) problems.push({ key: path, message })
    return kept
  }
  for (const [name, value] of Object.entries(raw)) {
    const key = path ? `${path}.${name}` : name
    const node = Object.hasOwn(nodes, name) ? nodes[name] : undefined
    if (!node) {
      problems.push({
        key,
        message: say`"${key}" is not a setting. Did you mean ${nearestKey(root, name, path, nodes)}?`,
      })
    } else if (node.dict) kept[name] = sift(root, node, value, key, problems)
    else {
      const meant = coerce(name, node, value)
      if (accepts(node, meant)) kept[name] = structuredClone(meant)
      else {
        const expected = expectation(node, value)
        problems.push({ key, expected, message: say`${key} must be ${expected}` })
      }
    }
  }
  return kept
}

/** Schemastery writes to what it checks, and DSH's settings are frozen. */
function accepts(node: Schema, value: unknown): boolean {
  try {
    node(structuredClone(value))
    return true
  } catch {
    return false
  }
}

/** A right name in the wrong section is as common as a misspelt one. */
function nearestKey(root: Schema, name: string, path: string, siblings: object): Text {
  const places = optionsOf(root)
    .filter(([key]) => key === name || key.endsWith(`.${name}`))
    .map(([key]) =>
      key === name ? say`"${name}" at the top level` : say`"${name}" under "${key.slice(0, -name.length - 1)}"`,
    )
  if (places.length > 0) return places.reduce((first, second) => say`${first} or ${second}`)
  return say`"${path && `${path}.`}${closest(name, Object.keys(siblings))}"`
}

/** A list or a mapping is never quoted back, since it may hold a key. A schema's `comment` is an example of one. */
function expectation({ type, meta, list }: Schema, value: unknown): Text {
  const not =
    typeof value === 'object' ? '' : say`, not ${typeof value === 'string' ? say`the text "${value}"` : inspect(value)}`
  switch (type) {
    case 'number':
      return say`a whole number from ${meta.min ?? 0} to ${meta.max ?? '∞'}${not}.`
    case 'boolean':
      return say`true or false${not}.`
    case 'string':
      return say`text${not}.`
    case 'union': {
      const choices = list?.map((choice) => String(choice.value)) ?? []
      return say`one of ${choices.join(', ')}${not}. Did you mean "${closest(inspect(value).toLowerCase(), choices)}"?`
    }
    default: {
      const example = meta.comment ? say`, such as ${meta.comment}` : ''
      return type === 'array' ? say`a list${example}.` : say`a section${example}.`
    }
  }
}
