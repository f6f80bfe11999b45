import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { MACHINES } from '../../machines/index.ts'
import { toMermaid } from '../../visualizations/chart.ts'
import { USUAL_PATHS } from '../../visualizations/usual-paths.ts'
import { toUsualMermaid } from '../../visualizations/usual.ts'

const committed = (file) => readFileSync(new URL(`../../visualizations/${file}`, import.meta.url), 'utf8')

describe('the diagrams ("npm run diagrams" redraws them)', () => {
  it.each(MACHINES.map((machine) => [machine.id, machine] as const))(
    'have a source that matches the %s machine',
    (id, machine) => {
      expect(committed(`${id}.mmd`)).toBe(toMermaid(machine))
      expect(committed(`${id}-usual.mmd`)).toBe(toUsualMermaid(USUAL_PATHS.find((path) => path.machine === machine)))
    },
  )

  const readable = [...MACHINES.map(({ id }) => `${id}-usual`), 'overview', 'tool-round', 'opencode-step']

  it.each(readable)('have text of at least 12 px in %s.svg, at the width of a README', (name) => {
    const svg = committed(`${name}.svg`)
    const [width, size] = [/viewBox="\S+ \S+ (\S+)/, /--_fs:\D*(\d+)px/].map((pattern) => Number(pattern.exec(svg)[1]))
    expect(size * Math.min(1, 880 / width)).toBeGreaterThanOrEqual(12)
  })

  it.each([...MACHINES.map(({ id }) => id), ...readable])('have an SVG drawn from %s.mmd', (name) => {
    expect(committed(`${name}.svg`)).toContain(
      `data-source="${createHash('sha256')
        .update(committed(`${name}.mmd`))
        .digest('hex')}"`,
    )
  })
})
