import { readFileSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { EVERY_TARGET, TARGETS } from '../support/stage.ts'
import { bash, inRealDsh } from './support.ts'

describe.each(EVERY_TARGET)('real DSH, headless, on %s', (name) => {
  it('completes a task with parallel tools, running each once', async () => {
    const { dsh, model, project } = await inRealDsh(name, 'headless')
    writeFileSync(join(project, 'a.txt'), 'apples')
    writeFileSync(join(project, 'b.txt'), '香蕉')
    model.will(
      {
        reasoning: 'Two files.',
        text: 'Reading.',
        calls: [['read', { file_path: 'a.txt' }], ['read', { file_path: 'b.txt' }], bash('echo ran >> log')],
      },
      ({ results }) => ({
        calls: [
          [
            'write',
            { file_path: 'out.txt', content: `${/apples/.exec(results[0])[0]} and ${/香蕉/.exec(results[1])[0]}` },
          ],
        ],
      }),
      { text: 'All done.' },
    )

    expect(await dsh.task('Join the two files.')).toMatchObject({ code: 0, stdout: 'All done.\n' })
    expect(readFileSync(join(project, 'out.txt'), 'utf8')).toBe('apples and 香蕉')
    expect(readFileSync(join(project, 'log'), 'utf8')).toBe('ran\n')
    expect(readdirSync(project).sort()).toEqual(['a.txt', 'b.txt', 'log', 'out.txt'])
    const { prompts } = model.asked[0]
    expect(model.asked.map((asked) => [asked.prompts, asked.tools.length])).toEqual(Array(3).fill([prompts, 25]))
    expect(model.last.system).toContain(project)
  })

  it('keeps a reply that came while it was suspended for longer than requestTimeoutMs', async () => {
    const { dsh, model } = await inRealDsh(name, 'headless', { [TARGETS[name].section]: { requestTimeoutMs: 3000 } })
    const { child, done } = dsh.start(['--profile', 'headless', 'Go'])
    model.will(() => {
      child.kill('SIGSTOP')
      setTimeout(() => child.kill('SIGCONT'), 3500)
      return { text: 'Paid for once.' }
    })
    expect([await done, model.asked.length]).toMatchObject([{ code: 0, stdout: 'Paid for once.\n' }, 1])
  })
})

describe('real DSH, headless, when something is wrong', () => {
  it.each([
    [
      'a missing CLI',
      { kiro: { cliPath: '/nowhere/kiro-cli' } },
      {},
      /CLI_NOT_FOUND.*\/nowhere\/kiro-cli.*set kiro\.cliPath/,
    ],
    ['a missing login', {}, { signedOut: true }, /LOGIN_REQUIRED.*kiro-cli' login/],
    ['a bad value', { kiro: { engine: 'vv3' } }, {}, /INVALID_CONFIG.*kiro\.engine.*Did you mean "v3"/],
    ['a misspelt key', { setleMs: 3 }, {}, /INVALID_CONFIG.*Did you mean "settleMs"/],
  ])('boots, and names the fix for %s', async (_, config, switches, message) => {
    const { dsh, kiro } = await inRealDsh('Kiro V3', 'headless', config, switches)
    expect(await dsh.task('Hello')).toMatchObject({ code: 1, stderr: expect.stringMatching(message) })
    expect(kiro.journal('browser opened')).toEqual([])
  })

  it('boots with a bad value in the loader row', async () => {
    const { dsh } = await inRealDsh('Kiro V3', 'headless')
    writeFileSync(
      join(dsh.home, 'profiles/headless/cordis.patch.yml'),
      '- id: llm-local-agents\n  config: { parkTimeoutMs: long }\n',
    )
    expect((await dsh.task('Hello')).stderr).toMatch(
      /parkTimeoutMs must be a whole number from 1 to \d+, not the text "long"/,
    )
  })
})
