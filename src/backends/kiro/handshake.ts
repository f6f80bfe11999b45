/** What Kiro's answer to `initialize` says: which engine it is, whether it is signed in, and what it can do. */
import * as z from 'zod'
import { Fault } from '../../conversation/failure.ts'
import { say } from '../../messages/text.ts'
import { maybe } from '../../system/json.ts'
import type { Installation } from './cli.ts'
import { SIGNED_OUT, bridgeFault, engineFault } from './errors.ts'

const answerSchema = z.object({
  agentInfo: z.unknown().optional(),
  authMethods: z.array(z.unknown()).catch([]),
  agentCapabilities: z
    .object({
      loadSession: maybe(z.boolean()),
      promptCapabilities: maybe(z.object({ image: z.boolean() })),
      mcpCapabilities: maybe(z.object({ http: z.boolean() })),
      _meta: maybe(z.object({ kiro: z.object({ extensionMethods: z.array(z.unknown()) }) })),
    })
    .catch({}),
})

export interface Abilities {
  loadsSessions: boolean
  takesImages: boolean
}

export function readHandshake(answer: unknown, engine: Installation['engine'], needsMcp: boolean): Abilities {
  const { agentInfo, authMethods, agentCapabilities } = answerSchema.parse(answer)
  const { loadSession = false, promptCapabilities, mcpCapabilities, _meta } = agentCapabilities
  // Signed out, the launcher answers by itself, and offers nothing but a login. V3 offers one even when signed in.
  if (authMethods.length > 0 && !loadSession && !mcpCapabilities?.http) throw new Fault('LOGIN_REQUIRED', SIGNED_OUT)
  const answered = _meta ? 'v3' : agentInfo ? 'v2' : engine
  if (answered !== engine) throw engineFault(say`it started ${answered} in place of ${engine}`)
  if (needsMcp && !mcpCapabilities?.http) throw bridgeFault(say`this version has no MCP over HTTP; update it`)
  return { loadsSessions: loadSession, takesImages: promptCapabilities?.image ?? false }
}
