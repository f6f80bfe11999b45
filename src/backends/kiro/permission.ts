/** Kiro's permission requests, on both engines. They are read from metadata only: the model writes part of a title. */
import * as z from 'zod'
import { BRIDGE_NAME } from '../../actors/bridge/route.ts'
import { maybe } from '../../system/json.ts'

const identity = maybe(z.object({ serverName: z.string() }))

const permission = z.object({
  toolCall: z.object({ toolCallId: z.string() }),
  _meta: maybe(
    z.object({
      mcpToolIdentity: identity,
      trustOptions: z.unknown().optional(),
      kiro: maybe(
        z.object({ mcpTool: maybe(z.object({ identity })), consent: maybe(z.object({ capability: z.string() })) }),
      ),
    }),
  ),
})

/** `announced`: the calls to the bridge that Kiro has announced, for a request that names no server. */
export function isForBridge(params: unknown, announced: ReadonlySet<string>): boolean {
  const request = permission.safeParse(params).data
  if (!request) return false
  const { mcpToolIdentity, trustOptions, kiro } = request._meta ?? {}
  const server = (mcpToolIdentity ?? kiro?.mcpTool?.identity)?.serverName
  if (server !== undefined) return server === BRIDGE_NAME
  const looksNative = trustOptions !== undefined || (kiro?.consent?.capability ?? 'mcp') !== 'mcp'
  return !looksNative && announced.has(request.toolCall.toolCallId)
}

const GO_ON = 'keep-iterating'

const question = z.object({ options: z.array(z.object({ optionId: z.string() })) })

/**
 * After seven failed calls of one tool, V3 asks whether to go on. Nothing runs on the machine whatever the answer. Both
 * options have the kind `allow_once`, so we choose by id.
 */
export function answerToQuestion(params: unknown): object | undefined {
  const isAsked = question.safeParse(params).data?.options.some(({ optionId }) => optionId === GO_ON)
  return isAsked ? { outcome: { outcome: 'selected', optionId: GO_ON } } : undefined
}
