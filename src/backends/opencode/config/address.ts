/** A model server's address: as people type it, and whether it is on the user's own network. */
import ipaddr from 'ipaddr.js'

const PRIVATE_RANGES = new Set(['loopback', 'private', 'linkLocal', 'uniqueLocal', 'carrierGradeNat'])

/** A name with no dot, or under a suffix that the public DNS does not serve. Tailscale's names are under ts.net. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|localdomain|lan|home|internal|home\.arpa|ts\.net)$/

export const hostOf = (address: string | undefined): string =>
  URL.parse(address ?? '')?.hostname.replaceAll(/[[\]]/g, '') ?? ''

export function isPrivate(address: string | undefined): boolean {
  const host = hostOf(address)
  return ipaddr.isValid(host) ? PRIVATE_RANGES.has(ipaddr.process(host).range()) : PRIVATE_NAME.test(host)
}

/** No path can be added to an address with a variable or a query in it. */
export const takesPath = (address: string): boolean => !/\$\{|\?/.test(address)

/** Gives nothing if the text is no address. */
export function toAddress(text: string): string | undefined {
  const typed = text.trim()
  // An API key that was typed as the address must not be sent to DNS or shown in a message.
  if (/^[\w-]{24,}(\.[\w-]{12,})?$|^sk-/.test(typed)) return undefined
  const hasScheme = typed.includes('://')
  const url = URL.parse(hasScheme ? typed : `http://${typed}`)
  if (!url || !/^https?:$/.test(url.protocol)) return undefined
  // Servers print 0.0.0.0 or [::] as their address, and people copy it. Loopback reaches the same server.
  url.hostname = { '0.0.0.0': '127.0.0.1', '[::]': '[::1]' }[url.hostname] ?? url.hostname
  // A key must not cross the internet in the clear because a scheme was left out.
  if (!hasScheme && (url.port === '443' || !isPrivate(url.href))) url.protocol = 'https:'
  url.pathname = url.pathname.replace(/(\/chat\/completions|\/v1\/models)?\/*$/, (end) =>
    end.startsWith('/v1') ? '/v1' : '',
  )
  return url.href.replace(/\/$/, '')
}

/** For a message or a file: without a password or a query, either of which may be a key. */
export function withoutCredentials(address: string): string {
  const { origin, pathname } = new URL(address)
  return (origin + pathname).replace(/\/$/, '')
}

/** Whether the text has an `{env:…}` or a `{file:…}`, which may stand for a secret. */
export const hasPlaceholder = (text: string): boolean => /\{(env|file):[^}]+\}/.test(text)

/** An address from the settings, for a message. Placeholders stay as they were typed. Gives nothing if the text is no address. */
export function toShownAddress(typed: string): string | undefined {
  if (hasPlaceholder(typed)) return typed.trim().replaceAll(/(?<=^|\/\/)[^/]*@|\?.*/g, '')
  const address = toAddress(typed)
  return address && withoutCredentials(address)
}
