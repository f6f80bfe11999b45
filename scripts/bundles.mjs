// The esbuild options of each bundle.
import { readFileSync } from 'node:fs'

const common = { bundle: true, metafile: true, logLevel: 'warning', legalComments: 'none', outdir: 'dist' }
const browser = { ...common, target: 'es2022', minify: true, sourcemap: true }

const inlineOpenCodePlugin = {
  name: 'inline the OpenCode plugin',
  setup: (bundler) =>
    bundler.onLoad({ filter: /plugin-source\.ts$/ }, () => ({
      contents: `export const PLUGIN_SOURCE = ${JSON.stringify(readFileSync('dist/opencode-plugin.js', 'utf8'))}`,
    })),
}

const node = {
  ...common,
  plugins: [inlineOpenCodePlugin],
  sourcemap: true,
  platform: 'node',
  target: 'node22',
  format: 'esm',
  mainFields: ['module', 'main'],
  minifySyntax: true,
  minifyWhitespace: true,
  // The bundled CommonJS libraries require Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
}

/** One file, since an upgrade removes the others from under a running DSH. A dynamic import still runs only when needed. */
export const pluginBundle = { ...node, entryPoints: { index: 'src/index.ts' } }

/** Its maps name the sources, whose text is in the plugin's map. */
export const commandBundle = {
  ...node,
  entryPoints: { cli: 'src/cli/main.ts' },
  splitting: true,
  sourcesContent: false,
}

export const machinesBundle = {
  ...common,
  entryPoints: { machines: 'machines/package.ts' },
  platform: 'node',
  format: 'esm',
  external: ['xstate'],
  sourcemap: true,
}

/** It runs inside OpenCode, which loads one file. */
export const openCodePluginBundle = {
  ...common,
  entryPoints: { 'opencode-plugin': 'src/backends/opencode/plugin/main.ts' },
  platform: 'node',
  format: 'esm',
  minifySyntax: true,
}

export const pageBundle = {
  ...browser,
  entryPoints: ['src/inspector/page/page.tsx'],
  outdir: 'dist/page',
  format: 'esm',
}

export const clientBundle = {
  ...browser,
  entryPoints: { client: 'src/web/ui/index.tsx' },
  format: 'cjs',
  external: ['react', 'react/jsx-runtime'],
  loader: { '.css': 'text' },
  // The form in which DSH's page loads a plugin.
  banner: {
    js: "window.__ModuleLoader__.load({ id: 'dsh-llm-local-agents', factory(require) { const module = { exports: {} };",
  },
  footer: { js: 'return module.exports } })' },
}
