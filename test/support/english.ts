import { inEnglish } from '../../src/messages/text.ts'

/** A failure with its message as a terminal shows it. */
export const worded = (failure) => ({ ...failure, message: inEnglish(failure.message) })
