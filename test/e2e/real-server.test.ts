/**
 * A tool loop in real DSH, with a real model on any server that the plugin can use:
 *
 *     REAL_SERVER=127.0.0.1:8080 npm test -- real-server
 */
import { randomInt } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { inRealDsh } from './support.ts'

const { REAL_SERVER, REAL_MODEL, REAL_KEY } = process.env
const SLOW_MODEL_MS = 900_000

it.skipIf(!REAL_SERVER)(
  'has a real model call a tool and answer from its result',
  { timeout: 2 * SLOW_MODEL_MS },
  async () => {
    const { dsh, web, project, config, opencode } = await inRealDsh('OpenCode', 'web')
    const providers = { real: { baseURL: REAL_SERVER, apiKey: REAL_KEY } }
    // Naming a model allows it, whatever it costs. Otherwise the first that is allowed by default is used.
    const modelAllowlist = REAL_MODEL ? [`real/${REAL_MODEL}`] : []
    dsh.configure(undefined, { ...config, kiro: false, opencode: { ...opencode, providers, modelAllowlist } })
    const server = await web()
    // DSH's smallest stock prompt, which a small model on a processor can read in a minute or two.
    const chat = await server.open({ agentPreset: 'minimal' })
    const { groups } = await server.call('session.models', { sessionId: chat.sessionId })
    const [model] = groups.find(({ id }) => id === 'opencode-cli')?.models ?? []
    if (!model) {
      throw new Error(`The server has no model to use.\n${(await chat.command('/agents doctor opencode')).text}`)
    }
    await chat.select({ provider: 'opencode-cli', model: model.id })

    const code = String(randomInt(1000, 10_000))
    writeFileSync(join(project, 'code.txt'), `The code is ${code}.\n`)
    const task = 'Run the command "cat code.txt" with the bash tool, and tell me the code.'
    const end = await chat.during(() => chat.send(task), SLOW_MODEL_MS)
    const replies = (await chat.events('assistant/message')).map(({ data }) => data.message.content)
    console.log(
      JSON.stringify(replies),
      (await chat.command('/agents')).text,
      (await chat.command('/agents doctor opencode')).text,
    )

    expect(end).toEqual({ kind: 'completed' })
    expect(replies.flat().filter(({ type }) => type === 'tool-call')).not.toEqual([])
    expect(JSON.stringify(replies.at(-1))).toContain(code)
  },
)
