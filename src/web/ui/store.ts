/** The page's state, and what each button does. It outlives the components, so closing the page loses no edit. */
import { useSyncExternalStore } from 'react'
import type { ProviderEdit } from '../../config/form.ts'
import { type PageReply, type ShownField, type Value, type View, answers, fieldsIn } from '../protocol.ts'
import { messageOf } from '../../conversation/failure.ts'
import { ask } from './api.ts'

type Settled<Result> = { kind: 'failed'; message: string } | ({ kind: 'done' } & Result)

type CallOutcome<Result> = { kind: 'pending' } | Settled<Result>

interface State {
  view?: View
  /** Why the view could not be read or a provider removed. */
  problem?: string | undefined
  checks: Record<string, CallOutcome<PageReply<'check'>>>
  /** Kept while a backend is checked again. */
  offers: Record<string, PageReply<'check'>['offers']>
  edits: Record<string, { from: Value; to: Value }>
  ticks: Record<string, Record<string, boolean>>
  saving?: CallOutcome<{ conflicts: string[] }> | undefined
  /** The provider that is being added or edited, with its last test or failed save. */
  editor?: { section: string; edit: ProviderEdit; outcome?: CallOutcome<PageReply<'test'>> } | undefined
  percent?: number | undefined
}

const PROGRESS_INTERVAL_MS = 400

let state: State = { checks: {}, offers: {}, edits: {}, ticks: {} }
const listeners = new Set<() => void>()

function set(change: Partial<State>): void {
  state = { ...state, ...change }
  for (const listener of listeners) listener()
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

export const usePage = (): State => useSyncExternalStore(subscribe, () => state)

const settle = <Result extends object>(work: Promise<Result>): Promise<Settled<Result>> =>
  work.then(
    (result) => ({ kind: 'done', ...result }),
    (error: unknown) => ({ kind: 'failed', message: messageOf(error) }),
  )

/** For a call that may have to download the program first. */
async function withProgress<Result>(work: Promise<Result>): Promise<Result> {
  let isOver = false
  const poll = async (): Promise<void> => {
    const { percent } = await ask({ action: 'progress' }, answers.progress)
    if (!isOver) set({ percent })
  }
  const timer = setInterval(() => void poll().catch(() => {}), PROGRESS_INTERVAL_MS)
  const result = await work
  isOver = true
  clearInterval(timer)
  set({ percent: undefined })
  return result
}

export async function load(): Promise<void> {
  const read = await settle(ask({ action: 'read' }, answers.read))
  if (read.kind !== 'done') return set({ problem: read.message })
  set({ view: read, problem: undefined })
  for (const { section } of read.backends) void check(section, false)
}

export async function check(section: string, thorough: boolean): Promise<void> {
  const pending = { kind: 'pending' } as const
  set({ checks: { ...state.checks, [section]: pending } })
  const outcome = await withProgress(settle(ask({ action: 'check', section, thorough }, answers.check)))
  if (state.checks[section] !== pending) return
  set({ checks: { ...state.checks, [section]: outcome } })
  if (outcome.kind === 'done') set({ offers: { ...state.offers, [section]: outcome.offers } })
}

const without = <Item>(record: Record<string, Item>, key: string): Record<string, Item> =>
  Object.fromEntries(Object.entries(record).filter(([each]) => each !== key))

/** `undefined` takes the edit back. */
export function edit({ key, value }: ShownField, to: Value | undefined): void {
  const from = state.edits[key]?.from ?? value
  set({
    edits: to === undefined || to === value ? without(state.edits, key) : { ...state.edits, [key]: { from, to } },
    saving: undefined,
  })
}

export function tick(section: string, id: string, isAllowed: boolean, wasAllowed: boolean): void {
  const ticks =
    isAllowed === wasAllowed ? without(state.ticks[section] ?? {}, id) : { ...state.ticks[section], [id]: isAllowed }
  set({
    ticks: Object.keys(ticks).length > 0 ? { ...state.ticks, [section]: ticks } : without(state.ticks, section),
    saving: undefined,
  })
}

export const discard = (): void => set({ edits: {}, ticks: {}, saving: undefined })

export const hasEdits = ({ edits, ticks }: State): boolean => Object.keys({ ...edits, ...ticks }).length > 0

export async function save(): Promise<void> {
  const { edits, ticks } = state
  if (state.saving?.kind === 'pending' || !hasEdits(state)) return
  set({ saving: { kind: 'pending' } })
  const saving = await settle(ask({ action: 'save', edits, ticks }, answers.save))
  if (saving.kind !== 'done') return set({ saving })
  const { view, conflicts } = saving
  if (conflicts.length > 0) {
    // The user has now been shown the other values, so the next save replaces them.
    const rebased = fieldsIn(view).flatMap(({ key, value }) =>
      edits[key] ? [[key, { ...edits[key], from: value }]] : [],
    )
    return set({ view, saving, edits: Object.fromEntries(rebased) })
  }
  const offers = Object.entries(state.offers).map(([section, list]) => [
    section,
    list.map((offer) => ({ ...offer, isAllowed: ticks[section]?.[offer.id] ?? offer.isAllowed })),
  ])
  set({ view, saving, edits: {}, ticks: {}, offers: Object.fromEntries(offers) })
  for (const { section } of view.backends) void check(section, true)
}

export const openEditor = (section: string, provider: ProviderEdit): void =>
  set({ editor: { section, edit: provider } })

export const closeEditor = (): void => set({ editor: undefined })

/** Runs a call for the provider in the editor. Its outcome is dropped if the user has cancelled meanwhile. */
async function fromEditor(
  work: (section: string, provider: ProviderEdit) => Promise<PageReply<'test'>>,
): Promise<void> {
  if (!state.editor || state.editor.outcome?.kind === 'pending') return
  const editor: State['editor'] = { ...state.editor, outcome: { kind: 'pending' } }
  set({ editor })
  const outcome = await withProgress(settle(work(editor.section, editor.edit)))
  if (state.editor === editor) set({ editor: { ...editor, outcome } })
}

export const testProvider = (): Promise<void> =>
  fromEditor((section, provider) => ask({ action: 'test', section, provider }, answers.test))

export const saveProvider = (): Promise<void> =>
  fromEditor(async (section, provider) => {
    set({ view: await ask({ action: 'put', section, provider }, answers.put), editor: undefined })
    void check(section, true)
    return { offers: [] }
  })

export async function removeProvider(section: string, name: string): Promise<void> {
  const removed = await settle(ask({ action: 'remove', section, name }, answers.remove))
  if (removed.kind !== 'done') return set({ problem: removed.message })
  set({ view: removed, problem: undefined })
  await check(section, false)
}
