/** @jsxImportSource preact */
/** The committed diagrams at a readable size, centred on the active state, with that state's neighbours beside them. */
import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { leafOf, pathOf } from '../entry.ts'
import type { Running } from './session.ts'
import { factsOf } from './story.ts'

/** The charts of an agent, and those of a gateway. */
const FAMILIES = [
  ['session', 'turn', 'tool-call', 'rebuild', 'pool', 'catalog'],
  ['request', 'server', 'catalog'],
]

const diagrams = new Map<string, SVGSVGElement | null>()

export async function loadDiagrams(): Promise<void> {
  async function load(name: string): Promise<void> {
    const source = await (await fetch(`${name}.svg`)).text()
    const svg = new DOMParser().parseFromString(source, 'text/html').querySelector('svg')
    svg?.style.setProperty('--width', `${svg.viewBox.baseVal.width}px`)
    diagrams.set(name, svg)
  }
  await Promise.all([...new Set(FAMILIES.flat())].map(load))
}

/** `machines` are those running, and `headlineMachine` is the one that the headline is about. */
export function Chart({
  machines,
  headlineMachine,
}: {
  machines: Running[]
  headlineMachine: Running | undefined
}): VNode | null {
  const [pinned, pin] = useState<string>()
  const [isWhole, showWhole] = useState(false)
  const frame = useRef<HTMLDivElement>(null)
  const all = headlineMachine && !machines.includes(headlineMachine) ? [...machines, headlineMachine] : machines
  const kind = [headlineMachine, ...all]
    .map((each) => each?.chart.machine)
    .find((name) => name && name !== 'catalog' && FAMILIES.flat().includes(name))
  const family = kind ? (FAMILIES.find((names) => names.includes(kind)) ?? []) : []
  const shown = [pinned, headlineMachine?.chart.machine, ...family].find((name) => name && family.includes(name)) ?? ''
  const runningIn = (name: string): Running[] =>
    // Each source has a catalog of its own, and the diagram can follow only one.
    name === 'catalog' && headlineMachine?.chart.machine === name
      ? [headlineMachine]
      : all.filter(({ chart }) => chart.machine === name)
  const [first] = runningIn(shown)
  const lit = runningIn(shown).flatMap(({ chart }) => pathOf(chart.state))
  const facts = first && factsOf(first)

  useLayoutEffect(() => {
    const svg = diagrams.get(shown)
    if (!svg || !frame.current) return
    frame.current.replaceChildren(svg)
    for (const node of svg.querySelectorAll('[data-state]')) {
      node.classList.toggle('active', lit.includes(node.getAttribute('data-state') ?? ''))
    }
    const [box, view] = [[...svg.querySelectorAll('.node.active')].at(-1) ?? svg, frame.current].map((each) =>
      each.getBoundingClientRect(),
    )
    if (box && view) {
      frame.current.scrollBy(
        box.x + box.width / 2 - view.x - view.width / 2,
        box.y + box.height / 2 - view.y - view.height / 2,
      )
    }
  }, [shown, lit.join(), isWhole])

  if (!kind) return null
  return (
    <section id="chart">
      <div id="tabs" role="group" aria-label="Machines">
        {family.map((name) => (
          <button key={name} aria-pressed={name === shown} onClick={() => pin(pinned === name ? undefined : name)}>
            {name} <small>{[...new Set(runningIn(name).map(leafOf))].join(', ')}</small>
          </button>
        ))}
      </div>
      <div
        id="diagram"
        ref={frame}
        class={isWhole ? 'whole' : ''}
        tabIndex={0}
        role="img"
        aria-label={`The ${shown} chart`}
      />
      <div id="neighbours" tabIndex={0}>
        <label>
          <input type="checkbox" checked={isWhole} onChange={() => showWhole(!isWhole)} /> Whole chart
        </label>
        <h3>{first ? leafOf(first) : 'Not running'}</h3>
        <p>{facts?.description}</p>
        <dl>
          {Object.entries(facts?.exits ?? {}).map(([target, events]) => (
            <div key={target}>
              <dt>→ {target}</dt>
              <dd>{events.join(', ')}</dd>
            </div>
          ))}
        </dl>
      </div>
    </section>
  )
}
