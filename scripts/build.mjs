// Bundles the plugin, its command, its settings card and the inspector's page into dist/, with every dependency inside.
import { copyFileSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
rmSync('dist', { recursive: true, force: true })

const common = { bundle: true, metafile: true, logLevel: 'warning', legalComments: 'none', outdir: 'dist' }
const browser = { ...common, target: 'es2022', minify: true }

const results = await Promise.all([
  build({
    ...common,
    entryPoints: { index: 'src/index.ts', cli: 'src/cli/main.ts' },
    platform: 'node',
    target: 'node22',
    format: 'esm',
    mainFields: ['module', 'main'],
    // Each dynamic import becomes a file that DSH does not read while it boots.
    splitting: true,
    minifySyntax: true,
    minifyWhitespace: true,
    // The bundled CommonJS libraries require Node's own modules.
    banner: {
      js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
    },
  }),
  build({ ...browser, entryPoints: ['src/inspector/page/page.ts'], outdir: 'dist/page', format: 'esm' }),
  build({
    ...browser,
    entryPoints: { client: 'src/client/index.ts' },
    format: 'cjs',
    external: ['react'],
    // The form in which DSH's page loads a plugin.
    banner: {
      js: "window.__ModuleLoader__.load({ id: 'dsh-llm-local-agents', factory(require) { const module = { exports: {} };",
    },
    footer: { js: 'return module.exports } })' },
  }),
])

for (const [folder, pattern] of [
  ['src/inspector/page', /\.(html|css)$/],
  ['visualizations', /\.svg$/],
]) {
  for (const name of readdirSync(folder).filter((each) => pattern.test(each)))
    copyFileSync(join(folder, name), join('dist/page', name))
}

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs))
const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []))
const notices = [...libraries].map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each))
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`
})
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', notices.join(`\n${'-'.repeat(80)}\n`))
