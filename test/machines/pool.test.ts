import { expect, it } from 'vitest'
import { after, rig } from './rig.ts'
import { asked, idled, pool } from './subjects.ts'
import { checkTable } from './table.ts'

const seats = {
  askedA: 'open',
  askedB: 'open',
  spareB: 'open',
  sideC: 'open',
  idledA: 'open',
  leftA: 'open',
  unloaded: 'draining; pool.draining',
}

checkTable(pool, {
  'open, with one busy': { given: ['askedA'], on: seats },
  'open, with one idle': { given: ['askedA', 'idledA'], on: { ...seats, askedB: 'open; pool.evicted a' } },
  'open, over its soft limit': { given: ['askedA', 'askedB'], on: { ...seats, idledA: 'open; pool.evicted a' } },
  draining: { given: ['unloaded'], on: { drained: 'closed' } },
})

it('evicts the least recently used idle session, and only as many as it must', () => {
  const used = ['a', 'b', 'c', 'a'].flatMap((id) => [asked(id, 'busy', 3), idled(id)])
  expect(after(pool, ...used, asked('d', 'busy', 3))).toBe('open; pool.evicted b')
  expect(after(pool, ...used, asked('d', 'busy', 3), asked('e', 'busy', 3))).toBe('open; pool.evicted c')
  expect(after(pool, ...used, asked('d', 'busy', 5))).toBe('open')
  expect(after(pool, ...used, { type: 'session.left', id: 'c' }, asked('d', 'busy', 3))).toBe('open')
})

it('never lets a finished title push out a warm session', () => {
  expect(after(pool, asked('a'), idled('a'), asked('b', 'side'), asked('c', 'side'), idled('c'))).toBe('open')
})

it('does not take a spare that has started for a warm session', () => {
  expect(after(pool, asked('a'), idled('a'), asked('b', 'spare'), idled('b'))).toBe('open')
})

it('hears of a session’s leaving only once', () => {
  const running = rig(pool)
  for (const move of ['askedA', 'askedB', 'leftA']) running.play(move)
  expect(['a', 'b'].map((id) => running.snapshot().can({ type: 'session.left', id }))).toEqual([false, true])
})

it('holds one spare, the newest', () => {
  expect(after(pool, asked('a', 'spare'), asked('b', 'spare'))).toBe('open; pool.evicted a')
  expect(after(pool, asked('a', 'spare'), asked('a'), asked('b', 'spare'))).toBe('open')
})

it('refuses at four times maxSessions, but never a session that is already running', () => {
  const running = rig(pool)
  const admits = (id) => running.snapshot().can(asked(id, 'busy', 2))
  for (const id of 'abcdefg') running.play(asked(id, id < 'c' ? 'side' : 'busy', 2))
  running.play(asked('spare', 'spare', 2))
  expect(admits('h')).toBe(true)
  running.play(asked('h', 'busy', 2))
  expect([admits('i'), admits('h')]).toEqual([false, true])
})
