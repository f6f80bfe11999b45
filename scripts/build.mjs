// Bundles the plugin, its command, its settings card, its OpenCode plugin and the inspector's page into dist/, with every dependency inside.
import { copyFileSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { cardBundle, nodeBundle, openCodePluginBundle, pageBundle } from './bundles.mjs'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
rmSync('dist', { recursive: true, force: true })

const results = await Promise.all(
  [nodeBundle, openCodePluginBundle, pageBundle, cardBundle].map((options) => build(options)),
)

for (const [folder, pattern] of [
  ['src/inspector/page', /\.(html|css)$/],
  ['visualizations', /\.svg$/],
]) {
  for (const name of readdirSync(folder).filter((each) => pattern.test(each))) {
    copyFileSync(join(folder, name), join('dist/page', name))
  }
}

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs))
const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []))
const notices = [...libraries].map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each))
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`
})
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', notices.join(`\n${'-'.repeat(80)}\n`))
