/** From 0.1.7, DSH keeps 65,536 tokens of a window free, and so never compacts a chat in a small one. */
import type { Warning } from '../backends/backend.ts'
import type { Model } from '../backends/model.ts'
import { type Text, lines, say, sentences } from '../messages/text.ts'
import type { HostFacts } from '../runtime/host-facts.ts'

const SMALLEST_WINDOW = 78_000

export function checkCompaction(provider: string, models: readonly Model[], host: HostFacts): Text | Warning {
  const cured = host.compactionPolicies()
  const small = models.filter(
    ({ id, contextWindow }) => contextWindow < SMALLEST_WINDOW && !cured.includes(`${provider}/${id}`),
  )
  if (small.length === 0) return say`DSH can compact a chat on every model`
  const policies = small.map(
    ({ id }) =>
      `      - { provider: ${provider}, model: ${JSON.stringify(id)}, headroomTokens: 4096, maxTokens: 4096 }`,
  )
  const patch = ['- id: compaction-basic', '  config:', '    modelPolicies:', ...policies].join('\n')
  const file = `profiles/${host.profile ?? 'web'}/cordis.patch.yml`
  return {
    warning: lines(
      sentences(
        say`This DSH never compacts a chat in a window under about 78,000 tokens. Raise the window, or add this to ${file} in DSH's home.`,
        say`Where chats use an agent preset, as on web, put the "config" on the preset's own compaction-basic row instead.`,
      ),
      patch,
    ),
  }
}
