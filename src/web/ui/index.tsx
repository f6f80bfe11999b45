/** The plugin's browser half. All that differs between DSH's releases is here: the slots that it fills. */
import { type ReactNode, useSyncExternalStore } from 'react'
import type { Language } from '../../messages/reader.ts'
import { answers } from '../protocol.ts'
import { ask, followLanguage } from './api.ts'
import { CostLine } from './cost-line.tsx'
import { LanguageContext } from './labels.ts'
import style from './page.css'
import { Card, Page } from './page.tsx'
import { hasEdits } from './store.ts'

interface Locale {
  subscribe(changed: () => void): () => void
  getSnapshot(): { active?: string }
}

interface SlotProps {
  sessionId?: string
}

interface Slots {
  inject(name: string, register: () => unknown): unknown
  register(options: { name: string }, component: (props: SlotProps) => ReactNode): unknown
}

interface ClientContext {
  get(name: 'locale'): Locale | undefined
  inject(names: ['slots'], use: (ctx: { slots: Slots }) => void): unknown
  inject(names: ['locale'], use: (ctx: ClientContext) => void): unknown
  effect(start: () => () => void): unknown
}

/** A host has one of the first two. It never calls back for a slot that it lacks. */
const SLOTS: { options: { name: string; [more: string]: unknown }; Content: (props: SlotProps) => ReactNode }[] = [
  { options: { name: 'settings.plugin.item', key: 'llm-local-agents' }, Content: Card },
  { options: { name: 'plugins.bundle.config', key: 'dsh-llm-local-agents' }, Content: Page },
  { options: { name: 'conversation.composer.dock', id: 'llm-local-agents', order: 10 }, Content: CostLine },
]

const POLL_MS = 10_000

/** A throw from here would stop DSH's whole page. */
function attempt(work: () => unknown): unknown {
  try {
    return work()
  } catch (error) {
    console.warn('dsh-llm-local-agents: this DSH has no place for a part of the plugin’s page.', error)
    return () => {}
  }
}

const refresh = (onReturn: boolean): void => void ask({ action: 'refresh', onReturn }, answers.refresh)

/** A login or a new local model comes about outside DSH. It is looked for only while someone is using the page. */
function watchModels(): () => void {
  const onFocus = (): void => refresh(true)
  const timer = setInterval(() => document.hasFocus() && refresh(false), POLL_MS)
  addEventListener('focus', onFocus)
  return () => {
    clearInterval(timer)
    removeEventListener('focus', onFocus)
  }
}

function guardEdits(): () => void {
  function onLeave(event: Event): void {
    if (hasEdits()) event.preventDefault()
  }
  addEventListener('beforeunload', onLeave)
  return () => removeEventListener('beforeunload', onLeave)
}

export function apply(ctx: ClientContext): void {
  const subscribe = (changed: () => void): (() => void) => ctx.get('locale')?.subscribe(changed) ?? (() => {})
  const language = (): Language =>
    (ctx.get('locale')?.getSnapshot().active ?? navigator.language).startsWith('zh') ? 'zh' : 'en'

  function fill(slots: Slots, { options, Content }: (typeof SLOTS)[number]): unknown {
    const Localised = ({ sessionId = '' }: SlotProps): ReactNode => (
      <LanguageContext.Provider value={useSyncExternalStore(subscribe, language)}>
        <style>{style}</style>
        <Content sessionId={sessionId} />
      </LanguageContext.Provider>
    )
    return slots.inject(options.name, () => attempt(() => slots.register(options, Localised)))
  }

  /** A refresh also tells the plugin the language, which it needs for the chat's messages. */
  function reportLanguage(): () => void {
    refresh(false)
    return subscribe(() => refresh(false))
  }

  attempt(() => {
    followLanguage(language)
    ctx.inject(['slots'], ({ slots }) => {
      for (const slot of SLOTS) attempt(() => fill(slots, slot))
    })
    ctx.inject(['locale'], (inner) => attempt(() => inner.effect(reportLanguage)))
    ctx.effect(watchModels)
    ctx.effect(guardEdits)
  })
}
