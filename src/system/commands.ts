/** The commands that messages tell a user to run. A message names a program plainly, as in `Run "kiro-cli login"`. */
import { homedir } from 'node:os'
import manifest from '../../package.json' with { type: 'json' }

/** For each program that is not on the user's PATH, what to type instead. */
export type Commands = Record<string, string>

/** One word for the user's shell. The home folder is `~`, so that a report can be shared. */
export function shellWord(text: string): string {
  if (/^[\w./:=@+-]+$/.test(text) && !text.startsWith(`${homedir()}/`)) return text
  if (process.platform === 'win32') return `"${text}"`
  if (text.startsWith(`${homedir()}/`)) return `~/${shellWord(text.slice(homedir().length + 1))}`
  return `'${text.replaceAll("'", String.raw`'\''`)}'`
}

/** Our own command is installed in a profile of DSH's, and not on PATH. */
export function ownCommand(profile = 'web'): Commands {
  return { [manifest.name]: `dsh plugin --profile ${shellWord(profile)} exec ${manifest.name}` }
}

export const profileAt = (folder: string): string | undefined => /[\\/]profiles[\\/]([^\\/]+)[\\/]?$/.exec(folder)?.[1]

export function withRunnableCommands(message: string, commands: Commands): string {
  return message.replaceAll(/(?<=["“])([\w-]+) /g, (whole, name: string) =>
    Object.hasOwn(commands, name) ? `${commands[name]} ` : whole,
  )
}
