/** An API key that is typed on the settings page, in a provider's form or to sign in. */
import { say } from '../../../messages/text.ts'

/** A key is sent in an HTTP header, so it must be printable ASCII with no space. */
export const isWellFormedKey = (key: string): boolean => /^[!-~]+$/.test(key)

export const MALFORMED_KEY = say`The key has a space or another character that no key has. Paste it again.`
