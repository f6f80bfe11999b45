/** ACP gives no prices or limits, so this asks a short-lived `opencode serve`, which ends with its stdin. */
import { get } from 'node:http'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { Fault, messageOf } from '../../conversation/failure.ts'
import { type Child, startChild } from '../../system/child.ts'
import { parseObject } from '../../system/json.ts'
import { abortable, withTimeout } from '../../system/scope.ts'
import type { Environment } from '../backend.ts'
import { explainExit } from './errors.ts'
import { makeHome } from './home.ts'
import { type Entry, toEntries } from './models.ts'

const POLL_MS = 250
/** The list is empty, or partial, while OpenCode loads its providers. */
const EMPTY_AFTER_MS = 8000

export function fetchEntries(environment: Environment, program: string): Promise<Entry[]> {
  return environment.scope.during(async (scope) => {
    const home = makeHome(scope, environment)
    const child = startChild(scope, {
      program,
      args: ['serve', '--stdio', '--hostname', '127.0.0.1', '--port', '0'],
      ...home,
    })
    const late = new Fault('TIMEOUT', 'OpenCode did not list its models in time. Run "/agents doctor".')
    const list = await withTimeout(45_000, late, abortable(scope.signal, poll(child, home.password, scope.signal)))
    return toEntries(list, environment.settings().opencode.providers)
  })
}

async function poll(child: Child, password: string, signal: AbortSignal): Promise<unknown[]> {
  const url = new URL('/api/model', await addressOf(child))
  let last: unknown[] = []
  for (let waited = 0; ; waited += POLL_MS) {
    const body = await new Promise((resolve, reject) =>
      get(url, { auth: `opencode:${password}`, agent: false, signal }, (response) => resolve(json(response))).on(
        'error',
        reject,
      ),
    ).catch((error: unknown) => {
      throw new Fault('TRANSPORT', `OpenCode did not list its models (${messageOf(error)}). Run "/agents doctor".`)
    })
    const entries = z.object({ data: z.array(z.unknown()) }).safeParse(body).data?.data ?? []
    if ((entries.length > 0 && entries.length === last.length) || waited >= EMPTY_AFTER_MS) return entries
    last = entries
    await sleep(POLL_MS, undefined, { signal })
  }
}

async function addressOf(child: Child): Promise<string> {
  for await (const line of createInterface({ input: child.stdout })) {
    const ready = z.object({ url: z.string() }).safeParse(parseObject(line))
    if (ready.success) return ready.data.url
  }
  throw explainExit(await child.exited)
}
