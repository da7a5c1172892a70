import { z } from 'zod'

const text = (expected: string) => z.string({ error: `expected ${expected}` }).trim()
const flag = z.boolean({ error: 'expected true or false' })
const ROUTE = 'a route such as deepseek/deepseek-flash'
const route = text(ROUTE).regex(/^[^/\s]+\/\S/, { error: `expected ${ROUTE}` })

const schema = z.strictObject(
  {
    piPath: text('a path').default(''),
    model: z.union([text(ROUTE).length(0), route], { error: `expected ${ROUTE}` }).default(''),
    models: z.record(route, route, { error: `expected a map from routes to routes, each ${ROUTE}` }).default({}),
    catalog: flag.default(true),
    requestHeader: flag.default(true),
    hostTools: z
      .string({ error: 'expected deferred, direct or off' })
      .trim()
      .toLowerCase()
      .pipe(z.enum(['deferred', 'direct', 'off'], { error: 'expected deferred, direct or off' }))
      .default('deferred'),
    trustedTools: z.array(text('a name'), { error: 'expected a list of names' }).default([]),
    piSessionDir: text('a path').default(''),
    debug: flag.default(false),
  },
  { error: 'expected a map of settings' },
)

export type Config = z.infer<typeof schema>

/** With a problem, the configuration is the default one, so that sessions still open. */
export function readConfig(raw: unknown): { config: Config; problem?: string } {
  // A key that is left empty in YAML arrives as null.
  const isMap = typeof raw === 'object' && raw !== null && !Array.isArray(raw)
  const given = isMap ? Object.fromEntries(Object.entries(raw).filter(([, value]) => value !== null)) : (raw ?? {})
  const result = schema.safeParse(given, { reportInput: true })
  if (result.success) return { config: result.data }
  const faults = result.error.issues.map((issue) => {
    if (issue.code === 'unrecognized_keys') {
      return `unknown key ${issue.keys.join(', ')} (the keys are ${Object.keys(schema.shape).join(', ')})`
    }
    return `${issue.path.join('.') || 'config'}: ${issue.message}, got ${JSON.stringify(issue.input)}`
  })
  const problem = `The pi-agent configuration is wrong: ${faults.join('; ')}. Correct the pi-agent row in the profile's cordis.patch.yml.`
  return { config: schema.parse({}), problem }
}
