import assert from 'node:assert/strict'

/** DSH's rules for a stream of chunks, and the two that it enforces only by breaking. */
export function checkGrammar(chunks) {
  const open = new Map()
  const started = new Set()
  for (const chunk of chunks) {
    assert.deepEqual(JSON.parse(JSON.stringify(chunk)), chunk, 'a chunk is plain JSON')
    if (chunk.type === 'block-start') {
      assert(Number.isInteger(chunk.index) && chunk.index >= 0 && !started.has(chunk.index), 'a block has a new index')
      started.add(chunk.index)
      open.set(chunk.index, { type: chunk.blockType, text: '' })
    } else if (chunk.type.endsWith('-delta')) {
      assert.equal(`${open.get(chunk.index)?.type}-delta`, chunk.type, 'a delta matches an open block')
      open.get(chunk.index).text += chunk.text ?? chunk.argumentsDelta
    } else if (chunk.type === 'block-end') {
      assert.deepEqual(open.get(chunk.index), {
        type: chunk.block.type,
        text: chunk.block.text ?? chunk.block.arguments,
      })
      open.delete(chunk.index)
    } else if (chunk.type === 'usage') {
      assert(
        Object.values<number>(chunk.usage).every((count) => Number.isInteger(count) && count >= 0),
        'counts are whole',
      )
    }
  }
  const count = (type) => chunks.filter((chunk) => chunk.type === type).length
  assert(count('usage') <= 1, 'usage comes at most once')
  assert(count('finish') === 1 && chunks.at(-1).type === 'finish', 'exactly one finish, and it is last')
  assert(open.size === 0 || chunks.at(-1).reason.failure, 'no block is open at a good finish')
}
