// The esbuild options of each bundle.
const common = { bundle: true, metafile: true, logLevel: 'warning', legalComments: 'none', outdir: 'dist' }
const browser = { ...common, target: 'es2022', minify: true }

export const nodeBundle = {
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

export const cardBundle = {
  ...browser,
  entryPoints: { client: 'src/client/index.tsx' },
  format: 'cjs',
  external: ['react', 'react/jsx-runtime'],
  loader: { '.css': 'text' },
  // The form in which DSH's page loads a plugin.
  banner: {
    js: "window.__ModuleLoader__.load({ id: 'dsh-llm-local-agents', factory(require) { const module = { exports: {} };",
  },
  footer: { js: 'return module.exports } })' },
}
