// Turns samples into Markdown.

/** The values of each measure, by side. */
export type Samples = Record<string, Record<string, number[]>>

export interface Line {
  label: string
  unit: string
  bySide: Record<string, number[]> | undefined
  /** The most that the plugin may take: a share of its rival's median, or an amount on top of it. */
  target?: { share: number } | { plus: number }
  /** The values to compare with, where they are not the built-in loop's. */
  rival?: number[]
}

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1)
  return middle.reduce((sum, value) => sum + value, 0) / middle.length
}

export const figure = (value: number) =>
  value.toLocaleString('en-US', { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 })

export function table(head: string[], rows: string[][]) {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')
}

export function comparison(lines: Line[]) {
  const head = ['Measure', 'Built-in loop', 'Plugin', 'Bare pi', 'Plugin to built-in', 'Target', 'Holds']
  return table(
    head,
    lines.map((line) => [
      line.label,
      ...['built-in', 'plugin', 'bare'].map((side) => cell(line.bySide?.[side], line.unit)),
      ...verdict(line),
    ]),
  )
}

function cell(values: number[] | undefined, unit: string) {
  if (!values) return ''
  const [least, most] = [Math.min(...values), Math.max(...values)].map(figure)
  return `${figure(median(values))} ${unit}${least === most ? '' : ` (${least}–${most})`}`
}

function verdict({ bySide, rival = bySide?.['built-in'], target, unit }: Line) {
  if (!bySide?.plugin || !rival) return ['', '', '']
  const [ours, theirs] = [median(bySide.plugin), median(rival)]
  const holds = (limit: number) => (ours <= limit ? 'yes' : '**no**')
  if (target && 'plus' in target) {
    const extra = `${ours < theirs ? '' : '+'}${figure(ours - theirs)} ${unit}`
    return [extra, `≤ +${target.plus} ${unit}`, holds(theirs + target.plus)]
  }
  const ratio = theirs > 0 ? (ours / theirs).toFixed(2) : ''
  return target ? [ratio, `≤ ${target.share}`, holds(theirs * target.share)] : [ratio, '', '']
}
