/** Keeps keys out of the words of another program, before they are shown. */

/** A shorter value, such as `1` or `none`, is no key, and striking it would only garble the text. */
const MIN_LENGTH = 6

const MARKED_KEY = /\bBearer [\w.~+/=-]{12,}|\b(sk|ksk)[-_][\w-]{8,}|\barn:aws\S+/g

export const suggestsSecret = (name: string): boolean => /KEY|TOKEN|SECRET|PASSW|AUTHORIZATION|CREDENTIAL/i.test(name)

/** Strikes the known values, and whatever has the prefix of a key. */
export function withoutSecrets(text: string, known: readonly string[]): string {
  return known
    .filter(({ length }) => length >= MIN_LENGTH)
    .reduce((safe, secret) => safe.replaceAll(secret, '<secret>'), text)
    .replaceAll(MARKED_KEY, '<secret>')
}

/** Stricter, for a server's words: it may quote a key that we never saw. Strikes also whatever could be one. */
export function withoutKeys(text: string, known: readonly string[]): string {
  return withoutSecrets(text, known)
    .replaceAll(/(?<=\b(?:bearer|(?:api[-_]?)?key|token)\W{1,4})(?=[\w.-]*[\d_-])\w[\w.~+/=-]{7,}/gi, '<secret>')
    .replaceAll(/[\w~+=-]{20,}/g, (word) => (looksRandom(word) ? '<secret>' : word))
}

/** A long unbroken run with a digit or in both cases, or a UUID. Model ids and error codes are short words joined up. */
function looksRandom(word: string): boolean {
  const runs = word.match(/[a-z\d]{16,}/gi) ?? []
  return (
    runs.some((run) => /\d|([a-z][A-Z]+.*){5}/.test(run.slice(0, 64))) || /([\da-f]{4,12}-){4}[\da-f]{12}/i.test(word)
  )
}
