/** What DSH knows of its chats, and when one is opened or put away. */
import { isMapping } from '../config/check.ts'
import type { Label } from '../inspector/feed.ts'
import type { ChatFacts } from '../runtime/runner.ts'
import type { Context, HostAgent, Selection } from './dsh.ts'

export function chatFacts(ctx: Context, id: string | undefined): ChatFacts {
  const session = id === undefined ? undefined : ctx.get('sessions')?.get(id)
  const isSubagent = session?.header?.origin === 'subagent'
  return {
    cwd: (session && ctx.get('workingDirectory')?.get(session)) || session?.header?.cwd || process.cwd(),
    isSubagent,
    parent: isSubagent ? session.header?.parentSession : undefined,
    isAtRest: id !== undefined && ctx.get('agents')?.get(id)?.status === 'idle',
  }
}

export function labelOf(ctx: Context, id: string): Label | undefined {
  const session = ctx.get('sessions')?.get(id)
  if (!session) return undefined
  const { cwd, parent } = chatFacts(ctx, id)
  return {
    title: ctx.get('sessionTitle')?.get(session)?.title ?? (parent && 'Subagent'),
    folder: cwd,
    parent,
    isRunning: ctx.get('agents')?.get(id)?.status === 'running',
  }
}

/** On DSH 0.1.0, `options` always holds the default model. The chat's own model is in the header of its last request. */
export const selectionOf = ({ model, session, options }: HostAgent): Selection | undefined =>
  model?.current() ?? session.requestHeader?.()?.config ?? options

/** Calls `release` for a chat that has been closed or archived. */
export function onChatEnd(ctx: Context, release: (id: string) => void): void {
  ctx.on('session/disposed', ({ id }) => release(id))
  ctx.on('workspace/session-archived', ({ sessionId }) => release(sessionId))
  // An older DSH only stores its list of archived chats, and lets one of them run on.
  ctx.on('domain/changed', ({ domain, value }) => {
    const ids = domain === 'workspace' && isMapping(value) ? value.archivedSessionIds : undefined
    for (const id of Array.isArray(ids) ? ids : []) {
      if (typeof id === 'string' && chatFacts(ctx, id).isAtRest) release(id)
    }
  })
}
