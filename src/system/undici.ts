/** The part of undici that `http.ts` loads at its first request. esbuild gives a dynamic import of a CommonJS package no names. */
export { Agent, EnvHttpProxyAgent, interceptors, request } from 'undici'
