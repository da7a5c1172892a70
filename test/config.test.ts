import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { readConfig } from '../src/config.ts'

test('has the documented defaults', () => {
  expect(readConfig(undefined)).toEqual({
    config: {
      piPath: '',
      model: '',
      models: {},
      catalog: true,
      requestHeader: true,
      hostTools: 'deferred',
      trustedTools: [],
      piSessionDir: '',
      debug: false,
    },
  })
})

test('reads settings as people save them', () => {
  const clean = 'piPath: ~/工具/pi\nmodel: openrouter/vendor/name\nhostTools: direct\nmodels:\n  a/b: c/d\n'
  const saved =
    '\uFEFFpiPath: " ~/工具/pi "\r\nmodel: "openrouter/vendor/name "\r\nhostTools: Direct\r\ndebug:\r\nmodels:\r\n  " a/b": c/d\r\n'
  expect(readConfig(parse(saved))).toEqual(readConfig(parse(clean)))
  expect(readConfig(parse(clean)).config).toMatchObject({ hostTools: 'direct', models: { 'a/b': 'c/d' } })
})

test.for([
  [{ Model: 'a/b' }, 'unknown key Model (the keys are piPath, model,'],
  [{ model: 'flash' }, 'model: expected a route such as deepseek/deepseek-flash, got "flash"'],
  [{ models: { 'a/b': 3 } }, 'models.a/b: expected a route'],
  [{ models: { flash: 'a/b' } }, 'models.flash: expected a map from routes to routes'],
  [{ hostTools: 'all' }, 'hostTools: expected deferred, direct or off, got "all"'],
  [{ trustedTools: 'todo' }, 'trustedTools: expected a list of names'],
  [['model'], 'config: expected a map of settings'],
])('names the fault in %j', ([raw, expected]) => {
  expect(readConfig(raw).problem).toContain(expected)
})

test('always gives a usable configuration', () => {
  const keys = fc.constantFrom(...Object.keys(readConfig({}).config), 'other')
  const check = fc.property(fc.oneof(fc.jsonValue(), fc.dictionary(keys, fc.jsonValue())), (raw) => {
    const { config } = readConfig(raw)
    expect(readConfig(config)).toEqual({ config })
  })
  fc.assert(check, { seed: 4 })
})
