/** The plugin's one HTTP client. Each request has a connection of its own, so none is left open after an unload. */
import type { Dispatcher, EnvHttpProxyAgent } from 'undici'

export interface HttpOptions {
  signal: AbortSignal
  method?: 'GET' | 'HEAD' | 'POST' | 'DELETE'
  headers?: Record<string, string>
  body?: string | Buffer | undefined
  /** Without this, no proxy is used. What it leaves out comes from the environment. */
  proxy?: Pick<EnvHttpProxyAgent.Options, 'httpProxy' | 'httpsProxy' | 'noProxy'> | undefined
  /** A longer body fails with the code `UND_ERR_RES_EXCEEDED_MAX_SIZE`. */
  maxBytes?: number
  /** The longest silence. Without this, the caller bounds the wait through `signal`. */
  stallMs?: number
  followsRedirects?: boolean
}

export async function sendHttp(url: string, options: HttpOptions): Promise<Dispatcher.ResponseData> {
  const { signal, method = 'GET', headers = {}, body = null, proxy, maxBytes = -1, stallMs = 0 } = options
  const { Agent, EnvHttpProxyAgent, interceptors, request } = await import('./undici.ts')
  const limits = { maxResponseSize: maxBytes }
  const agent = proxy ? new EnvHttpProxyAgent({ ...limits, ...proxy }) : new Agent(limits)
  const dispatcher = options.followsRedirects ? agent.compose(interceptors.redirect({ maxRedirections: 5 })) : agent
  return request(url, {
    dispatcher,
    signal,
    method,
    headers,
    body,
    headersTimeout: stallMs,
    bodyTimeout: stallMs,
    reset: true,
  })
}
