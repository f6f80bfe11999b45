/** DSH's own YAML files. */
import { existsSync, readFileSync } from 'node:fs'
import { YAMLParseError, parse } from 'yaml'
import { Fault, messageOf } from '../conversation/failure.ts'
import { type Words, say } from '../messages/text.ts'

/** A `!!js` value, which only DSH can work out. */
export const COMPUTED = Symbol('computed')

const customTags = [{ tag: 'tag:yaml.org,2002:js', resolve: () => COMPUTED }]

export const parseYaml = (text: string): unknown => parse(text, { logLevel: 'error', customTags })

export function readYamlFile(file: string): unknown {
  try {
    return existsSync(file) ? parseYaml(readFileSync(file, 'utf8')) : undefined
  } catch (error) {
    throw new Fault(
      'INVALID_CONFIG',
      say`Cannot read ${file}: ${causeOf(error)}. DSH ignores the file until you repair it.`,
    )
  }
}

/** The parser's own message quotes the line, which may hold a key. */
function causeOf(error: unknown): Words {
  if (!(error instanceof YAMLParseError)) return messageOf(error)
  const fault =
    error.code === 'DUPLICATE_KEY' ? say`repeats a key of the same section` : say`is not valid YAML (${error.code})`
  return say`line ${error.linePos?.[0].line ?? '?'} ${fault}`
}
