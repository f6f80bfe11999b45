/** What the package exports as `./machines`. */
export * from './index.ts'
export * as samples from './samples/index.ts'
