import { BACKENDS } from '../../src/backends/registry.ts'
import { checkSettings } from '../../src/config/check.ts'
import { schemaFor } from '../../src/config/schema.ts'

export const SCHEMA = schemaFor(BACKENDS)

export const checked = (raw) => checkSettings(SCHEMA, raw)

/** One backend's options, as it reads them. */
export const optionsIn = (section, raw): any => BACKENDS.find((each) => each.section === section).options(checked(raw))
