/** `npm start -- --inspect`: a session slow enough to watch. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { eventually } from '../support/dsh.ts'
import type { Stage } from '../support/stage.ts'

const wait = (seconds): [string, object] => ['bash', { command: `sleep ${seconds}`, description: 'Take a while' }]
const slowly = (words) => ({ text: words.split(/(?<= )/), gapMs: 300 })

export async function watchSlowly({ model, dataDir, provider, other }: Stage, dsh) {
  const server = await dsh.web()
  const scenes = async () => {
    const file = join(dataDir, 'inspector-url')
    await eventually(() => existsSync(file), 'the inspector')
    console.log(`\nWatch the machines at ${readFileSync(file, 'utf8')}The chat itself is at ${server.url}\n`)
    const chat = await server.open()
    await sleep(8000)

    const narrate = (agent, gateway) => console.log(provider === 'kiro' ? agent : gateway)
    narrate(
      '1. Two parallel calls are parked while DSH runs them.',
      '1. Two parallel calls end one request, and their results go in the next.',
    )
    model.will({ ...slowly('I will run two commands at once.'), calls: [wait(3), wait(2)] }, slowly('Both are done.'))
    await chat.turn('Run two commands.')
    narrate(
      '2. A tool outlasts its park (10 s here). The turn expires, and the result follows as a prompt.',
      '2. A tool takes 13 s. No request is open meanwhile, and the server lingers.',
    )
    model.will({ calls: [wait(13)] }, slowly('That took a while, and it ran once.'))
    await chat.turn('Run a slow command.')
    narrate('3. A model switch rebuilds the agent.', '3. A model switch is one more request to the same server.')
    model.will(slowly('I am another model, and I have read the whole conversation.'))
    await chat.select({ provider, model: other })
    await chat.turn('Who are you?')
    console.log('4. A second chat fails, and goes to the top of the list, while the first waits on a silent model.')
    model.will({ text: 'Let me think', hang: true }, { error: 'quota' })
    const asked = model.asked.length
    await chat.send('Think hard.')
    await eventually(() => model.asked.length > asked, 'the request')
    await (await server.open()).turn('And you?')
    await sleep(12_000)
    console.log('5. Stop ends the wait, and is no failure.')
    await chat.during(() => chat.cancel())
    console.log(`\n${(await chat.command('/agents')).text}`)
    if (!process.stdout.isTTY) return
    console.log('Press Ctrl-C to stop.')
    await new Promise(() => {})
  }
  try {
    await Promise.race([scenes(), new Promise((stop) => process.once('SIGINT', stop))])
  } finally {
    await server.stop()
  }
  return 0
}
