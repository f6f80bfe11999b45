/** Writes each machine's Mermaid source, and draws every source as an SVG in Chromium. */
import { createHash } from 'node:crypto'
import { readFileSync, readdirSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { MACHINES } from '../machines/index.ts'
import { statesOf } from '../machines/states.ts'
import { openBrowser } from '../test/support/browser.ts'
import { toMermaid } from './chart.ts'
import { USUAL_PATHS } from './usual-paths.ts'
import { toUsualMermaid } from './usual.ts'

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url))

const settings = {
  theme: 'neutral',
  look: 'classic',
  htmlLabels: false,
  deterministicIds: true,
  handDrawnSeed: 1,
  fontFamily: 'Helvetica, Arial, sans-serif',
  state: { wrappingWidth: 400 },
  flowchart: { wrappingWidth: 420, rankSpacing: 30, useMaxWidth: false },
  sequence: { mirrorActors: false, actorMargin: 20, width: 150, wrap: true, useMaxWidth: false },
}

for (const machine of MACHINES) writeFileSync(here(`${machine.id}.mmd`), toMermaid(machine))
for (const path of USUAL_PATHS) writeFileSync(here(`${path.machine.id}-usual.mmd`), toUsualMermaid(path))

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
