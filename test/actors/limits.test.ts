import { expect, it } from 'vitest'
import { launch } from '../support/dsh.ts'
import { ROOT } from '../support/paths.ts'

it('refuses input past each limit, in a process whose heap is smaller than the input', async () => {
  const args = ['--max-old-space-size=96', '--disable-warning=ExperimentalWarning', 'test/actors/past-the-limits.ts']
  const { code, stdout, stderr } = await launch(process.execPath, args, { cwd: ROOT }).done
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
  const { peakMegabytes, ...refusals } = JSON.parse(stdout)
  expect(refusals).toEqual({
    line: expect.stringContaining('over 64 MiB'),
    tools: expect.stringContaining('the limit is 512'),
    body: 'cut off',
    depth: expect.stringContaining('256 levels'),
  })
  expect(peakMegabytes).toBeLessThan(600)
})
