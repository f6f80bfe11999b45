// The licences of the libraries that are bundled.
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'

/** `inputs` are the paths of the bundled files. */
export function noticesFor(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []))
  const notices = [...folders].map((folder) => {
    const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
    const kind = license?.type ?? license
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each))
    const by = author ? ` Its author is ${author.name ?? author}.` : ''
    const text = file
      ? readFileSync(join(folder, file), 'utf8')
      : `This package has no licence file, and names the licence at https://spdx.org/licenses/${kind}.${by}\n`
    return `${name} ${version} (${kind})\n\n${text}`
  })
  return notices.join(`\n${'-'.repeat(80)}\n`)
}
