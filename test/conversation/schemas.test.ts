import { expect, it } from 'vitest'
import { withFlatSchema } from '../../src/conversation/schemas.ts'
import { tool } from '../support/chat.ts'

const flat = (parameters) => withFlatSchema(tool('t', { parameters })).parameters
const [text, number] = [{ type: 'string' }, { type: 'number' }]

it('leaves a tool alone unless its root has a choice', () => {
  const nested = tool('t', { parameters: { properties: { oneOf: { oneOf: [text, number] } } } })
  expect(withFlatSchema(nested)).toBe(nested)
})

it.each(['oneOf', 'anyOf'])(
  'offers the properties of every branch of %s, and requires those that all require',
  (choice) => {
    const branches = [
      { properties: { kind: { const: 'a' }, id: text, a: text }, required: ['kind', 'a'] },
      { properties: { kind: { const: 'b' }, id: text }, required: ['kind'] },
    ]
    const { parameters, description } = withFlatSchema(
      tool('t', { parameters: { type: 'object', properties: { own: number }, required: ['own'], [choice]: branches } }),
    )
    expect(parameters).toEqual({
      type: 'object',
      properties: { own: number, kind: { anyOf: [{ const: 'a' }, { const: 'b' }] }, id: text, a: text },
      required: ['own', 'kind'],
    })
    expect(description).toBe(
      `Runs t\n\nThe arguments must also match this JSON Schema: ${JSON.stringify({ [choice]: branches })}`,
    )
  },
)

it('requires what any branch of allOf does, through references and nested choices', () => {
  const $defs = { a: { properties: { a: text }, required: ['a'], allOf: [{ $ref: '#/$defs/a' }] } }
  const allOf = [{ $ref: '#/$defs/a' }, { required: ['a', 'b'], oneOf: [{ properties: { b: number } }] }]
  expect(flat({ $defs, allOf })).toEqual({ $defs, properties: { a: text, b: number }, required: ['a', 'b'] })
})

it('takes branches that are no schemas, and references that lead nowhere', () => {
  const anyOf = [true, null, { $ref: '#/no/such' }, { $ref: 'other.json' }, { $ref: 'x/properties' }]
  expect(flat({ anyOf, oneOf: [], allOf: 'x' })).toEqual({ properties: {}, required: [] })
})

it('keeps a reference into a branch valid', () => {
  const anyOf = [{ properties: { from: text } }, { properties: { to: { $ref: '#/anyOf/0/properties/from' } } }]
  const schema: any = flat({ anyOf, $defs: { own: number } })
  const target = schema.properties.to.$ref
    .split('/')
    .slice(1)
    .reduce((value, step) => value[step], schema)
  expect([target, schema.$defs.own, schema.anyOf]).toEqual([text, number, undefined])
})
