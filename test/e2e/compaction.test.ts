/** The recipe in docs/configuration.md, "Compacting before Kiro does". */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { bash, inRealDsh } from './support.ts'

const CONFIG = 'config: { thresholdRatio: 0.7 }'

/** Two long rounds take the window to 75%, so the compaction comes between a call and its result. */
function fillTheWindow(model) {
  const round = (percent) => ({
    text: 'Long. '.repeat(12_000),
    calls: [bash('echo ran >> log; echo the-result')],
    kiro: { percent },
  })
  model.will(round(40), round(75))
  model.aside = { text: 'The summary.' }
}

const SMALL = { provider: 'kiro', model: 'brand-new' }

it('compacts at 70% on the web with a copied preset, and not with the standard one', async () => {
  const { web, dsh, model, config } = await inRealDsh('Kiro V3', 'web')
  dsh.configure(SMALL, config)
  const server = await web()
  await server.call('agentPreset.copy', { from: 'standard', agentPreset: 'early' })
  const file = join(dsh.home, '.agent-presets/early/agent.cordis.yml')
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace(/^( +)name: '@deepseek-ai\/dsh-compaction-basic'$/m, `$&\n$1${CONFIG}`),
  )

  const compacted = []
  for (const agentPreset of ['standard', 'early']) {
    fillTheWindow(model)
    await (await server.open({ agentPreset })).turn('Go')
    compacted.push(model.last.text.includes('The summary.'))
  }
  expect(compacted).toEqual([false, true])
})

it('compacts at 70% on headless with a patch, mid-turn, and runs each tool once', async () => {
  const { dsh, model, config, project } = await inRealDsh('Kiro V3', 'headless')
  dsh.configure(SMALL, config)
  writeFileSync(join(dsh.home, 'profiles/headless/cordis.patch.yml'), `- id: compaction-basic\n  ${CONFIG}\n`)
  fillTheWindow(model)
  expect((await dsh.task('Go')).code).toBe(0)
  expect(model.last.text).toMatch(/The summary\.[^]*the-result\n/)
  expect(readFileSync(join(project, 'log'), 'utf8')).toBe('ran\nran\n')
})
