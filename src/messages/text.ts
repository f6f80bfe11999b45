/** A message for the user. It stays a template with parameters until it is shown, so that it can be translated. */

export interface Text {
  /** The English, with `{}` for each parameter. */
  template: string
  params: Words[]
}

/** Where a message is read. A DSH with no web page counts as a terminal. */
export type ReadingPlace = 'page' | 'chat' | 'terminal'

/** A string is shown as it is, so it must be a name, a path, a number or another program's words. */
export type Words = Text | Record<ReadingPlace, Text | string> | string | number

/** Every template that has a word in it needs an entry in `chinese.ts`. A test checks that. */
export const say = (parts: TemplateStringsArray, ...params: Words[]): Text => ({ template: parts.join('{}'), params })

type Optional = Words | false | undefined

function join(parts: readonly Optional[], pair: (first: Words, second: Words) => Text): Text {
  const [first = '', ...rest] = parts.flatMap((part) => part || [])
  return rest.reduce<Text>(pair, say`${first}`)
}

/** These three leave out the parts that are empty or false. */
export const sentences = (...parts: Optional[]): Text => join(parts, (first, second) => say`${first} ${second}`)
export const lines = (...parts: Optional[]): Text => join(parts, (first, second) => say`${first}\n${second}`)
export const listOf = (...parts: Optional[]): Text => join(parts, (first, second) => say`${first}, ${second}`)

/** Names an option by its label on the settings page, and by its key where there is no page. */
export const optionName = (key: string, label: Text): Words => ({
  page: say`"${label}"`,
  chat: say`"${label}" on the plugin’s settings page (${key})`,
  terminal: key,
})

/** For a fix that is made in one way on the settings page, and in another way without it. */
export const advice = (onPage: Text, withoutPage: Text): Words => ({
  page: onPage,
  chat: say`Open the plugin’s settings page. ${onPage} Or do it without the page. ${withoutPage}`,
  terminal: withoutPage,
})

/** The settings page shows the doctor's findings itself. */
export const SEE_DOCTOR: Words = {
  page: say`Press "Check again".`,
  chat: say`Run "/agents doctor".`,
  terminal: say`Run "/agents doctor".`,
}

/** A translation that needs its parameters in another order numbers them, as `{2}` and `{1}`. */
export function fillIn(words: Words, place: ReadingPlace, translations: Record<string, string>): string {
  if (typeof words !== 'object') return String(words)
  if (!('template' in words)) return fillIn(words[place], place, translations)
  let next = 0
  return (translations[words.template] ?? words.template).replaceAll(/\{(\d?)\}/g, (_, number: string) =>
    fillIn(words.params[number ? Number(number) - 1 : next++] ?? '', place, translations),
  )
}

/** For the log, the command line and the inspector. */
export const inEnglish = (words: Words): string => fillIn(words, 'terminal', {})
