/** Provider names. pi's provider `x` is `pi-x` in DSH, and DSH's provider `y` is `dsh-y` in pi. */
import { DSH_PREFIX } from '../protocol/companion-api.ts'

const PI_PREFIX = 'pi-'

export const isPiProvider = (provider: string): boolean => provider.startsWith(PI_PREFIX)

export function providerToPi(provider: string): string {
  return isPiProvider(provider) ? provider.slice(PI_PREFIX.length) : DSH_PREFIX + provider
}

export function providerToDsh(provider: string): string {
  return provider.startsWith(DSH_PREFIX) ? provider.slice(DSH_PREFIX.length) : PI_PREFIX + provider
}

/** Splits `provider/model` in pi's spelling into a DSH route. A model's id may hold more slashes. */
export function parsePiRoute(route: string): { provider: string; model: string } {
  const slash = route.indexOf('/')
  return { provider: providerToDsh(route.slice(0, slash)), model: route.slice(slash + 1) }
}
