import { join } from 'node:path'

/**
 * The command for a server with the tools `tool_1` to `tool_<count>`, as ACP and pi's `mcp.json` take it. Each answers
 * `{ query }` with "<tool> found <query>". Calls are appended to the file `record`, if one is named.
 */
export function mcpServer(count: number, record?: string) {
  const args = [join(import.meta.dirname, 'mcp-server.mjs'), String(count), ...(record ? [record] : [])]
  return { command: process.execPath, args }
}

/** The patch row that gives DSH that server's tools, as `mcp__<serverName>__tool_1` and so on. */
export function mcpRow(serverName: string, count: number, record?: string) {
  const config = { serverName, transport: 'stdio', ...mcpServer(count, record) }
  return { insert: [{ id: `mcp-${serverName}`, name: '@deepseek-ai/dsh-mcp-client', config }] }
}
