export * from './agent.ts'
export * from './gateway.ts'
