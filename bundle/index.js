// Generated from src/ by "npm run build". Do not edit.

// src/protocol/errors.ts
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

// src/dsh/context.ts
function need(ctx, name2) {
  const service = ctx.get(name2);
  if (!service) throw new Error(`This DSH profile has no "${name2}" service. Enable the plugin that provides it.`);
  return service;
}

// src/dsh/log/notice.ts
import { randomUUID } from "node:crypto";
var ROW_CHARACTERS = 90;
function rowText(text) {
  return text.length > ROW_CHARACTERS && !text.includes("\n") ? `${text}
` : text;
}
function logNotice(session, text, error = false) {
  const commandId = `pi-${randomUUID()}`;
  session.append("command/run", { commandId, name: "pi", source: { kind: "user" } });
  session.append("command/done", { commandId, kind: error ? "error" : "success", text: rowText(text) });
}

// src/dsh/fallback.ts
var COMPACTION = ["compaction-basic", "command-compact", "tool-result-pruner"];
async function mountBuiltInLoop(ctx, cause, vacate) {
  const text = `pi is not in use; DSH's built-in loop answers instead. ${messageOf(cause)}`;
  console.error(`pi-agent: ${text}`);
  const told = /* @__PURE__ */ new WeakSet();
  ctx.on("agent/pre-step", ({ agent: { session } }, next) => {
    if (!told.has(session)) logNotice(session, text, true);
    told.add(session);
    return next();
  });
  const rows = ctx.fiber.entry?.parent.data ?? [];
  const hasPresets = rows.some(({ id, disabled }) => id === "agent-preset-registry" && disabled !== true);
  const loader = await ctx.loader.import("@deepseek-ai/cordis-plugin-loader");
  const interpolate = loader.interpolate;
  for (const id of [...hasPresets ? [] : COMPACTION, "agent-loop"]) {
    const row = rows.find((each) => each.id === id);
    if (!row) continue;
    const plugin = await ctx.loader.import(row.name);
    if (id === "agent-loop") await vacate();
    await ctx.plugin(plugin.default ?? plugin, interpolate(ctx, row.config));
  }
  return need(ctx, "agentLoop");
}

// src/index.ts
var name = "pi-agent";
var inject = ["loader", "agents", "sessions", "llm", "tools", "systemPrompt", "sessionProjections"];
async function apply(ctx, config) {
  const vacate = ctx.agents.setFactory({
    createAgent: async (owner, options) => (await loop).createAgent(owner, options),
    resume: async (owner, options) => (await loop).resume(owner, options)
  });
  const loop = startPi(ctx, config).catch((error) => mountBuiltInLoop(ctx, error, vacate));
  await loop;
}
async function startPi(ctx, config) {
  const child = await ctx.plugin({ name, apply() {
  } });
  try {
    const { start } = await import("./plugin.js");
    return await start(child.ctx, config);
  } catch (error) {
    await child.dispose();
    throw error;
  }
}
export {
  apply,
  inject,
  name
};
