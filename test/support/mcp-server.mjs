// An MCP server on stdio: node mcp-server.mjs <number of tools> [file that records the calls]
import { appendFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const [count, record] = process.argv.slice(2)

const tools = Array.from({ length: Number(count) }, (_, index) => ({
  name: `tool_${index + 1}`,
  description: `Looks a query up in shelf ${index + 1} of the test vault and returns the matching note.`,
  inputSchema: { type: 'object', properties: { query: { type: 'string', description: 'What to look for' } } },
}))

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'test-vault', version: '1.0.0' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools }),
  'tools/call'({ name, arguments: args = {} }) {
    if (record) appendFileSync(record, `${JSON.stringify({ name, args })}\n`)
    const known = tools.some((tool) => tool.name === name)
    return {
      content: [{ type: 'text', text: known ? `${name} found ${args.query}` : `No tool ${name}` }],
      isError: !known,
    }
  },
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  const outcome = Object.hasOwn(methods, method)
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: `Unknown method ${method}` } }
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }))
}
