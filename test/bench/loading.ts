/** What the plugin adds to real DSH's boot. */
import { join } from 'node:path'
import { realDsh } from '../support/dsh.ts'
import { compare, inTurns, onBench, timed } from './measure.ts'

export function loading() {
  return onBench('Kiro V3', {}, async (bench) => {
    const [ours, bare] = ['with', 'without'].map((name) => realDsh({ ...bench, root: join(bench.root, name) }))
    await ours.add('web')
    ours.configure({ provider: 'kiro', model: 'auto' }, bench.config)

    async function boot(dsh) {
      let server
      const ms = await timed(async () => (server = await dsh.web()))
      await server.stop()
      return ms
    }
    const [loaded, plain] = await inTurns(7, [() => boot(ours), () => boot(bare)])
    compare('DSH booting', loaded, plain, 'without the plugin')
  })
}
