/** XState warns on stderr when an event goes to a stopped actor, and prints the event. In DSH that would be a leak. */
import { afterEach, expect } from 'vitest'

const warnings = []
console.warn = (message) => void warnings.push(message)

afterEach(() => expect(warnings.splice(0)).toEqual([]))
