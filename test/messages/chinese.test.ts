import { expect, it } from 'vitest'
import { parse } from 'yaml'
import { CHINESE } from '../../src/messages/chinese.ts'
import { render } from '../../src/messages/reader.ts'
import { advice, optionName, say } from '../../src/messages/text.ts'
import { checked } from '../support/settings.ts'
import { templatesInSource } from './templates.ts'

const templates = templatesInSource()
const inChinese = (words, place: any = 'chat') => render(words, { language: 'zh', place })

it('has Chinese for each template with a word in it, and for no other than those in the source', () => {
  expect(templates.length).toBeGreaterThan(400)
  expect(templates.filter((each) => /[a-z]/i.test(each) && !CHINESE[each])).toEqual([])
  expect(Object.keys(CHINESE).filter((each) => !templates.includes(each))).toEqual([])
})

it('uses each parameter once in each translation', () => {
  const wrong = Object.keys(CHINESE).filter((template) => {
    const params = template
      .split('{}')
      .slice(1)
      .map((_, at) => `<${at}>`)
    return inChinese({ template, params }).match(/<\d>/g)?.sort().join() !== (params.join() || undefined)
  })
  expect(wrong).toEqual([])
})

it('leaves a parameter as it is, even if it looks like a template', () => {
  expect(inChinese(say`Saved ${'Providers {} {1} $& $1'}`)).toBe('已保存 Providers {} {1} $& $1')
})

it.each([
  ['page', 'Set "Program". Tick it.'],
  [
    'chat',
    'Set "Program" on the plugin’s settings page (kiro.cliPath). Open the plugin’s settings page. Tick it. Or do it without the page. List it.',
  ],
  ['terminal', 'Set kiro.cliPath. List it.'],
] as const)('gives advice that fits the place: %s', (place, expected) => {
  const text = say`Set ${optionName('kiro.cliPath', say`Program`)}. ${advice(say`Tick it.`, say`List it.`)}`
  expect(render(text, { language: 'en', place })).toBe(expected)
})

it.each([
  ['prewam: 1', '“prewam”不是有效的设置项。是否想写“prewarm”？'],
  ['cliPath: x', '“cliPath”不是有效的设置项。是否想写“kiro”下的“cliPath”？'],
  ['kiro: { engine: vv3 }', 'kiro.engine 必须是以下之一：auto, v2, v3，而不是 文本“vv3”。是否想写“v3”？'],
  ['kiro: { maxSessions: 0 }', 'kiro.maxSessions 必须是整数，范围为 1 到 256，而不是 0。'],
])('puts the message for %s together', (yaml, chinese) => {
  expect(inChinese(checked(parse(yaml)).problems[0].message)).toBe(chinese)
})
