/** What the doctor shows a model. */
import { randomInt } from 'node:crypto'
import type { Tool } from '../conversation/step.ts'

export const LOOKUP: Tool = {
  name: 'lookup',
  description: 'Returns the value stored under a key.',
  parameters: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
}

/** A red square of 64 pixels. */
export const TEST_IMAGE = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQMAAACQp+OdAAAAA1BMVEX/AAAZ4gk3AAAAD0lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC',
  'base64',
)

/** A number that the model can know only by having been given it. */
export const makeCode = (): string => String(randomInt(100_000, 1_000_000))
