import { homedir } from 'node:os'
import { resolve } from 'node:path'
import envPaths from 'env-paths'

export function expandHome(path: string, home: string = homedir()): string {
  return path.replace(/^~(?=$|[\\/])/, () => home)
}

export function dataFolder(configured: string): string {
  return configured ? resolve(expandHome(configured)) : envPaths('dsh-llm-local-agents', { suffix: '' }).data
}
