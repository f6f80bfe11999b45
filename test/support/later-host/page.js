// The stand-in for a later DSH's page. Its Plugins page is the real one; the slots, locale and primitives around it are not.
const { React, ReactDOM } = window
const h = React.createElement

const primitives = new Proxy(
  {
    Button: ({ children, onClick }) => h('button', { onClick }, children),
    Tag: ({ children }) => h('small', null, children),
  },
  { get: (known, name) => known[name] ?? (() => null) },
)

function createSnapshotStore(value) {
  const listeners = new Set()
  return {
    getSnapshot: () => value,
    subscribe: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
    set(next) {
      value = next
      for (const listener of listeners) listener()
    },
  }
}

const jsx = (type, props, key) => h(type, { ...props, key })
const modules = {
  react: React,
  'react/jsx-runtime': { jsx, jsxs: jsx, Fragment: React.Fragment },
  '@deepseek-ai/dsh-client-ui-primitives': primitives,
  '@deepseek-ai/dsh-client-ui-slots': { resolveSlotLabel: String },
  '@deepseek-ai/dsh-client-store': { createSnapshotStore },
}
const plugins = []
window.__ModuleLoader__ = { load: ({ factory }) => plugins.push(factory((name) => modules[name])) }

window.start = (bundle) => {
  const entries = []
  const declared = new Set(['main'])
  const language = navigator.language.slice(0, 2)
  const dictionaries = {}
  const snapshot = { active: language, revision: 0 }
  const translate =
    (space) =>
    (key, values = {}) =>
      dictionaries[space][language][key].replaceAll(/\{(\w+)\}/g, (_, name) => values[name])
  const ok = (value) => async () => ({ ok: true, value })
  const never = () => () => {}
  const ctx = {
    get: (name) => ctx[name],
    inject: (_, use) => use(ctx),
    effect: (begin) => begin(),
    on: never,
    locale: {
      register: (space, texts) => (dictionaries[space] = texts),
      bind: translate,
      subscribe: never,
      getSnapshot: () => snapshot,
    },
    remote: {
      $on: never,
      pluginInventory: { list: ok({ managementAvailable: true }) },
      pluginManager: { listBundles: ok([bundle]), listPlugins: ok([]) },
    },
    slots: {
      // A slot that no page declares never fires.
      inject: (name, register) => declared.has(name) && register(),
      register(options, component) {
        entries.push({ options, component })
        for (const name of Object.keys(options.children ?? {})) declared.add(name)
      },
      entries: (name) => entries.filter(({ options }) => options.name === name),
      getVersion: () => 0,
      subscribe: never,
    },
  }
  for (const plugin of plugins) plugin.apply(ctx)

  const [{ options, component }] = ctx.slots.entries('main')
  const { hooks, ...actions } = options.inject()
  const hookFor = (store) => (select) => select(React.useSyncExternalStore(store.subscribe, store.getSnapshot))
  const renderSlot = (name, props, { entryKey }) =>
    h(ctx.slots.entries(name).find((entry) => entry.options.key === entryKey).component, props)
  const props = {
    ...actions,
    t: translate(options.locale),
    renderSlot,
    usePluginManager: hookFor(hooks.pluginManager),
    useConfigLedger: hookFor(hooks.configLedger),
  }
  ReactDOM.createRoot(document.querySelector('main')).render(h(component, props))
}
