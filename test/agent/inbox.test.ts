import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Inbox, inboxProjection, lostInCrash } from '../../src/agent/inbox.ts'

function open() {
  const events = []
  const session = {
    append: (type, data) => events.push({ type, data }),
    eventAt: (seq) => events[seq],
    get seq() {
      return events.length
    },
  }
  const state = () => events.reduce(inboxProjection.apply, inboxProjection.init())
  return { events, session, inbox: new Inbox(session, { emit() {} }, state) }
}
const message = (id, kind = 'user') => ({ id, source: { kind } })

test('the folded log follows a plain pair of arrays', () => {
  const target = fc.constantFrom('next-turn', 'next-step')
  const splice = fc.record({
    target,
    start: fc.integer({ min: -4, max: 6 }),
    count: fc.integer({ min: -1, max: 3 }),
    add: fc.nat(2),
  })
  const check = fc.property(fc.array(fc.oneof(splice, fc.boolean())), (operations) => {
    const { inbox } = open()
    const model = { 'next-turn': [], 'next-step': [] }
    let ids = 0
    for (const operation of operations) {
      if (typeof operation === 'boolean') {
        expect(inbox.claim(1, operation)).toEqual([
          ...model['next-step'].splice(0),
          ...model['next-turn'].splice(0, +operation),
        ])
      } else {
        const { target, start, count, add } = operation
        const added = Array.from({ length: add }, () => message(`m${ids++}`))
        expect(inbox.splice(target, start, count, added)).toEqual(model[target].splice(start, count, ...added))
      }
      expect({ 'next-turn': inbox.nextTurn, 'next-step': inbox.nextStep }).toEqual(model)
    }
  })
  fc.assert(check, { seed: 6 })
})

test('a message cannot be queued twice', () => {
  const { inbox } = open()
  inbox.append('next-turn', message('a'))
  expect(() => inbox.append('next-step', message('a'))).toThrow('already in the queue')
  expect(inbox.replace('a', message('a'))).toBe(true)
})

test('a crash gives back, once, only what the user sent and the log lacks', () => {
  const { inbox, session, events } = open()
  for (const each of [message('logged'), message('removed'), message('lost'), message('context', 'plugin')])
    inbox.append('next-step', each)
  session.append('turn/start', {})
  inbox.remove('removed')
  inbox.claim(1, true)
  session.append('user/message', { id: 'logged' })
  session.append('turn/end', { reason: { kind: 'interrupted' } })
  expect(lostInCrash(events)).toEqual([message('lost')])
  inbox.splice('next-turn', 0, 0, lostInCrash(events))
  expect(lostInCrash(events)).toEqual([])
})
