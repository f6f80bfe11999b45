import { once } from 'node:events'
import type { Server } from 'node:http'
import type { Scope } from './scope.ts'

/** Serves on 127.0.0.1 until the scope closes, and returns the origin. */
export async function listenOnLoopback(scope: Scope, server: Server, port: number): Promise<string> {
  scope.signal.throwIfAborted()
  const listening = once(server.listen(port, '127.0.0.1'), 'listening')
  // A later error, such as a failed accept, must not become an uncaught exception in DSH.
  server.on('error', () => {})
  scope.defer(async () => {
    await Promise.allSettled([listening])
    await new Promise((closed) => server.close(closed).closeAllConnections())
  })
  await listening
  const address = server.address()
  return `http://127.0.0.1:${typeof address === 'object' ? address?.port : port}`
}
