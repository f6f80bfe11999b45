/** Plays every recording in the folder KIRO_RECORDINGS: other clients' of the real kiro-cli, and those of `doctor --live`. */
import { describe, expect, it } from 'vitest'
import { readRecordings } from '../../support/recordings.ts'
import { checkRecording } from './play.ts'

const folder = process.env.KIRO_RECORDINGS
const recordings = folder ? readRecordings(folder) : []
const isEmpty = ({ opening, turns, loads }) => !opening && turns.length + loads.length === 0

it.skipIf(!folder)('finds recordings, and something to play in each', () => {
  expect(recordings).not.toEqual([])
  // The doctor also makes connections that only ask a question.
  expect(recordings.filter((each) => isEmpty(each) && !each.about.by)).toEqual([])
})

describe.each(recordings.filter((each) => !isEmpty(each)))('$name', (recording) => checkRecording(recording, it))
