/** The routes that the settings card reads: each backend's options (`form`), and its state (`status`). */
import type { IncomingMessage, ServerResponse } from 'node:http'
import { isIP } from 'node:net'
import type { BackendDefinition } from '../backends/definition.ts'
import type { BackendForms, BackendStatus, Status } from '../client/status.ts'
import { NAMESPACE } from '../config/schema.ts'
import { describeError } from '../conversation/failure.ts'
import { redact } from '../doctor/report.ts'
import type { Runtime } from '../runtime/runtime.ts'
import type { Installation } from './installation.ts'

export async function serveRoute(
  plugin: Installation,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  // DSH's web server checks nothing. A page on another site, or one that rebinds its name, must not start programs.
  const host = URL.parse(`http://${request.headers.host}`)?.hostname.replaceAll(/[[\]]/g, '') ?? ''
  const site = request.headers['sec-fetch-site'] ?? 'none'
  if (!(host === 'localhost' || isIP(host)) || !['same-origin', 'none'].includes(site)) {
    return void response.writeHead(403).end()
  }

  const name = request.url?.split('?')[0]?.replace(`/${NAMESPACE}/`, '')
  const body = name === 'status' ? await readStatus(plugin) : name === 'form' ? formsOf(plugin) : undefined
  if (!body) return void response.writeHead(404).end()
  response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' }).end(JSON.stringify(body))
}

function formsOf({ backends }: Installation): BackendForms {
  return backends.map(({ section, name, form }) => {
    const fields = form.fields.map((field) => ({ ...field, key: `${section}.${field.key}` }))
    return { ...form, section, name, fields }
  })
}

async function readStatus(plugin: Installation): Promise<Status> {
  const runtime = await plugin.runtime()
  return {
    problems: runtime.checked().problems.map(({ message }) => message),
    backends: await Promise.all(plugin.backends.map((each) => statusOf(runtime, each, plugin.conflicts.get(each)))),
  }
}

async function statusOf(
  runtime: Runtime,
  definition: BackendDefinition,
  conflict: string | undefined,
): Promise<BackendStatus> {
  const { section, name } = definition
  if (!definition.options(runtime.checked()).enabled) return { section, name, state: 'off' }
  if (conflict) return { section, name, state: 'problem', message: conflict }
  try {
    const provider = await runtime.provider(definition)
    if (await provider.backend.missingSetUp()) return { section, name, state: 'unconfigured' }
    const { length: models } = await provider.models()
    for (const check of provider.backend.checks(false)) await check.run()
    return { section, name, state: 'ready', models, agents: provider.runner.running }
  } catch (error) {
    return { section, name, state: 'problem', message: runtime.runnable(redact(describeError(error), runtime.env)) }
  }
}
