/** An edit of the settings, and of the keys in DSH's credential store. */
import { isMapping } from './check.ts'

export type Operation = { op: 'set'; path: string[]; value: unknown } | { op: 'unset'; path: string[] }

export interface Change {
  operations: Operation[]
  /** An empty one is removed. */
  keys: Record<string, string>
}

export const valueAt = (config: unknown, path: string[]): unknown =>
  path.reduce((at: unknown, name) => (isMapping(at) && Object.hasOwn(at, name) ? at[name] : undefined), config)

/** The config as it would be after the operation. */
export function applied(config: unknown, operation: Operation): unknown {
  const [name, ...path] = operation.path
  if (name === undefined) return operation.op === 'set' ? operation.value : undefined
  const entries = Object.entries({
    ...(isMapping(config) && config),
    [name]: applied(valueAt(config, [name]), { ...operation, path }),
  })
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}
