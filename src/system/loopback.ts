/** HTTP servers that only this machine can reach. */
import { once } from 'node:events'
import type { IncomingMessage, Server } from 'node:http'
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
  return originOf(server)
}

export function originOf(server: Server): string {
  const address = server.address()
  return `http://127.0.0.1:${typeof address === 'object' ? address?.port : address}`
}

/** Keeps out web pages: one that rebinds its name to 127.0.0.1 still sends its own Host and Origin. */
export function isFromLoopback({ headers, socket }: IncomingMessage): boolean {
  const hosts = [`127.0.0.1:${socket.localPort}`, `localhost:${socket.localPort}`]
  return hosts.includes(headers.host ?? '') && [undefined, `http://${headers.host}`].includes(headers.origin)
}
