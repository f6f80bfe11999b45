/** The `agent` actor of a session: it starts and stops agents, and passes every other command to the current one. */
import { type CallbackActorLogic, fromCallback } from 'xstate'
import type { AgentCommand } from '../../../machines/protocol.ts'
import type { Scope } from '../../system/scope.ts'
import { RunningAgent, type RunningAgentParts } from './running-agent.ts'

export interface AgentParts extends Pick<RunningAgentParts, 'driver' | 'bridge' | 'imageStore' | 'openTranscript'> {
  /** The session's: it ends every agent even when the machines have crashed. */
  scope: Scope
}

export function agentActor({ scope: sessionScope, ...parts }: AgentParts): CallbackActorLogic<AgentCommand> {
  return fromCallback<AgentCommand>(({ receive, sendBack }) => {
    let current: { agent: RunningAgent; scope: Scope } | undefined

    async function stop(): Promise<void> {
      const stopping = current
      await stopping?.scope.close()
      // If another has started meanwhile, the news would be taken to be about that one.
      if (current !== stopping) return
      current = undefined
      if (!sessionScope.signal.aborted) sendBack({ type: 'agent.stopped' })
    }

    receive((command) => {
      if (command.type === 'agent.stop') return void stop()
      if (command.type === 'agent.start') {
        void current?.scope.close()
        const scope = sessionScope.child()
        const { key, checkpoint } = command
        current = { scope, agent: new RunningAgent({ ...parts, scope, key, checkpoint, send: sendBack }) }
      }
      current?.agent.handleCommand(command)
    })
  })
}
