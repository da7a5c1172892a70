/** pi's messages, as far as the host reads them. The companion imports the types only. */
import { z } from 'zod'

const text = z.object({ type: z.literal('text'), text: z.string(), textSignature: z.string().optional() })
const image = z.object({ type: z.literal('image'), data: z.string(), mimeType: z.string() })
const thinking = z.object({
  type: z.literal('thinking'),
  thinking: z.string(),
  thinkingSignature: z.string().optional(),
  redacted: z.boolean().optional(),
})
export const toolArguments = z.record(z.string(), z.unknown())
const toolCall = z.object({
  type: z.literal('toolCall'),
  id: z.string(),
  name: z.string(),
  arguments: toolArguments,
  argumentsError: z.string().optional(),
  thoughtSignature: z.string().optional(),
  namespace: z.string().optional(),
})

export const content = z.array(z.discriminatedUnion('type', [text, image]))
export const replyContent = z.array(z.discriminatedUnion('type', [text, thinking, toolCall]))
export const usage = z.object({ input: z.number(), output: z.number(), cacheRead: z.number(), cacheWrite: z.number() })

export const reply = z.object({
  role: z.literal('assistant'),
  content: replyContent,
  api: z.string(),
  provider: z.string(),
  model: z.string(),
  responseModel: z.string().optional(),
  responseId: z.string().optional(),
  providerThinkingLevel: z.string().optional(),
  usage,
  stopReason: z.string(),
  errorMessage: z.string().optional(),
  timestamp: z.number(),
})

export const toolResult = z.object({
  role: z.literal('toolResult'),
  toolCallId: z.string(),
  toolName: z.string(),
  content,
  details: z.unknown().optional(),
  isError: z.boolean(),
  timestamp: z.number(),
})

export const userMessage = z.object({ role: z.literal('user'), content, timestamp: z.number() })

export const customMessage = z.object({
  role: z.literal('custom'),
  customType: z.string(),
  content,
  display: z.boolean().optional(),
  details: z.unknown().optional(),
  timestamp: z.number(),
})

export const message = z.discriminatedUnion('role', [userMessage, customMessage, reply, toolResult])
export const toolSchema = z.object({ name: z.string(), description: z.string(), parameters: toolArguments })

export type Arguments = z.infer<typeof toolArguments>
export type Content = z.infer<typeof content>
export type PiUsage = z.infer<typeof usage>
export type Reply = z.infer<typeof reply>
export type ToolCall = z.infer<typeof toolCall>
export type ToolResult = z.infer<typeof toolResult>
export type PiMessage = z.infer<typeof message>
export type ToolSchema = z.infer<typeof toolSchema>
