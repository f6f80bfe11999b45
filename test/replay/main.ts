/** `npm run replay`. The model of an agent needs Vitest's mocks, so this runs as the one test of `config.ts`. */
import { writeSync } from 'node:fs'
import { it } from 'vitest'
import { loadTrace } from '../../src/inspector/trace.ts'
import { reportOn } from './report.ts'

it('replays', async () => {
  const { text, isSame } = await Promise.resolve()
    .then(() => reportOn(loadTrace(process.env.TRACE)))
    .catch((error) => ({ text: error.message, isSame: false }))
  writeSync(1, `${text}\n`)
  if (!isSame) throw new Error('This gives the command its exit status.')
})
