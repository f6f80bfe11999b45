/** The committed diagrams, with the active states lit. */
import { fill, make, part } from './dom.ts'
import { type Running, leafOf, pathOf } from './moment.ts'

/** The charts of an agent, and those of a gateway. A session's tabs are those of its kind. */
const FAMILIES = [
  ['session', 'turn', 'tool-call', 'rebuild', 'pool', 'lookup'],
  ['request', 'server', 'lookup'],
]

const diagrams = new Map(FAMILIES.flat().map((name) => [name, make('div', { hidden: true })]))

/** The chart that the viewer picked. Otherwise the one that says most is shown. */
let pinned: string | undefined

export async function loadCharts(): Promise<void> {
  for (const [name, holder] of diagrams) {
    const source = await (await fetch(`${name}.svg`)).text()
    const svg = new DOMParser().parseFromString(source, 'text/html').querySelector('svg')
    if (!svg) continue
    holder.append(svg)
    holder.style.setProperty('--width', `${svg.viewBox.baseVal.width}px`)
    holder.style.maxWidth = `${svg.viewBox.baseVal.width * 1.3}px`
    holder.style.marginInline = 'auto'
    holder.addEventListener('click', () => holder.classList.toggle('zoomed'))
  }
  part('charts', HTMLElement).append(...diagrams.values())
}

/** `story` is what the headline is about. */
export function showCharts(running: Running[], story: Running | undefined, redraw: () => void): void {
  const machines = [story, ...running].map((actor) => actor?.chart.machine).filter((name) => name !== 'lookup')
  const [family = []] = [
    ...machines.flatMap((name) => FAMILIES.filter((each) => name && each.includes(name))),
    ...FAMILIES,
  ]
  const shown = [pinned, story?.chart.machine, ...family].find((name) => name && family.includes(name))
  const tabs = [...diagrams].map(([name, holder]) => {
    const actors = running.filter(({ chart }) => chart.machine === name)
    const lit = new Set(actors.flatMap(({ chart }) => pathOf(chart.state)))
    holder.hidden = name !== shown
    for (const node of holder.querySelectorAll('[data-state]')) {
      node.classList.toggle('active', lit.has(node.getAttribute('data-state') ?? ''))
    }
    const onclick = (): void => {
      pinned = pinned === name ? undefined : name
      redraw()
    }
    const states = make('small', {}, [...new Set(actors.map(leafOf))].join(', '))
    return make(
      'button',
      { role: 'tab', ariaSelected: String(name === shown), hidden: !family.includes(name), onclick },
      name,
      states,
    )
  })
  fill(
    'tabs',
    tabs.filter(({ hidden }) => !hidden),
  )
}

/** A state's `description`, which the generator put into its diagram. */
export function descriptionOf(actor: Running): string {
  const nodes = [...(diagrams.get(actor.chart.machine)?.querySelectorAll('[data-state]') ?? [])]
  return (
    nodes.find((node) => node.getAttribute('data-state') === leafOf(actor))?.querySelector('title')?.textContent ?? ''
  )
}
