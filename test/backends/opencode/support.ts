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
