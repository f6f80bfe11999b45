import { describe, expect, it } from 'vitest'
import { Images } from '../../src/conversation/images.ts'
import { imagesOf } from '../../src/conversation/message.ts'
import { withSuspects } from '../../src/conversation/suspects.ts'
import { tool } from '../support/chat.ts'
import { worded } from '../support/english.ts'

const image = (id, facts = {}) =>
  ({
    type: 'image',
    image: { id, mediaType: 'image/png', bytes: 100, width: 10, height: 10, attachment: 0, ...facts },
  }) as const
const words = { type: 'text', text: 'Look' } as const
const note = (reason) => ({ type: 'text', text: `[An image was left out here: ${reason}.]` })

/** Each call of the result is a new request of one chat. */
function chat() {
  const read = async ({ id }) => (id === 'lost' ? Promise.reject(new Error('gone')) : Buffer.from(id))
  const store = { read, verdicts: new Map() }
  return async (parts, viewer = {}) => {
    const images = new Images(store, { bytes: 100, pixels: 10 })
    const blocks = await images.load(parts, { model: 'm', seesImages: true, ...viewer }, new AbortController().signal)
    return { images, blocks, kinds: blocks.map(({ type }) => type) }
  }
}

describe('an image', () => {
  it('goes as base64 in its place, up to the limits', async () => {
    expect((await chat()([words, image('a')])).blocks).toEqual([
      words,
      { type: 'image', mimeType: 'image/png', data: btoa('a') },
    ])
  })

  it.each([
    [image('a'), { seesImages: false }, 'this model reads only text'],
    [image('a', { width: 11 }), {}, 'it is over 10 pixels on a side. Tell the user'],
    [image('a', { height: 11 }), {}, 'it is over 10 pixels on a side. Tell the user'],
    [image('a', { bytes: 101 }), {}, 'it is 101 bytes, and the limit is 100. Tell the user'],
    [image('lost'), {}, 'it could not be read (gone)'],
  ])('is replaced by a note that says why: %#', async (part, viewer, reason) => {
    expect((await chat()([part], viewer)).blocks).toEqual([note(reason)])
  })

  it('is left out after a rejection, if it is new, and only for that model', async () => {
    const request = chat()
    const both = [image('old'), image('new')]
    ;(await request([image('old')])).images.accept()
    ;(await request(both)).images.reject()
    const retry = await request(both)
    expect([retry.kinds[0], retry.blocks[1]]).toEqual(['image', note('the model service rejected it')])
    expect((await request(both, { model: 'other' })).kinds).toEqual(['image', 'image'])
    retry.images.reject()
    expect((await request(both)).kinds).toEqual(['text', 'text'])
  })

  it('is found among the parts of a message', () => {
    expect(imagesOf({ role: 'user', source: 'user', parts: [words, image('a')] })).toEqual([image('a').image])
    expect(imagesOf({ role: 'assistant', text: '', calls: [] })).toEqual([])
  })
})

describe('a rejected request', () => {
  const rejected = (blames) => ({ code: 'INVALID_REQUEST', message: 'No.', blames }) as const
  const withRef = (name) => tool(name, { parameters: { $ref: '#' } })
  const tools = [withRef('a'), tool('b'), withRef('c')]

  it('ends, and says that its image is left out from now on', async () => {
    const [{ images }, { images: none }] = [await chat()([image('a')]), await chat()([words])]
    expect(withSuspects(rejected(undefined), images, tools)).toEqual(rejected(undefined))
    expect(withSuspects(rejected('image'), none, tools)).toEqual(rejected('image'))
    expect(worded(withSuspects(rejected('image'), images, tools))).toEqual({
      code: 'INVALID_REQUEST',
      message: 'No. Send another message to go on without the image.',
    })
  })

  it('names the tools whose schemas have a $ref', async () => {
    const { images } = await chat()([])
    expect(withSuspects(rejected('schema'), images, [tool('b')])).toEqual(rejected('schema'))
    expect(worded(withSuspects(rejected('schema'), images, tools))).toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringMatching(/^No\. .*try without "a", "c"\.$/),
    })
  })
})
