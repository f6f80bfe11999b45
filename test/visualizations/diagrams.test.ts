import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { MACHINES } from '../../machines/index.ts'
import { toMermaid } from '../../visualizations/chart.ts'

const committed = (file) => readFileSync(new URL(`../../visualizations/${file}`, import.meta.url), 'utf8')

describe('the diagrams ("npm run diagrams" redraws them)', () => {
  it.each(MACHINES.map((machine) => [machine.id, machine] as const))(
    'have a source that matches the %s machine',
    (id, machine) => {
      expect(committed(`${id}.mmd`)).toBe(toMermaid(machine))
    },
  )

  it.each([...MACHINES.map(({ id }) => id), 'tool-round'])('have an SVG drawn from %s.mmd', (name) => {
    expect(committed(`${name}.svg`)).toContain(
      `data-source="${createHash('sha256')
        .update(committed(`${name}.mmd`))
        .digest('hex')}"`,
    )
  })
})
