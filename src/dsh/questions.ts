import type { Agent } from './context.ts'
import type { Question } from './types.ts'

export type Answer = { kind: 'answered'; text: string } | { kind: 'skipped' | 'nobody' }

/** Asks the user one question. The text is the label that was picked, or what was typed. */
export async function askUser(agent: Agent, question: Question, signal: AbortSignal): Promise<Answer> {
  const questions = agent.ctx.get('userQuestions')
  if (!questions) return { kind: 'nobody' }
  try {
    const { answers } = await questions.ask({ agent, signal, questions: [{ id: 'pi', ...question }] })
    const text = answers[0]?.selected[0] ?? answers[0]?.custom
    return text ? { kind: 'answered', text } : { kind: 'skipped' }
  } catch (error) {
    const { code } = error as { code?: string }
    return { kind: code === 'NO_PROVIDER' || code === 'DELEGATED_CALLER' ? 'nobody' : 'skipped' }
  }
}

/** A question's detail is Markdown. This shows text there as it is. */
export function codeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}text\n${text}\n${fence}`
}
