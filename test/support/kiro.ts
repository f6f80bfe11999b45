/** Installs the simulator as a `kiro-cli` program, and reads back what it did. */
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Switches } from './kiro-simulator/switches.ts'
import { CACHE } from './paths.ts'

export function installKiro(folder: string, initial: Switches) {
  const simulator = join(CACHE, 'kiro-simulator.cjs')
  const windows = process.platform === 'win32'
  const program = join(folder, windows ? 'kiro-cli.cmd' : 'kiro-cli')
  const journalFile = join(folder, 'journal.jsonl')
  const script = windows
    ? `@set "KIRO_SIMULATOR=${folder}"\r\n@"${process.execPath}" "${simulator}" %*\r\n`
    : `#!/bin/sh\n. '${folder}/shortcuts.sh'\nKIRO_SIMULATOR='${folder}' exec '${process.execPath}' '${simulator}' "$@"\n`
  mkdirSync(folder, { recursive: true })
  writeFileSync(program, script, { mode: 0o755 })
  writeFileSync(journalFile, '')

  let switches: Switches = {}
  /** Applies to each process, session and turn that starts from now on. */
  function set(changes: Switches) {
    switches = { ...switches, ...changes }
    writeFileSync(join(folder, 'next.json'), JSON.stringify(switches))
    renameSync(join(folder, 'next.json'), join(folder, 'switches.json'))
    const { quickChecks, signedOut, loginNeedsOwnHome, version } = switches
    const shortcuts = `case "$1" in --version) echo 'kiro-cli ${version}'; exit;; whoami) exit;; esac`
    writeFileSync(
      join(folder, 'shortcuts.sh'),
      quickChecks && version && !signedOut && !loginNeedsOwnHome ? shortcuts : '',
    )
  }
  set(initial)

  const journal = (what: string) =>
    (existsSync(journalFile) ? readFileSync(journalFile, 'utf8') : '')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.what === what)
  return { program, set, journal, runs: (command: string) => journal('run').filter(({ args }) => args[0] === command) }
}
