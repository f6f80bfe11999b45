/** What the plugin adds to real DSH's boot, and to its model picker. */
import { join } from 'node:path'
import { realDsh } from '../support/dsh.ts'
import { median, onBench, repeat, row, spread, timed, times } from './measure.ts'

export function loading() {
  return onBench('Kiro V3', {}, async (bench) => {
    const [ours, bare] = ['with', 'without'].map((name) => realDsh({ ...bench, root: join(bench.root, name) }))
    await ours.add('web')
    ours.configure(
      { provider: 'kiro', model: 'auto' },
      { ...bench.config, kiro: { ...bench.config.kiro, modelCacheTtlSeconds: 0 } },
    )

    async function boot(dsh, then = async (_server) => {}) {
      let server
      const ms = await timed(async () => (server = await dsh.web()))
      await then(server)
      await server.stop()
      return ms
    }
    const pairs = (await repeat(16, async () => [await boot(ours), await boot(bare)])).slice(1)
    const [loaded, plain] = [0, 1].map((side) => pairs.map((pair) => pair[side]))
    const ratio = median(loaded) / median(plain)
    row('DSH booting', spread(loaded), `${spread(plain)}, without the plugin`, `${times(ratio)} the time`, [
      '5%',
      ratio <= 1.05,
    ])

    await boot(ours, async (server) => {
      const { sessionId } = await server.open()
      const pick = () => timed(() => server.call('session.models', { sessionId }))
      await pick()
      bench.kiro.set({ listModels: 'hang' })
      const samples = await repeat(30, pick)
      row('Model picker, catalog stale and the CLI hanging', spread(samples), '', '', [
        'no wait',
        Math.max(...samples) < 1000,
      ])
    })
  })
}
