/** The page's state, and what each button does. It outlives the components, so closing the page loses no edit. */
import { useSyncExternalStore } from 'react'
import type { Offer, ProviderEdit } from '../../config/form.ts'
import { type PageReply, type ShownField, type Value, type View, answers, fieldsIn } from '../protocol.ts'
import { type CallOutcome, ask } from './api.ts'

interface State {
  view?: View
  /** Why the view could not be read or a provider removed. */
  problem?: string | undefined
  checks: Record<string, CallOutcome<PageReply<'check'>>>
  /** Kept while a backend is checked again. */
  offers: Record<string, Offer[]>
  edits: Record<string, { from: Value; to: Value }>
  ticks: Record<string, Record<string, boolean>>
  saving?: CallOutcome<{ conflicts: string[] }> | undefined
  /** The provider that is being added or edited, with its last test or failed save. */
  editor?: { section: string; edit: ProviderEdit; outcome?: CallOutcome<PageReply<'test'>> } | undefined
  percent?: number | undefined
  /** The element to move the focus to, once it has been drawn. */
  focus?: { id: string } | undefined
}

const PROGRESS_INTERVAL_MS = 400

export const ADD_BUTTON = 'la-add'

let state: State = { checks: {}, offers: {}, edits: {}, ticks: {} }
const listeners = new Set<() => void>()
/** The number of each backend's latest check, while it runs. */
const running = new Map<string, number>()
let checkCount = 0

