import type { Json } from './json.ts'

/** An approval or a set of questions that DSH put to the user. */
export interface Dialog {
  sessionId: string
  request: Json
  answer?: Json
  /** DSH took it back, as it does on Stop. */
  withdrawn?: boolean
}

/** Giving undefined leaves the dialog open. */
export type Handler<T> = (request: Json) => T | undefined | Promise<T | undefined>
export type ApprovalHandler = Handler<'allowed-once' | 'rejected'>
export type QuestionHandler = Handler<{ id: string; selected: string[]; custom?: string }[]>

export const reject: ApprovalHandler = () => 'rejected'

export const pickFirstOptions: QuestionHandler = ({ questions }) =>
  questions.map(({ id, options = [] }: Json) => ({ id, selected: options.slice(0, 1).map((o: Json) => o.label) }))
