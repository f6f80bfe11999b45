/** What the settings card shows about each backend. */
import type { IncomingMessage, ServerResponse } from 'node:http'
import { isIP } from 'node:net'
import { BACKENDS, type BackendDefinition } from '../backends/registry.ts'
import type { BackendStatus, Status } from '../client/status.ts'
import { messageOf } from '../conversation/failure.ts'
import { redact } from '../doctor/report.ts'
import type { Runtime } from '../runtime/runtime.ts'
import type { Plugin } from './plugin.ts'

export async function serveStatus(plugin: Plugin, request: IncomingMessage, response: ServerResponse): Promise<void> {
  // DSH's web server checks nothing. A page on another site, or one that rebinds its name, must not start programs.
  const host = URL.parse(`http://${request.headers.host}`)?.hostname.replaceAll(/[[\]]/g, '') ?? ''
  const site = request.headers['sec-fetch-site'] ?? 'none'
  if (!(host === 'localhost' || isIP(host)) || !['same-origin', 'none'].includes(site)) {
    return void response.writeHead(403).end()
  }

  const runtime = await plugin.runtime()
  const status: Status = {
    problems: runtime.checked().problems.map(({ message }) => message),
    backends: await Promise.all(BACKENDS.map((backend) => statusOf(runtime, backend, plugin.conflicts.get(backend)))),
  }
  response
    .writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' })
    .end(JSON.stringify(status))
}

async function statusOf(
  runtime: Runtime,
  registration: BackendDefinition,
  conflict: string | undefined,
): Promise<BackendStatus> {
  const { section, name } = registration
  if (!runtime.settings()[section].enabled) return { section, name, state: 'off' }
  if (conflict) return { section, name, state: 'problem', message: conflict }
  try {
    const provider = await runtime.provider(registration)
    if (!provider.backend.isConfigured()) return { section, name, state: 'unconfigured' }
    const { length: models } = await provider.models()
    for (const check of provider.backend.checks()) await check.run()
    return { section, name, state: 'ready', models, agents: provider.sessions.agents }
  } catch (error) {
    return { section, name, state: 'problem', message: redact(messageOf(error), runtime.env) }
  }
}
