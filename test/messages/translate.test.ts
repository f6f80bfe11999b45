import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { parse } from 'yaml'
import { SENTENCES } from '../../src/messages/sentences.zh.ts'
import { toChinese } from '../../src/messages/translate.ts'
import { ROOT } from '../support/paths.ts'
import { checked } from '../support/settings.ts'

const read = (file) => readFileSync(join(ROOT, file), 'utf8').replaceAll(/\/\*[^]*?\*\/|^\s*\/\/.*$/gm, '')
const hasEnglish = (text) => /\b[a-z]+,? [a-z]+,? [a-z]{2}/i.test(text.replaceAll(/“.*?”/g, ''))

/** The files whose messages can reach the page, and the sentences in them that only a step or a command gives. */
const SOURCES = [
  ...[
    'checks provider-check settings-page config/providers config/own-opencode login/database request/window',
    'models/allowlist models/listing/ask server/program server/release',
  ]
    .join(' ')
    .split(' ')
    .map((name) => `src/backends/opencode/${name}.ts`),
  'src/backends/kiro/cli.ts',
  'src/backends/kiro/home.ts',
  'src/doctor/checks.ts',
  'src/doctor/compaction.ts',
  'src/web/ui/api.ts',
  'src/web/api/calls.ts',
]
const ELSEWHERE = /^(X Run "\/compact"|OpenCode was not found X)/

it('has Chinese for each message that the page can show', () => {
  const sentences = SOURCES.flatMap((file) =>
    [...read(file).matchAll(/'((?:[^'\\\n]|\\.)*)'|`([^`]*)`/g)].map(([, quoted, template]) =>
      (quoted ?? template).replaceAll(/\$\{[^}]*\}/g, 'X'),
    ),
  ).filter((text) => /[.?]( X)? ?$/.test(text) && hasEnglish(text) && !ELSEWHERE.test(text))
  expect(sentences.length).toBeGreaterThan(50)
  expect(sentences.map(toChinese).filter(hasEnglish)).toEqual([])
})

it('has none for a message that is gone', () => {
  const files = ['src', 'machines'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((name) => `${folder}/${name}`),
  )
  const source = files
    .filter((file) => /(?<!\.zh)\.ts$/.test(file))
    .map(read)
    .join('\n')
  // A message may be put together from pieces, so each run of three words is looked for, and half must be there.
  const isGone = (english) => {
    const runs = english.split('{}').flatMap((part) => part.match(/\w+( \w+){2}/g) ?? [])
    return runs.filter((run) => source.includes(run)).length < runs.length / 2
  }
  expect(Object.keys(SENTENCES).filter(isGone)).toEqual([])
})

it.each([
  ['prewam: 1', '“prewam”不是有效的设置项。是否想写 "prewarm"？'],
  ['cliPath: x', '“cliPath”不是有效的设置项。是否想写 "cliPath"（位于 kiro 下）？'],
  ['kiro: { engine: vv3 }', 'kiro.engine 必须是以下之一：auto, v2, v3，而不是文本“vv3”。是否想写“v3”？'],
  ['kiro: { maxSessions: 0 }', 'kiro.maxSessions 必须是整数，范围为 1 到 256，而不是 0。'],
])('puts the message for %s together', (yaml, chinese) => {
  expect(toChinese(checked(parse(yaml)).problems[0].message)).toBe(chinese)
})
