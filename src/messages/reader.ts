/** Who reads a message, and how it is shown to them. */
import { CHINESE } from './chinese.ts'
import { type ReadingPlace, type Words, fillIn } from './text.ts'

export type Language = 'en' | 'zh'

export interface Reader {
  language: Language
  place: ReadingPlace
}

export const IN_TERMINAL: Reader = { language: 'en', place: 'terminal' }

export const render = (words: Words, { language, place }: Reader): string =>
  fillIn(words, place, language === 'zh' ? CHINESE : {})