function set(change: Partial<State>): void {
  state = { ...state, ...change }
  for (const listener of listeners) listener()
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

export const usePage = (): State => useSyncExternalStore(subscribe, () => state)

export const focusOn = (id: string | undefined): void => set({ focus: id ? { id } : undefined })

/** For a call that may have to download the program first. */
export async function withProgress<Result>(work: Promise<Result>): Promise<Result> {
  let isOver = false
  const poll = async (): Promise<void> => {
    const progress = await ask({ action: 'progress' }, answers.progress)
    if (!isOver && progress.kind === 'done') set({ percent: progress.percent })
  }
  const timer = setInterval(() => void poll(), PROGRESS_INTERVAL_MS)
  const result = await work
  isOver = true
  clearInterval(timer)
  set({ percent: undefined })
  return result
}

export async function load(): Promise<void> {
  const read = await ask({ action: 'read' }, answers.read)
  if (read.kind !== 'done') return set({ problem: read.message })
  set({ view: read, problem: undefined })
  await Promise.all(read.backends.map(({ section }) => check(section, 'usual')))
}

/** Lists a backend's models without running its checks. Returns the error's message if it fails. */
export async function loadOffers(section: string): Promise<string | undefined> {
  const listed = await ask({ action: 'offers', section }, answers.offers)
  if (listed.kind === 'failed') return listed.message
  set({ offers: { ...state.offers, [section]: listed.offers } })
  return undefined
}

/** A `quiet` check leaves the last result on the page until it has a new one. */
export async function check(section: string, how: 'usual' | 'thorough' | 'quiet'): Promise<void> {
  const number = ++checkCount
  running.set(section, number)
  const asking = ask({ action: 'check', section, thorough: how === 'thorough' }, answers.check)
  if (how !== 'quiet') set({ checks: { ...state.checks, [section]: { kind: 'pending' } } })
  const outcome = await withProgress(asking)
  if (running.get(section) !== number) return
  running.delete(section)
  set({ checks: { ...state.checks, [section]: outcome } })
  if (outcome.kind === 'done') set({ offers: { ...state.offers, [section]: outcome.offers } })
}

/** The user may have signed in, or saved in another tab. A failed download is tried again only when they ask. */
export async function checkOnReturn(): Promise<void> {
  const view = await ask({ action: 'read' }, answers.read)
  if (view.kind !== 'done') return
  set({ view })
  for (const { section, providers } of view.backends) {
    const last = state.checks[section]
    const couldNotList = providers && last?.kind === 'done' && last.state === 'problem' && !last.pulse
    if (!running.has(section) && !couldNotList) void check(section, 'quiet')
  }
}

/** A whole check starts programs and asks hosted providers, so it runs only if a server's state has changed. */
export async function checkIfChanged(): Promise<void> {
  for (const [section, last] of Object.entries(state.checks)) {
    if (last.kind !== 'done' || !last.pulse) continue
    const now = await ask({ action: 'pulse', section }, answers.pulse)
    if (now.kind === 'done' && now.pulse !== last.pulse && !running.has(section)) await check(section, 'quiet')
  }
}

const without = <Item>(record: Record<string, Item>, key: string): Record<string, Item> =>
  Object.fromEntries(Object.entries(record).filter(([each]) => each !== key))

/** `undefined` takes the edit back. */
export function edit({ key, value }: ShownField, to: Value | undefined): void {
  if (state.saving?.kind === 'pending') return
  const from = state.edits[key]?.from ?? value
  set({
    edits: to === undefined || to === value ? without(state.edits, key) : { ...state.edits, [key]: { from, to } },
    saving: undefined,
  })
}

const isAllowedBeforeTicks = ({ isAllowed, ifFlipped }: Offer): boolean =>
  ifFlipped && state.edits[ifFlipped.key]?.to === ifFlipped.to ? ifFlipped.isAllowed : isAllowed

/** Whether the model will be allowed after a save. */
export const isTicked = (section: string, offer: Offer): boolean =>
  state.ticks[section]?.[offer.id] ?? isAllowedBeforeTicks(offer)

export function tick(section: string, offer: Offer, isAllowed: boolean): void {
  if (state.saving?.kind === 'pending') return
  const others = without(state.ticks[section] ?? {}, offer.id)
  const ticks = isAllowed === isAllowedBeforeTicks(offer) ? others : { ...others, [offer.id]: isAllowed }
  set({
    ticks: Object.keys(ticks).length > 0 ? { ...state.ticks, [section]: ticks } : without(state.ticks, section),
    saving: undefined,
  })
}

export const discard = (): void => set({ edits: {}, ticks: {}, editor: undefined, saving: undefined })

function isEditorChanged(): boolean {
  const { name, from, ...typed } = state.editor?.edit ?? { name: '' }
  return (!from && name !== '') || Object.values(typed).some((value) => value !== undefined)
}

export const hasEdits = (): boolean => Object.keys({ ...state.edits, ...state.ticks }).length > 0 || isEditorChanged()

export const isBusy = (): boolean => [state.saving, state.editor?.outcome].some((each) => each?.kind === 'pending')

/** Saves all that has been edited. The provider form goes first, and a mistake in it stops the save. */
export async function save(): Promise<void> {
  if (isBusy() || !hasEdits()) return
  if (isEditorChanged() && !(await saveProvider())) return
  const { edits, ticks } = state
  set({ saving: { kind: 'pending' } })
  const saving = await ask({ action: 'save', edits, ticks }, answers.save)
  if (saving.kind !== 'done') return set({ saving, focus: saving.key ? { id: `la-${saving.key}` } : undefined })
  const { view, conflicts } = saving
  if (conflicts.length > 0) {
    // The user has now been shown the other values, so the next save replaces them.
    const rebased = fieldsIn(view).flatMap(({ key, value }) =>
      edits[key] ? [[key, { ...edits[key], from: value }]] : [],
    )
    return set({ view, saving, edits: Object.fromEntries(rebased), focus: { id: `la-${conflicts[0]}` } })
  }
  const offers = Object.entries(state.offers).map(([section, list]) => [
    section,
    list.map((offer) => ({ ...offer, isAllowed: isTicked(section, offer), ifFlipped: undefined })),
  ])
  set({ view, saving, edits: {}, ticks: {}, offers: Object.fromEntries(offers) })
  for (const { section } of view.backends) void check(section, 'thorough')
}

/** Allows the models at once. Other edits stay unsaved. Gives the reason if it fails. */
export async function allowNow(section: string, offers: Offer[]): Promise<string | undefined> {
  const ticks = { [section]: Object.fromEntries(offers.map(({ id }) => [id, true])) }
  const saved = await ask({ action: 'save', edits: {}, ticks }, answers.save)
  if (saved.kind === 'failed') return saved.message
  void check(section, 'usual')
  return loadOffers(section)
}

export const openEditor = (section: string, provider: ProviderEdit): void =>
  set({ editor: { section, edit: provider }, saving: undefined })

export const closeEditor = (): void => set({ editor: undefined, focus: { id: ADD_BUTTON } })

/** Runs a call for the provider in the editor. Its outcome is dropped if the user has cancelled meanwhile. */
async function fromEditor(
  work: (section: string, provider: ProviderEdit) => Promise<CallOutcome<PageReply<'test'>>>,
): Promise<void> {
  if (!state.editor || state.editor.outcome?.kind === 'pending') return
  const editor: State['editor'] = { ...state.editor, outcome: { kind: 'pending' } }
  set({ editor })
  const outcome = await withProgress(work(editor.section, editor.edit))
  const key = outcome.kind === 'failed' ? outcome.key : undefined
  const rebased = key === 'from' ? await rebase(editor.section, editor.edit) : editor.edit
  if (state.editor !== editor) return
  set({ editor: { ...editor, edit: rebased, outcome } })
  if (key) focusOn(`la-provider-${key === 'from' ? 'address' : key}`)
}

/** Applies the edit to the provider as it is now. If the provider has been removed, the form's values make a new one. */
async function rebase(section: string, { from: old, ...typed }: ProviderEdit): Promise<ProviderEdit> {
  const view = await ask({ action: 'read' }, answers.read)
  if (view.kind !== 'done') return { ...typed, from: old }
  set({ view })
  const from = view.backends
    .find((each) => each.section === section)
    ?.providers?.find(({ name }) => name === typed.name)
  return from ? { ...typed, from } : { address: old?.address, window: old?.window, models: old?.models, ...typed }
}

export const testProvider = (): Promise<void> =>
  fromEditor((section, provider) => ask({ action: 'test', section, provider }, answers.test))

/** Returns whether it was saved. */
export async function saveProvider(): Promise<boolean> {
  await fromEditor(async (section, provider) => {
    const view = await ask({ action: 'put', section, provider }, answers.put)
    if (view.kind !== 'done') return view
    set({ view })
    closeEditor()
    void check(section, 'thorough')
    return { kind: 'done', offers: [] }
  })
  return !state.editor
}

export async function removeProvider(section: string, name: string): Promise<void> {
  const removed = await ask({ action: 'remove', section, name }, answers.remove)
  if (removed.kind !== 'done') return set({ problem: removed.message })
  set({ view: removed, problem: undefined, focus: { id: ADD_BUTTON } })
  await check(section, 'usual')
}
