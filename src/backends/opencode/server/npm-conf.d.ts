declare module '@pnpm/npm-conf' {
  export default function load(options: Record<string, unknown>): { config: { get(name: string): unknown } }
}
