import { TRAITS } from '../../machines/samples/conversation.ts'
import type { Part } from '../../src/conversation/message.ts'

export * from '../../machines/samples/conversation.ts'

export const CAPACITY = TRAITS.capacity
export const PICTURE: Part = {
  type: 'image',
  image: { id: 'i', mediaType: 'image/png', bytes: 1, width: 1, height: 1, attachment: {} },
}
