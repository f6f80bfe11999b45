/** Imported at the first request, so that OpenCode's start does not wait for it. esbuild gives a dynamic import of a CommonJS package no names. */
export { Agent, EnvHttpProxyAgent, request } from 'undici'
