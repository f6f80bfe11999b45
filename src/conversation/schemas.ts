/** Kiro's service rejects every request if one tool's schema has `oneOf`, `anyOf` or `allOf` at its root. */
import { isDeepStrictEqual } from 'node:util'
import type { Tool } from './step.ts'

type Schema = Record<string, unknown>

interface Fields {
  properties: [name: string, schema: unknown][]
  required: unknown[]
}

const isSchema = (value: unknown): value is Schema => typeof value === 'object' && value !== null
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

/**
 * Gives the tool one object schema with the properties of every branch. That schema accepts more than the original, so
 * the description quotes the branches, and DSH's tool still checks its own arguments.
 */
export function withFlatSchema(tool: Tool): Tool {
  const { oneOf, anyOf, allOf, ...rest } = tool.parameters
  if (!oneOf && !anyOf && !allOf) return tool
  const branches = { oneOf, anyOf, allOf }
  const { properties, required } = fieldsOf(tool.parameters, tool.parameters, [])
  const merged = [...Map.groupBy(properties, ([name]) => name)].map(([name, entries]) => {
    const forms = entries.map(([, form]) => form)
    const distinct = forms.filter((form, at) => forms.findIndex((other) => isDeepStrictEqual(form, other)) === at)
    return [name, distinct.length === 1 ? distinct[0] : { anyOf: distinct }]
  })
  const rule = `The arguments must also match this JSON Schema: ${JSON.stringify(branches)}`
  return {
    ...tool,
    description: `${tool.description}\n\n${rule}`.trim(),
    parameters: withBranches(
      { ...rest, properties: Object.fromEntries(merged), required: [...new Set(required)] },
      branches,
    ),
  }
}

/** A reference may point into a branch, as `#/anyOf/0/properties/from` does. The branches then move into `$defs`. */
function withBranches(flat: Schema, branches: Schema): Schema {
  const intoBranch = /"\$ref":"#\/(?=(one|any|all)Of\/)/g
  if (JSON.stringify(flat).search(intoBranch) < 0) return flat
  const whole = { ...flat, $defs: { ...(isSchema(flat.$defs) && flat.$defs), dshBranches: branches } }
  const moved: unknown = JSON.parse(JSON.stringify(whole).replaceAll(intoBranch, '$&$$defs/dshBranches/'))
  return isSchema(moved) ? moved : flat
}

/** A property is required only if every alternative requires it. `path` holds the schemas above, to end a cycle. */
function fieldsOf(schema: unknown, root: Schema, path: Schema[]): Fields {
  if (!isSchema(schema) || path.includes(schema)) return { properties: [], required: [] }
  const within = (branches: unknown[]): Fields[] => branches.map((each) => fieldsOf(each, root, [...path, schema]))
  const choices = [schema.oneOf, schema.anyOf].map((branches): Fields => {
    const alternatives = within(listOf(branches))
    const isEverywhere = (name: unknown): boolean => alternatives.every(({ required }) => required.includes(name))
    return {
      properties: alternatives.flatMap(({ properties }) => properties),
      required: alternatives[0]?.required.filter(isEverywhere) ?? [],
    }
  })
  const own = {
    properties: Object.entries(isSchema(schema.properties) ? schema.properties : {}),
    required: listOf(schema.required),
  }
  const parts = [own, ...within([targetOf(schema.$ref, root), ...listOf(schema.allOf)]), ...choices]
  return {
    properties: parts.flatMap(({ properties }) => properties),
    required: parts.flatMap(({ required }) => required),
  }
}

function targetOf(reference: unknown, root: Schema): unknown {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined
  const steps = reference.split('/').slice(1)
  return steps.reduce<unknown>((value, step) => (isSchema(value) ? value[step] : undefined), root)
}
