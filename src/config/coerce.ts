/** Values as people type them. What has one clear meaning is given that meaning; anything else is returned as it is. */
import type Schema from '@deepseek-ai/schemastery'
import ms, { type StringValue } from 'ms'

export function toBoolean(value: unknown): unknown {
  const word = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : ''
  if (/^(true|yes|y|on|enabled?|1)$/i.test(word)) return true
  return /^(false|no|n|off|disabled?|0)$/i.test(word) ? false : value
}

export function toNumber(value: unknown): unknown {
  const isNumber = typeof value === 'string' && /^(\d+|\d{1,3}([,_]\d{3})+)(\.\d+)?$/.test(value.trim())
  return isNumber ? Number(value.replaceAll(/[,_]/g, '')) : value
}

const isDuration = (value: unknown): value is StringValue =>
  typeof value === 'string' && /^\d+(\.\d+)? ?[a-z]+$/i.test(value)

export function toList(value: unknown): unknown {
  return typeof value === 'string' ? value.split(',').flatMap((item) => item.trim() || []) : value
}

/** The value for the option of that name. A name's ending gives the unit of a duration. */
export function coerce(name: string, { type, list = [] }: Schema, value: unknown): unknown {
  switch (type) {
    case 'boolean':
      return toBoolean(value)
    case 'number': {
      const unit = name.endsWith('Ms') ? 1 : name.endsWith('Seconds') ? 1000 : undefined
      const duration: number | undefined = unit && isDuration(value) ? ms(value) : undefined
      return unit && duration !== undefined ? duration / unit : toNumber(value)
    }
    case 'array':
      return toList(value)
    case 'union': {
      const word = typeof value === 'string' || typeof value === 'number' ? String(value).trim().toLowerCase() : ''
      return list.find((choice) => choice.value === word || choice.value === `v${word}`)?.value ?? value
    }
    default:
      return value
  }
}
