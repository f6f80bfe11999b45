/** A stand-in for DSH's plugin context, for tests that need more control over the steps than real DSH gives. */
import { EventEmitter } from 'node:events'

export function standInHost(services: Record<string, any> = {}) {
  const adapters = new Map()
  const rows = []
  const disposers = []
  const events = new EventEmitter()
  const images = new Map()
  let command

  const provided = {
    attachments: { readImage: async ({ attachmentId }) => ({ data: images.get(attachmentId) }) },
    commands: {
      register(registered) {
        command = registered
        return () => {}
      },
    },
    ...services,
  }
  const ctx = {
    llm: {
      registerAdapter([provider], adapter) {
        if (adapters.has(provider)) throw new Error(`an adapter for provider "${provider}" is already registered`)
        adapters.set(provider, adapter)
        return () => adapters.delete(provider)
      },
      registerConfigurableProviders([row]) {
        rows.push(row)
        return () => rows.splice(rows.indexOf(row), 1)
      },
    },
    get: (name) => provided[name],
    inject: ([name], use) => provided[name] && use({ ...ctx, [name]: provided[name] }),
    on: (name, listener) => events.on(name, listener),
    emit: (name) => events.emit(name),
    effect: (start) => disposers.push(start()),
  }
  return {
    ctx,
    adapters,
    rows,
    emit: (name, payload = undefined) => events.emit(name, payload),
    command: (rawInput, id = 'none') => command.handler({ agent: { session: { id } }, rawInput }),
    image(data, facts = {}) {
      const attachmentId = `image-${images.size}`
      images.set(attachmentId, data)
      return {
        type: 'image',
        attachment: { attachmentId, mediaType: 'image/png', bytes: data.length, width: 64, height: 64, ...facts },
      }
    },
    unload: () => Promise.all(disposers.splice(0).map((dispose) => dispose())),
  }
}
