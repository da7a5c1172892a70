// Generated from src/ by "npm run build". Do not edit.

// src/protocol/errors.ts
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

// src/dsh/log/notice.ts
import { randomUUID } from "node:crypto";
function logNotice(session, text, error = false) {
  const commandId = `pi-${randomUUID()}`;
  session.append("command/run", { commandId, name: "pi", source: { kind: "user" } });
  session.append("command/done", { commandId, kind: error ? "error" : "success", text });
}

// src/dsh/fallback.ts
var COMPACTION = ["dsh-compaction-basic", "dsh-command-compact", "dsh-compaction-tool-result-pruner"];
async function mountBuiltInLoop(ctx, cause) {
  const text = `pi is not in use; DSH's built-in loop answers instead. ${messageOf(cause)}`;
  console.error(`pi-agent: ${text}`);
  const mount = async (name2, config) => {
    const plugin = await ctx.loader.import(`@deepseek-ai/${name2}`);
    await ctx.plugin(plugin.default ?? plugin, config);
  };
  await mount("dsh-agent-loop", { agents: [] });
  if (ctx.get("profileContext")?.name !== "web") for (const name2 of COMPACTION) await mount(name2, {});
  const told = /* @__PURE__ */ new WeakSet();
  ctx.on("agent/pre-step", ({ agent: { session } }, next) => {
    if (!told.has(session)) logNotice(session, text, true);
    told.add(session);
    return next();
  });
}

// src/index.ts
var name = "pi-agent";
var inject = ["loader", "agents", "sessions", "llm", "tools", "systemPrompt", "sessionProjections"];
async function apply(ctx, config) {
  try {
    const { start } = await import("./plugin.js");
    await start(ctx, config);
  } catch (error) {
    await mountBuiltInLoop(ctx, error);
  }
}
export {
  apply,
  inject,
  name
};
