/** A provider that rejects a request seldom says which image or tool it objected to. */
import { say } from '../messages/text.ts'
import type { Failure } from './failure.ts'
import type { Images } from './images.ts'
import type { Tool } from './step.ts'

/** Leaves a rejected image out from now on, and names the tools whose schemas may be at fault. */
export function withSuspects(failure: Failure, images: Images, tools: readonly Tool[]): Failure {
  if (failure.blames === 'image' && images.reject()) {
    // Final, since DSH shows nothing of a failure once its retry has succeeded.
    return {
      code: 'INVALID_REQUEST',
      message: say`${failure.message} Send another message to go on without the image.`,
    }
  }
  const suspects = failure.blames === 'schema' ? tools.filter((tool) => JSON.stringify(tool).includes('"$ref"')) : []
  if (suspects.length === 0) return failure
  const names = suspects.map(({ name }) => `"${name}"`).join(', ')
  return {
    ...failure,
    message: say`${failure.message} A "$ref" in a tool’s schema can cause this; try without ${names}.`,
  }
}
