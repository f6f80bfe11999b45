/** The plugin's messages are English wherever they go. For the page, each sentence that we know is put into Chinese. */
import { SENTENCES } from './sentences.zh.ts'

/** Longer ones first, so that no part of a sentence is taken for a shorter one. */
const RULES = Object.entries(SENTENCES)
  .sort(([a], [b]) => b.replaceAll('{}', '').length - a.replaceAll('{}', '').length)
  .map(([english, chinese]) => {
    const parts = english.split('{}').map((part) => part.replaceAll(/\W/g, String.raw`\$&`))
    // At the start, `{}` is one word. Between quotes it holds none, so it cannot run on from an earlier sentence.
    const pattern = parts
      .join('(.*?)')
      .replace(/^\(\.\*\?\)/, String.raw`(\S+)`)
      .replaceAll('"(.*?)', '"([^"]*)')
    return { pattern: new RegExp(pattern, 'g'), chinese }
  })

export function toChinese(message: string): string {
  const translated = RULES.reduce((text, { pattern, chinese }) => text.replace(pattern, chinese), message)
  return translated.replaceAll(/\.(?= |$)/g, '。').replaceAll(/(?<=[。？：]) |(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, '')
}
