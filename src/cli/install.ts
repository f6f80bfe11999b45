/** `install` and `uninstall`. DSH has one default model for all its profiles, so both act on every profile. */
import { createHash } from 'node:crypto'
import { existsSync, globSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { rmdir } from 'node:fs/promises'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { spawnSync } from 'cross-spawn'
import { create } from 'tar'
import { isMap, isSeq, parseDocument } from 'yaml'
import * as z from 'zod'
import manifest from '../../package.json' with { type: 'json' }
import type { BackendDefinition } from '../backends/definition.ts'
import type { Settings } from '../config/schema.ts'
import { readJson } from '../system/files.ts'
import { countOwners, scratchRoot } from '../system/scratch.ts'
import { prepareDeletion } from './delete-data.ts'
import { type ConfigLocation, dshHome, readDsh } from './settings.ts'

const { name: NAME, version: VERSION } = manifest
const DEFAULT_MODEL = 'agent-default-model'

const tarballs = (): string => join(dshHome(), 'packages', NAME)
const folderOf = (profile: string): string => join(dshHome(), 'profiles', profile)
const listed = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : [])
const profiles = (): string[] => listed(folderOf('')).filter((name) => existsSync(join(folderOf(name), 'package.json')))

const profileManifest = z.object({ dependencies: z.record(z.string(), z.string()) })
const specIn = (profile: string): string | undefined =>
  readJson(join(folderOf(profile), 'package.json'), profileManifest)?.dependencies[NAME]

/** Returns whether it worked, having said so. Desktop's profile belongs to its app, and an ordinary `dsh` refuses it. */
function change(profile: string, verb: 'add' | 'remove', spec: string): boolean {
  const { status, error, stdout, stderr } = spawnSync('dsh', ['plugin', '--profile', profile, verb, spec], {
    encoding: 'utf8',
  })
  if (status === 0) console.log(`✓ ${profile}: ${verb === 'add' ? `${VERSION} is installed` : 'removed'}`)
  else if (profile === 'desktop') console.log(`- desktop: open Plugins in DSH Desktop, and ${verb} ${spec}`)
  else console.log(`✗ ${profile}: ${error ? 'there is no "dsh" on PATH' : (stdout + stderr).trim()}`)
  return status === 0 || profile === 'desktop'
}

/** pnpm takes a tarball of a known name for the one that it has, so the name says what is in it. */
async function pack(): Promise<string> {
  const cwd = fileURLToPath(new URL('..', import.meta.url))
  const bytes = await buffer(
    create({ cwd, gzip: true, portable: true, mtime: new Date(0), prefix: 'package' }, [
      'package.json',
      'README.md',
      'LICENSE',
      ...globSync(manifest.files, { cwd }).sort(),
    ]),
  )
  const file = join(tarballs(), `${VERSION}-${createHash('sha256').update(bytes).digest('hex').slice(0, 12)}.tgz`)
  mkdirSync(tarballs(), { recursive: true })
  writeFileSync(file, bytes)
  return file
}

/** pnpm needs a profile's tarball at every later change to that profile. */
function removeUnusedTarballs(newest = ''): void {
  const isUsed = (name: string): boolean => [newest, ...profiles().map(specIn)].some((spec) => spec?.endsWith(name))
  for (const name of listed(tarballs())) {
    if (/^\d+\.\d+\.\d.*-[\da-f]{12}\.tgz$/.test(name) && !isUsed(name)) rmSync(join(tarballs(), name))
  }
}

export async function install(): Promise<boolean> {
  const file = await pack()
  const hasOnlyDesktop = profiles().includes('desktop') && Boolean(spawnSync('dsh', ['--version']).error)
  const targets = hasOnlyDesktop ? ['desktop'] : [...new Set(['web', 'headless', ...profiles()])]
  const results = targets.map((profile) => change(profile, 'add', file))
  if (!targets.includes('desktop')) console.log(`For DSH Desktop, open its Plugins page, and add ${file}`)
  removeUnusedTarballs(file)
  if (results.some(Boolean)) console.log('A DSH that is running keeps its version until you restart it.')
  return results.every(Boolean)
}

/** With a default model whose provider is gone, every new chat would fail. */
function forgetDefaultModel(file: string, providers: string[]): void {
  if (!existsSync(file)) return
  const document = parseDocument(readFileSync(file, 'utf8'), { logLevel: 'silent' })
  const { contents, errors } = document
  const row = isSeq(contents)
    ? contents.items.findIndex((item) => isMap(item) && String(item.get('id')) === DEFAULT_MODEL)
    : -1
  const path = row < 0 ? [DEFAULT_MODEL] : [row, 'config']
  if (errors.length > 0 || !providers.includes(String(document.getIn([...path, 'provider'])))) return
  document.deleteIn(path.slice(0, 1))
  writeFileSync(file, document.toString())
  console.log(`✓ ${file} no longer makes one of our models the default`)
}

/** Each profile may have its own. Desktop's config cannot be read from outside its app. */
function dataFolders(backends: readonly BackendDefinition[], place: ConfigLocation): Settings[] {
  const current = readDsh(backends, place)
  const others = (place.profile ? [] : profiles())
    .filter((profile) => profile !== current.host.profile && profile !== 'desktop' && specIn(profile))
    .map((profile) => readDsh(backends, { ...place, profile }))
  const all = [current, ...others].map(({ settingsWith }) => settingsWith().settings)
  return [...new Map(all.map((each) => [each.dataDir, each])).values()].filter(({ dataDir }) => existsSync(dataDir))
}

export interface UninstallOptions extends ConfigLocation {
  deleteData?: boolean
}

export async function uninstall(backends: readonly BackendDefinition[], options: UninstallOptions): Promise<boolean> {
  const folders = options.deleteData ? dataFolders(backends, options) : []
  for (const { dataDir } of folders) {
    if ((await countOwners(scratchRoot(dataDir))) > 0) throw new Error('A DSH is using the data folder. Stop it first.')
  }
  const deletions = await Promise.all(folders.map((settings) => prepareDeletion(backends, settings)))
  const results = profiles()
    .filter(specIn)
    .map((profile) => change(profile, 'remove', NAME))
  if (!results.every(Boolean)) return false
  for (const file of [
    join(dshHome(), 'settings.yaml'),
    ...profiles().map((profile) => join(folderOf(profile), 'cordis.patch.yml')),
  ]) {
    forgetDefaultModel(
      file,
      backends.map(({ provider }) => provider),
    )
  }
  removeUnusedTarballs()
  await rmdir(tarballs()).catch(() => {}) // Desktop still uses one.
  for (const deleteData of deletions) await deleteData()
  console.log('Restart any DSH that is running. Until then it offers models that the other profiles no longer have.')
  return true
}
