import { readFileSync, readdirSync, readlinkSync } from 'node:fs'
import { type WorldOptions, enter } from '../../support/world.ts'

/** Real OpenCode with no provider yet. `use` boots the plugin with an `opencode` section. */
export async function bareOpenCode(options: WorldOptions = {}) {
  const world = await enter('OpenCode', options)
  delete world.opencode.providers.local
  function use(section, more = {}) {
    const passEnv = [...world.opencode.passEnv, ...(section.passEnv ?? [])]
    const { adapter, chat, host } = world.boot({ opencode: { ...section, passEnv }, ...more })
    return {
      host,
      chat,
      ask: (model, asked = {}) =>
        chat({ model, ...asked })
          .say('Go')
          .step(),
      windows: async () =>
        Object.fromEntries(
          (await adapter.listModels('opencode-cli')).map(({ id, context }) => [id, context.contextWindow]),
        ),
      doctor: async () => (await host.command('doctor opencode')).text as string,
    }
  }
  return { ...world, use }
}

/** As long as DSH's system prompt and tools. */
export const DSH_SIZED = { system: 'You help the user. '.repeat(1850) }

export function listeningPorts(pid) {
  const sockets = readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`))
  const rows = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((row) => row.trim().split(/\s+/))
  const listening = rows.filter((row) => row[3] === '0A' && sockets.includes(`socket:[${row[9]}]`))
  return listening.map(([, address]) => Number.parseInt(address.replace('0100007F:', ''), 16))
}
