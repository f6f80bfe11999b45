/** The plugin's browser half. DSH's client API changes between versions, so whatever differs only costs the card. */
import { Component, type ReactNode, createElement as h, useSyncExternalStore } from 'react'
import { Card } from './card.ts'
import { NAMESPACE } from './host.ts'
import { labelsFor } from './labels.ts'

interface Locale {
  subscribe(changed: () => void): () => void
  getSnapshot(): { active?: string }
}

interface ClientContext {
  get(name: 'locale'): Locale | undefined
  inject(names: ['slots'], use: (ctx: { slots: Slots }) => void): unknown
}

interface Slots {
  inject(name: string, register: () => unknown): unknown
  register(options: { name: string; key: string }, component: () => ReactNode): unknown
}

const SLOT = 'settings.plugin.item'

class Contained extends Component<{ children?: ReactNode }, { broken: boolean }> {
  override state = { broken: false }

  static getDerivedStateFromError(): { broken: boolean } {
    return { broken: true }
  }

  override render(): ReactNode {
    return this.state.broken ? null : this.props.children
  }
}

function attempt(work: () => unknown): unknown {
  try {
    return work()
  } catch (error) {
    console.warn('dsh-llm-local-agents: this DSH has no place for the settings card.', error)
    return () => {}
  }
}

export function apply(ctx: ClientContext): void {
  const subscribe = (changed: () => void): (() => void) => ctx.get('locale')?.subscribe(changed) ?? (() => {})
  const language = (): string => ctx.get('locale')?.getSnapshot().active ?? navigator.language
  const Localised = (): ReactNode => h(Card, { labels: labelsFor(useSyncExternalStore(subscribe, language)) })
  const register = (slots: Slots): unknown =>
    slots.register({ name: SLOT, key: NAMESPACE }, () => h(Contained, null, h(Localised)))

  attempt(() =>
    ctx.inject(['slots'], ({ slots }) => void attempt(() => slots.inject(SLOT, () => attempt(() => register(slots))))),
  )
}
