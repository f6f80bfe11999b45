/** Every template in the source, found by parsing it. */
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { parseAst } from 'vite'
import { ROOT } from '../support/paths.ts'

function* nodesIn(node) {
  if (typeof node !== 'object' || node === null) return
  yield node
  for (const child of Object.values(node)) yield* nodesIn(child)
}

export function templatesInSource(): string[] {
  const files = ['src', 'machines'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((name) => join(ROOT, folder, name)),
  )
  const found = files
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) => [...nodesIn(parseAst(readFileSync(file, 'utf8'), { lang: file.endsWith('x') ? 'tsx' : 'ts' }))])
    .filter(({ type, tag }) => type === 'TaggedTemplateExpression' && tag.name === 'say')
    .map(({ quasi }) => quasi.quasis.map(({ value }) => value.cooked).join('{}'))
  return [...new Set(found)]
}
