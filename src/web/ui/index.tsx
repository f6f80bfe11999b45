/** The plugin's browser half. All that differs between DSH's releases is here: the slot that the page goes in. */
import { type ReactNode, useSyncExternalStore } from 'react'
import { answers } from '../protocol.ts'
import { ask } from './api.ts'
import { Language } from './labels.ts'
import style from './page.css'
import { Card, Page } from './page.tsx'

interface Locale {
  subscribe(changed: () => void): () => void
  getSnapshot(): { active?: string }
}

interface Slots {
  inject(name: string, register: () => unknown): unknown
  register(options: { name: string; key: string }, component: () => ReactNode): unknown
}

interface ClientContext {
  get(name: 'locale'): Locale | undefined
  inject(names: ['slots'], use: (ctx: { slots: Slots }) => void): unknown
  effect(start: () => () => void): unknown
}

/** A host has one of the two, and never calls back for the other. */
const SLOTS = [
  { name: 'settings.plugin.item', key: 'llm-local-agents', Content: Card },
  { name: 'plugins.bundle.config', key: 'dsh-llm-local-agents', Content: Page },
]

const POLL_MS = 10_000

/** A throw from here would stop DSH's whole page. */
function attempt(work: () => unknown): unknown {
  try {
    return work()
  } catch (error) {
    console.warn('dsh-llm-local-agents: this DSH has no place for the settings page.', error)
    return () => {}
  }
}

/** A login or a new local model comes about outside DSH. It is looked for only while someone is using the page. */
function watchModels(): () => void {
  const refresh = (onReturn: boolean): void =>
    void ask({ action: 'refresh', onReturn }, answers.refresh).catch(() => {})
  const onFocus = (): void => refresh(true)
  const timer = setInterval(() => document.hasFocus() && refresh(false), POLL_MS)
  addEventListener('focus', onFocus)
  return () => {
    clearInterval(timer)
    removeEventListener('focus', onFocus)
  }
}

export function apply(ctx: ClientContext): void {
  const subscribe = (changed: () => void): (() => void) => ctx.get('locale')?.subscribe(changed) ?? (() => {})
  const language = (): string => ctx.get('locale')?.getSnapshot().active ?? navigator.language

  function fill(slots: Slots, { name, key, Content }: (typeof SLOTS)[number]): unknown {
    const Localised = (): ReactNode => (
      <Language.Provider value={useSyncExternalStore(subscribe, language)}>
        <style>{style}</style>
        <Content />
      </Language.Provider>
    )
    return slots.inject(name, () => attempt(() => slots.register({ name, key }, Localised)))
  }
  attempt(() => {
    ctx.inject(['slots'], ({ slots }) => {
      for (const slot of SLOTS) attempt(() => fill(slots, slot))
    })
    ctx.effect(watchModels)
  })
}
