import { lookup } from './subjects.ts'
import { checkTable } from './table.ts'

checkTable(lookup, {
  asking: {
    given: [],
    on: { found: 'found; output', failed: 'failed; output QUOTA', aborted: 'cancelled; output ABORTED' },
  },
})
