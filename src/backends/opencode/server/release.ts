/** The OpenCode release that the plugin fetches, and which of its builds suits a machine. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { MUSL, family } from 'detect-libc'
import { Fault } from '../../../conversation/failure.ts'
import { say } from '../../../messages/text.ts'
import { thisSystem } from '../../../system/process-tree.ts'
import { option } from '../config/options.ts'

export const VERSION = '2.2.5'

export const managedProgram = (dataDir: string): string =>
  join(dataDir, 'runtime', VERSION, process.platform === 'win32' ? 'opencode.exe' : 'opencode')

/** About how large each package is. */
export const USUAL_BYTES = 120e6

/** `dist.integrity` of each `@opencode/cli-<build>` package. The twelfth, linux-x64-baseline-musl, has no pin. */
export const INTEGRITY: Record<string, string> = {
  'darwin-arm64': 'sha512-UwGb2MIJqLSh4wfrkvqNiAohG1Wf5t96Nx7113QvmtCn5LGimmXYN0Tb1chD0mMRRdPvnUguevKRdwM0txZY1Q==',
  'darwin-x64': 'sha512-z+wqIBXk5DVwXVdyQJHOwwnnOlFOx0LfAlx3PzubJjE/3a948KPBkJruF5zm6yyglJGzNgR3ji7oD/B/HOMD+w==',
  'darwin-x64-baseline':
    'sha512-Gwbf6l2i9hIz8marzoFoi5wy1h+VvfqVoGqV9tDwOaoxnK94DjYH9kzHr6JhkTCamr1+VOOcBZkpx/a1wwPeJw==',
  'linux-arm64': 'sha512-O4qOy/WRYQmhClMB/5qBaoYfzaDK1+PJRQOfU80ixyj5ruQbCxraH+VW2UyHb6RWOlUv41fec+isd62LvCuwuA==',
  'linux-arm64-musl': 'sha512-wv9tR5/zSgjTrj3qgmWNVxqp/g1uj6YL0tlaGTzhW0MIvKaJ7WIN5qPLjcde6IjrTcDS5KR9F1iJWTEEFShZIg==',
  'linux-x64': 'sha512-BkHAfTqNsg/qphyHNrnH+DGkOxZsGjamNpM5DvwoEvz7ZAPNw8mEbMXGTCDOAH+/+40Eqeie6KNZBZZQwPCjaA==',
  'linux-x64-baseline':
    'sha512-oPOT+EMmdz56HnSFPRVwZ0QTVL5defhOacnwzazu0XOuCWUtEKh8icIn323SdCLtqZtzjuU1mt6p2/13V93WWg==',
  'linux-x64-musl': 'sha512-Xi4mK6BEAB0E5kIJbtM6pKk+mgtMjbo3grX4eu+NDpfWGp4eMuAvsaXnhYYJvxyie2lSQBI2Ydi7Q3so4yP2ug==',
  'windows-arm64': 'sha512-vBwh07DSL9vAFyS3qEM95XOBOXxsuDiLxfG1HDTQ9UKRPrEOBW1tLJ//aLrKMTYtHPsb90SZi5XErYUTrAlumw==',
  'windows-x64': 'sha512-vIMrmUIvlOgWSXzLkScyHvV2ilcX3YAzbCaZ3RaSH5EgG7XbYu6WeiMMgmE+NIW7QejzAeSXt2yWAJVyaKxp4A==',
  'windows-x64-baseline':
    'sha512-MSSHmCs7301UnYROwPZUjx081pbfuavFgvr0A8zFyAyKu2bP+fMxNvzKcWXLNC8cnFF1flQtFZQlvUbS0+QwEA==',
}

export interface Hardware {
  platform: NodeJS.Platform
  arch: string
  musl: boolean
  avx2: boolean
}

export interface Release {
  build: string
  integrity: string
}

export function releaseFor({ platform, arch, musl, avx2 }: Hardware): Release {
  const parts = [
    platform === 'win32' ? 'windows' : platform,
    arch,
    arch === 'x64' && !avx2 && 'baseline',
    musl && 'musl',
  ]
  const build = parts.filter(Boolean).join('-')
  const integrity = INTEGRITY[build]
  if (integrity) return { build, integrity }
  throw new Fault(
    'CLI_NOT_FOUND',
    say`No OpenCode download is pinned for ${build}. Install OpenCode 2.x, and set ${option('opencodePath')}.`,
  )
}

export async function thisHardware(): Promise<Hardware> {
  const { platform, arch } = process
  // Windows has no cheap way to ask, and the baseline build runs everywhere.
  const features =
    platform === 'linux'
      ? readFileSync('/proc/cpuinfo', 'utf8')
      : platform === 'darwin'
        ? await thisSystem.ask('sysctl', ['-n', 'machdep.cpu.leaf7_features'])
        : ''
  return { platform, arch, musl: (await family()) === MUSL, avx2: /\bavx2\b/i.test(features) }
}
