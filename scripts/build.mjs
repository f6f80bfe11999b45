// Builds dist/, with every dependency inside.
import { execFileSync } from 'node:child_process'
import { copyFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import {
  clientBundle,
  commandBundle,
  machinesBundle,
  openCodePluginBundle,
  pageBundle,
  pluginBundle,
} from './bundles.mjs'
import { noticesFor } from './notices.mjs'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
rmSync('dist', { recursive: true, force: true })

// First, since the plugin and the command hold its text.
const inner = await build(openCodePluginBundle)
const results = await Promise.all(
  [pluginBundle, commandBundle, machinesBundle, pageBundle, clientBundle].map((options) => build(options)),
)
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'machines/tsconfig.types.json'], {
  stdio: 'inherit',
})

for (const [folder, pattern] of [
  ['src/inspector/page', /\.(html|css)$/],
  ['visualizations', /(?<!-usual|overview|-round|-step)\.svg$/],
]) {
  for (const name of readdirSync(folder).filter((each) => pattern.test(each))) {
    copyFileSync(join(folder, name), join('dist/page', name))
  }
}

writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  noticesFor([inner, ...results].flatMap(({ metafile }) => Object.keys(metafile.inputs))),
)
