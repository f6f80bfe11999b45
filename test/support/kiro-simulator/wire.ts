/** JSON-RPC on stdio. */
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

export class Wire {
  #noisy
  #v3
  #nextId = 0
  #pending = new Map()
  #writes = Promise.resolve()

  constructor(v3, noisy, handle) {
    this.#v3 = v3
    this.#noisy = noisy
    createInterface({ input: process.stdin }).on('line', (line) => {
      const message = JSON.parse(line)
      if (message.method) handle(message)
      else this.#pending.get(message.id)?.(message.result ?? { error: message.error })
    })
  }

  send(message) {
    const line = `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`
    if (!this.#noisy) return void process.stdout.write(line)
    const bytes = Buffer.from(`\u001b[32m INFO\u001b[0m chat_cli: sending\nnull\n\n[1]\n{"log":true}\n${line}`)
    const cut = bytes.findIndex((byte) => byte > 0x7f) + 1
    process.stderr.write(`[INFO] ${'x'.repeat(100_000)}\n`)
    this.#writes = this.#writes.then(async () => {
      process.stdout.write(bytes.subarray(0, cut))
      if (cut) await sleep(3)
      process.stdout.write(bytes.subarray(cut))
    })
  }

  notify(method, params) {
    this.send({ method, params })
  }

  ask(method, params) {
    const id = this.#v3 ? this.#nextId++ : randomUUID()
    this.send({ id, method, params })
    return new Promise<any>((resolve) => this.#pending.set(id, resolve))
  }
}
