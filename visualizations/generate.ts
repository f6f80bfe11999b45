/** Writes each machine's Mermaid source, and draws every source as an SVG in Chromium. */
import { createHash } from 'node:crypto'
import { readFileSync, readdirSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { MACHINES } from '../machines/index.ts'
import { openBrowser } from '../test/support/browser.ts'
import { statesOf, toMermaid } from './chart.ts'

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url))

/** The inspector's page defines these variables for light and dark. On its own, an SVG has the light colours. */
const themeCSS = `
  .node rect, .node path, .cluster rect, .statediagram-cluster rect { fill: var(--page, #f5f6f8) !important; stroke: var(--edge, #8a919e) !important; filter: none !important; }
  .statediagram-cluster rect.inner { fill: var(--panel, #fff) !important; }
  .node circle.state-start { fill: var(--edge, #8a919e) !important; stroke: none !important; }
  .transition, marker path { stroke: var(--edge, #8a919e) !important; }
  marker path { fill: var(--edge, #8a919e) !important; }
  text, tspan, span, p { fill: var(--text, #1b1e24) !important; color: var(--text, #1b1e24) !important; }
  .edgeLabel rect { fill: var(--panel, #fff) !important; opacity: 1 !important; }
  .edgeLabel, .edgeLabel p, .labelBkg { background: var(--panel, #fff) !important; }
  .edgeLabel tspan, .edgeLabel p { fill: var(--faint, #5f6774) !important; color: var(--faint, #5f6774) !important; }
  .active rect:not(.inner) { fill: var(--wash) !important; stroke: var(--accent) !important; stroke-width: 3px !important; }
  .node.active rect.label-container { fill: var(--accent) !important; }
  .node.active tspan { fill: var(--panel) !important; }
`

const settings = {
  theme: 'neutral',
  look: 'classic',
  htmlLabels: false,
  deterministicIds: true,
  handDrawnSeed: 1,
  fontFamily: 'Helvetica, Arial, sans-serif',
  state: { wrappingWidth: 400 },
  sequence: { mirrorActors: false },
  themeCSS,
}

for (const machine of MACHINES) writeFileSync(here(`${machine.id}.mmd`), toMermaid(machine))

const browser = await openBrowser()
const page = await browser.newPage()
await page.addScriptTag({ path: here('renderer/node_modules/mermaid/dist/mermaid.min.js') })

for (const file of readdirSync(here('.')).filter((each) => each.endsWith('.mmd'))) {
  const name = file.replace('.mmd', '')
  const source = readFileSync(here(file), 'utf8')
  const machine = MACHINES.find(({ id }) => id === name)
  const states = machine
    ? statesOf(machine.root)
        .slice(1)
        .map(({ key, description }) => ({ key, description }))
    : []
  const hash = createHash('sha256').update(source).digest('hex')
  writeFileSync(here(`${name}.svg`), `${await page.evaluate(draw, { name, source, states, hash, settings })}\n`)
}
await browser.close()

/** Runs in the browser. It marks each state, so that the inspector can light it. */
async function draw({ name, source, states, hash, settings: config }) {
  const mermaid = Reflect.get(window, 'mermaid')
  mermaid.initialize(config)
  document.body.innerHTML = (await mermaid.render(`chart-${name}`, source)).svg
  const svg = document.querySelector('svg')
  svg.setAttribute('data-source', hash)
  svg.style.background = '#fff'
  for (const { key, description } of states) {
    const node = svg.querySelector(`g[data-id="${key}"]`)
    const title = document.createElementNS(svg.namespaceURI, 'title')
    title.textContent = description
    node.setAttribute('data-state', key)
    node.prepend(title)
  }
  return new XMLSerializer().serializeToString(svg)
}
