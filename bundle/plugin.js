// Generated from src/ by "npm run build". Do not edit.

// src/plugin.ts
import { dirname as dirname5, join as join8, resolve as resolve6 } from "node:path";
import { fileURLToPath as fileURLToPath2 } from "node:url";
import { expandHomePath as expandHomePath2, resolveDshHome } from "@deepseek-ai/dsh-home-paths";

// src/dsh/storage.ts
import { interruptedTurnClosers, SessionPreparation } from "@deepseek-ai/dsh-session";

// src/dsh/context.ts
function need(ctx, name) {
  const service = ctx.get(name);
  if (!service) throw new Error(`This DSH profile has no "${name}" service. Enable the plugin that provides it.`);
  return service;
}

// src/dsh/storage.ts
async function createStored(ctx, options, signal) {
  const { sessionId, meta, seed, inheritedEventCount, parentSource } = options;
  const preparation = SessionPreparation.create(ctx.sessions.prepare(sessionId, { meta, seed, inheritedEventCount }));
  const { session } = preparation;
  try {
    const events = parentSource ? session.snapshotEvents() : [];
    const handle = await ctx.get("sessionPersistence")?.create(session.header, {
      inheritedEventCount: session.inheritedEventCount,
      signal,
      ...parentSource && { parentSource: { ...parentSource, events } }
    });
    return stored(preparation, handle, events.length);
  } catch (error) {
    preparation[Symbol.dispose]();
    throw error;
  }
}
async function openStored(ctx, id2, signal) {
  const handle = await need(ctx, "sessionPersistence").open(id2, "write", { signal });
  try {
    const { events, eventState } = await handle.read(0, void 0, { signal });
    const closers = interruptedTurnClosers(events);
    if (closers.length > 0) await handle.append(closers);
    const seed = [...events, ...closers];
    const { inheritedEventCount } = handle;
    const session = ctx.sessions.prepare(id2, {
      seed,
      meta: structuredClone(handle.header),
      inheritedEventCount,
      eventState
    });
    return stored(SessionPreparation.create(session), handle, seed.length);
  } catch (error) {
    await handle.close().catch(() => {
    });
    throw error;
  }
}
function stored(preparation, handle, count2) {
  const { session } = preparation;
  let closing;
  return {
    session,
    async storeRest() {
      const rest = session.snapshotEvents(count2);
      if (rest.length > 0) await handle?.append(rest);
    },
    release: () => preparation[Symbol.dispose](),
    close: async () => closing ??= handle?.close()
  };
}

// src/pi/side-file.ts
import { existsSync } from "node:fs";
import { appendFile, readFile } from "node:fs/promises";
import { z } from "zod";

// src/pi/store.ts
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";

// src/protocol/errors.ts
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

// src/pi/store.ts
var DAY_MS = 24 * 60 * 6e4;
var PRIVATE = { mode: 384 };
var Store = class {
  #root;
  constructor(root) {
    this.#root = root;
  }
  path(folder, name = "") {
    return join(this.#root, folder, name);
  }
  /** Makes the folder if it is missing. */
  folder(folder) {
    const path = this.path(folder);
    try {
      mkdirSync(path, { recursive: true, mode: 448 });
      return path;
    } catch (error) {
      throw this.cannotWrite(error);
    }
  }
  write(folder, name, lines) {
    const path = join(this.folder(folder), name);
    try {
      writeFileSync(path, `${lines.join("\n")}
`, PRIVATE);
      return path;
    } catch (error) {
      rm(path, { force: true }).catch(() => {
      });
      throw this.cannotWrite(error);
    }
  }
  /** Writes the session file of a pi that is about to start. */
  writeLive(lines) {
    return this.write("live", `${process.pid}-${randomUUID()}.jsonl`, lines);
  }
  /** Removes what a killed host left behind, old command output, and the state of sessions that are long gone. */
  async sweep(sessionExists) {
    await this.#remove("live", (name) => !isRunning(Number.parseInt(name, 10)));
    await this.#remove("tmp", (_name, age) => age > 7 * DAY_MS);
    await this.#remove(
      "state",
      async (name, age) => age > 30 * DAY_MS && !await sessionExists(decodeURIComponent(name))
    );
  }
  async #remove(folder, stale) {
    for (const name of await readdir(this.path(folder)).catch(() => [])) {
      const path = this.path(folder, name);
      const found = await stat(path).catch(() => void 0);
      if (found && await stale(name, Date.now() - found.mtimeMs)) await rm(path, { recursive: true, force: true });
    }
  }
  cannotWrite(error) {
    const advice = "Make that folder writable and free some space, or set piSessionDir. The conversation is safe.";
    return new Error(`Cannot write to ${this.#root}: ${messageOf(error)}. ${advice}`);
  }
};
function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code !== "ESRCH";
  }
}

// src/pi/side-file.ts
var record = z.object({
  version: z.literal(1),
  seq: z.number(),
  customType: z.string(),
  data: z.unknown().optional()
});
var SideFile = class {
  #store;
  #path;
  constructor(store, sessionId) {
    this.#store = store;
    this.#path = store.path("state", encodeURIComponent(sessionId));
  }
  get exists() {
    return existsSync(this.#path);
  }
  /** Undefined if there is no file. A damaged line is skipped. */
  async read() {
    if (!this.exists) return void 0;
    const text3 = await readFile(this.#path, "utf8").catch(() => void 0);
    return text3?.split("\n").flatMap((line) => {
      try {
        return line ? [record.parse(JSON.parse(line))] : [];
      } catch {
        return [];
      }
    });
  }
  async append(records) {
    this.#store.folder("state");
    await appendFile(
      this.#path,
      records.map((each) => `
${JSON.stringify({ version: 1, ...each })}`).join(""),
      PRIVATE
    );
  }
  /** Takes over what `parent` had stored when its log was `length` events long. */
  async inherit(parent, length) {
    const records = await parent.read();
    if (records) await this.append(records.filter(({ seq }) => seq <= length));
  }
};

// src/agent/abort.ts
function orAbort(work, signal) {
  return new Promise((resolve7, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    Promise.resolve(work).then(resolve7, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

// src/agent/agent.ts
import { agentEvents } from "@deepseek-ai/dsh-agent";
import { createScope } from "@deepseek-ai/dsh-scope";

// src/dsh/log/compaction.ts
import { randomUUID as randomUUID2 } from "node:crypto";
import { compactCheckpointSource } from "@deepseek-ai/dsh-compaction";
import { createMessage } from "@deepseek-ai/dsh-llm";
var CompactionLog = class {
  #agent;
  #ids;
  #turn;
  #startSeq;
  constructor(agent, turn, commandId) {
    this.#agent = agent;
    this.#turn = turn;
    this.#ids = { compactionId: randomUUID2(), ...commandId && { sourceCommandId: commandId } };
    this.#startSeq = agent.session.append("compaction/start", { ...this.#ids, turn }).seq;
  }
  /** Gives the seq of the checkpoint. The summary's event is the one before it. */
  commit({ summary, text: text3, shadowed, route: route2, pi }) {
    const { session, ctx } = this.#agent;
    const [start2 = 0, end = 0] = [shadowed[0], shadowed.at(-1)];
    const counted = new Set(shadowed);
    const nodes = ctx.get("tokenMeter")?.measure(session).nodes ?? [];
    const summarised = session.append("compaction/summary", {
      ...this.#ids,
      summary: [{ type: "text", text: summary }],
      shadowedRange: { start: start2, end },
      shadowedSeqs: shadowed,
      shadowedTokenCount: nodes.reduce((sum, node) => sum + (counted.has(node.seq) ? node.heuristicTokens : 0), 0),
      provider: route2.provider,
      model: route2.model
    });
    const source = { ...compactCheckpointSource(this.#ids.compactionId, this.#ids.sourceCommandId), pi };
    const { seq } = session.append(
      "user/message",
      createMessage({ role: "user", content: [{ type: "text", text: text3 }], source }),
      {
        surfaceOp: { op: "replace", startSeq: start2, endSeq: end },
        sourceEventSeqs: [this.#startSeq, summarised.seq, ...shadowed]
      }
    );
    session.append("compaction/end", { ...this.#ids, turn: this.#turn });
    return seq;
  }
  fail(error) {
    this.#agent.session.append("compaction/end", { ...this.#ids, turn: this.#turn, error });
  }
};

// src/translate/content.ts
async function contentToPi(blocks, media) {
  const content2 = [];
  for (const block of blocks) {
    if (block.type === "text") content2.push({ type: "text", text: block.text });
    else if (block.type === "image" || block.type === "file") content2.push(await media.load(block));
  }
  return content2;
}
function contentToDsh(content2, media) {
  return Promise.all(
    content2.map(
      (block) => block.type === "text" ? { type: "text", text: block.text } : media.store(block)
    )
  );
}
function plain(value) {
  return JSON.parse(JSON.stringify(value));
}

// src/compaction/compactions.ts
var Compactions = class {
  /** Why the last one failed. */
  problem;
  #agent;
  #open;
  #command;
  constructor(agent) {
    this.#agent = agent;
  }
  get running() {
    return this.#open !== void 0;
  }
  /** `/compact` is running, and so a compaction may be logged outside a turn. */
  get byCommand() {
    return this.#command !== void 0;
  }
  /** Logs the compaction that `compact` causes as the command's, and gives the seq of its summary. */
  async forCommand(id2, compact) {
    this.#command = { id: id2 };
    try {
      await compact();
      return this.#command.summarySeq;
    } finally {
      this.abandon();
      this.#command = void 0;
    }
  }
  begin(turn) {
    this.problem = void 0;
    this.#open ??= new CompactionLog(this.#agent, turn, this.#command?.id);
    return this.#open;
  }
  /** Gives the checkpoint's seq, or undefined if the summary stands for nothing in the log. */
  commit(entry2, where) {
    const log = this.begin(where.turn);
    const { session } = this.#agent;
    const { nodes } = session.surface;
    const first = session.eventAt(nodes[0] ?? -1)?.type === "system/message" ? 1 : 0;
    const firstKept = nodes.findIndex((seq2) => where.kept.has(seq2));
    const shadowed = nodes.slice(first, firstKept === -1 ? void 0 : firstKept);
    if (shadowed.length === 0) return void this.fail("There was nothing to compact.");
    const { summary, text: text3, tokensBefore, details } = entry2;
    this.#open = void 0;
    const seq = log.commit({ summary, text: text3, shadowed, route: where.route, pi: plain({ tokensBefore, details }) });
    if (this.#command) this.#command.summarySeq = seq - 1;
    return seq;
  }
  fail(problem) {
    this.problem = problem;
    this.#open?.fail(problem);
    this.#open = void 0;
  }
  /** Closes a compaction that pi will not finish. */
  abandon() {
    this.fail("Compaction was interrupted.");
    this.problem = void 0;
  }
};

// src/compaction/exclusive.ts
import { CompactionEngine } from "@deepseek-ai/dsh-compaction";
import { scopeTarget } from "@deepseek-ai/dsh-scope";
function carrierWithoutCompaction(agent) {
  const filter = (listener) => !(listener.fiber.runtime?.callback?.prototype instanceof CompactionEngine);
  return scopeTarget({ [/* @__PURE__ */ Symbol.for("cordis.filter")]: filter }, agent);
}

// src/dsh/log/step.ts
import { randomUUID as randomUUID3 } from "node:crypto";
import { createMessage as createMessage3 } from "@deepseek-ai/dsh-llm";

// src/protocol/companion-api.ts
var DSH_API = "dsh";
var DSH_PREFIX = "dsh-";
var ERROR_TEXT = {
  overflow: "context_length_exceeded",
  retry: "server error",
  final: "DSH has reported the failure"
};

// src/protocol/content.ts
function textOf(content2) {
  return content2.flatMap((block) => block.type === "text" ? [block.text] : []).join("\n");
}
function sameJson(left, right) {
  return left === right || JSON.stringify(left) === JSON.stringify(right);
}
function withTotals(usage2 = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }) {
  const totalTokens = usage2.input + usage2.output + usage2.cacheRead + usage2.cacheWrite;
  return { ...usage2, totalTokens, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 } };
}

// src/translate/routes.ts
var PI_PREFIX = "pi-";
var isPiProvider = (provider) => provider.startsWith(PI_PREFIX);
function providerToPi(provider) {
  return isPiProvider(provider) ? provider.slice(PI_PREFIX.length) : DSH_PREFIX + provider;
}
function providerToDsh(provider) {
  return provider.startsWith(DSH_PREFIX) ? provider.slice(DSH_PREFIX.length) : PI_PREFIX + provider;
}
function parsePiRoute(route2) {
  const slash = route2.indexOf("/");
  return { provider: providerToDsh(route2.slice(0, slash)), model: route2.slice(slash + 1) };
}

// src/translate/tool-calls.ts
var ORIGINAL = "pi_call";
var filePath = ({ path }) => typeof path === "string" ? { file_path: path } : void 0;
function description({ command }) {
  if (typeof command !== "string") return void 0;
  const line = command.trim().split("\n", 1)[0] || "Run a command";
  return { description: [...line.slice(0, 160)].slice(0, 80).join("") };
}
function replacement(args) {
  const path = filePath(args);
  const edits = Array.isArray(args.edits) ? args.edits : [];
  const usable = edits.filter((edit) => typeof edit?.oldText === "string" && typeof edit.newText === "string");
  if (!path || usable.length === 0) return path;
  const joined = (key) => usable.map((edit) => edit[key]).join("\n");
  return { ...path, old_string: joined("oldText"), new_string: joined("newText") };
}
var ADDITIONS = /* @__PURE__ */ new Map([
  ["bash", description],
  ["powershell", description],
  ["read", filePath],
  ["write", filePath],
  ["edit", replacement]
]);
var dshName = (name) => name === "powershell" ? "pwsh" : name;
var piName = (name) => name === "pwsh" ? "powershell" : name;
function callToDsh(call) {
  const additions = ADDITIONS.get(piName(call.name))?.(call.arguments);
  if (!additions) return call;
  const given = Object.entries(call.arguments).filter(([, value]) => value !== null);
  const shaped = { name: dshName(call.name), arguments: { ...Object.fromEntries(given), ...additions } };
  const original = { name: call.name, arguments: call.arguments };
  if (sameJson(callToPi(shaped), original)) return shaped;
  return { ...shaped, arguments: { ...shaped.arguments, [ORIGINAL]: original } };
}
function callToPi(call) {
  const name = piName(call.name);
  const additions = ADDITIONS.get(name)?.(call.arguments);
  if (!additions || Object.entries(additions).some(([key, value]) => call.arguments[key] !== value)) return call;
  const original = call.arguments[ORIGINAL];
  if (isObject(original) && typeof original.name === "string" && isObject(original.arguments)) {
    return { name: original.name, arguments: original.arguments };
  }
  return {
    name,
    arguments: Object.fromEntries(Object.entries(call.arguments).filter(([key]) => !Object.hasOwn(additions, key)))
  };
}
function parseCall(block) {
  try {
    const parsed = JSON.parse(block.arguments.trim() || "{}");
    return isObject(parsed) ? { name: block.name, arguments: parsed } : void 0;
  } catch {
    return void 0;
  }
}
function convertBlock(block, convert) {
  const call = parseCall(block);
  const converted = call && convert(call);
  if (!converted || converted === call) return block;
  return { ...block, name: converted.name, arguments: JSON.stringify(converted.arguments) };
}
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

// src/translate/replies.ts
var REPLAY_KIND = "pi-agent";
function usageToDsh({ input, output, cacheRead, cacheWrite }) {
  const cached = {
    ...cacheRead > 0 && { cacheReadTokens: cacheRead },
    ...cacheWrite > 0 && { cacheWriteTokens: cacheWrite }
  };
  return { inputTokens: input, outputTokens: output, ...cached };
}
function usageToPi(usage2) {
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage2 ?? {};
  return withTotals({
    input: inputTokens,
    output: outputTokens,
    cacheRead: cacheReadTokens,
    cacheWrite: cacheWriteTokens
  });
}
function blockToDsh(block) {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "thinking") return { type: "reasoning", text: block.thinking };
  return { type: "tool-call", id: block.id, name: block.name, arguments: JSON.stringify(block.arguments) };
}
function toolCallToPi(block) {
  const call = parseCall(block);
  const problem = !call && { argumentsError: "The arguments are not a valid JSON object." };
  return { type: "toolCall", id: String(block.id), name: block.name, arguments: call?.arguments ?? {}, ...problem };
}
function blockToPi(block) {
  if (block.type === "text") return [{ type: "text", text: block.text }];
  if (block.type === "reasoning") return [{ type: "thinking", thinking: block.text }];
  return block.type === "tool-call" ? [toolCallToPi(block)] : [];
}
function replayOf({ api, responseModel, responseId, providerThinkingLevel, content: content2 }) {
  const blocks = content2.map((block) => ({ ...block, ...NOT_REPLAYED }));
  return plain({
    response: { kind: REPLAY_KIND, version: 1, api, responseModel, responseId, providerThinkingLevel },
    blocks
  });
}
var NOT_REPLAYED = Object.fromEntries(
  ["type", "text", "thinking", "id", "name", "arguments"].map((key) => [key, void 0])
);
function replyToDsh(reply2) {
  const content2 = reply2.content.map(blockToDsh);
  const calls = content2.some((block) => block.type === "tool-call");
  const finish = { kind: reply2.stopReason === "length" ? "max-tokens" : calls ? "tool-calls" : "stop" };
  const replay = reply2.api !== DSH_API && { replayState: replayOf(reply2) };
  return { content: content2, usage: usageToDsh(reply2.usage), finish, ...replay };
}
function replyToPi({ content: content2, source }, usage2, timestamp) {
  const replay = source.replayState?.response?.kind === REPLAY_KIND ? source.replayState : void 0;
  const { kind: _kind, version: _version, ...response2 } = replay?.response ?? {};
  const blocks = content2.flatMap(
    (block, index) => blockToPi(block).map((own) => ({ ...own, ...replay?.blocks?.[index] }))
  );
  return {
    role: "assistant",
    content: blocks,
    api: DSH_API,
    provider: providerToPi(source.provider ?? ""),
    model: source.model ?? "",
    ...response2,
    usage: usageToPi(usage2),
    stopReason: blocks.some((block) => block.type === "toolCall") ? "toolUse" : "stop",
    timestamp
  };
}
function keepOriginal(edited2, original) {
  const aligned = edited2.content.map(({ type }) => type).join() === original.content.map(({ type }) => type).join();
  const content2 = edited2.content.map((block, index) => {
    const before = original.content[index];
    if (block.type !== "tool-call" || before?.type !== "tool-call") return block;
    const untouched = JSON.stringify(toolCallToPi(before).arguments) === block.arguments;
    return untouched ? { ...block, arguments: before.arguments } : block;
  });
  return { content: content2, replayState: aligned ? original.replayState : void 0 };
}
function deltaOf(chunk) {
  if (chunk.type === "text-delta") return { kind: "text", index: chunk.index, text: chunk.text };
  if (chunk.type === "reasoning-delta") return { kind: "reasoning", index: chunk.index, text: chunk.text };
  if (chunk.type !== "tool-call-delta") return void 0;
  return { kind: "tool-call", index: chunk.index, text: chunk.argumentsDelta, id: String(chunk.id), name: chunk.name };
}
function streamedToPi({ content: content2, usage: usage2, finish }, route2) {
  const reply2 = replyToPi({ content: content2, source: { kind: "model", ...route2 } }, usage2, Date.now());
  return finish.kind === "max-tokens" ? { ...reply2, stopReason: "length" } : reply2;
}

// src/translate/tool-results.ts
var PI_EXIT = /\n\nCommand exited with code (\d+)$/;
var DSH_EXIT = /\n\[exit code: (\d+)\]$/;
var FILE = /^<path>.*?<\/path>\n<type>file<\/type>\n<content>\n(.*)\n<\/content>$/s;
var READ_NOTE = /\n\n\[(?:Showing lines \d+-\d+ of (\d+)|(\d+) more lines in file)[^\n]*\]$/;
var CONTEXT_LINES = 3;
var asText = (text3) => [{ type: "text", text: text3 }];
function onlyText({ content: content2 }) {
  return content2.length === 1 && content2[0]?.type === "text" ? content2[0].text : void 0;
}
function cardFor({ name, arguments: args }, outcome, place, change) {
  const text3 = onlyText(outcome);
  if (text3 === void 0) return {};
  if (name === "bash" || name === "powershell") return shellCard(text3, outcome.isError, place.cwd);
  if (outcome.isError) return {};
  if (name === "grep") return { meta: grepMeta(text3) };
  if (typeof args.path !== "string") return {};
  const path = place.resolve(args.path);
  if (name === "read") return readCard(path, text3, args.offset, place.language(path));
  if (name === "write") return { meta: { path, diffs: change ? changedLines(path, change) : [] } };
  if (name !== "edit" || !Array.isArray(args.edits)) return {};
  return { meta: { path, diffs: args.edits.map(({ oldText, newText }) => ({ path, oldText, newText })) } };
}
function outcomeToPi(outcome, meta) {
  const text3 = onlyText(outcome) ?? "";
  const { shape } = piMetaOf(meta);
  if (shape === "exit-code") {
    const content2 = DSH_EXIT.test(text3) ? asText(text3.replace(DSH_EXIT, "\n\nCommand exited with code $1")) : void 0;
    return { content: content2 ?? outcome.content, isError: true };
  }
  const body = shape === "file" ? FILE.exec(text3)?.[1] : void 0;
  return body === void 0 ? outcome : { content: asText(body), isError: outcome.isError };
}
function piMetaOf(meta) {
  return isObject(meta) && isObject(meta.pi) ? meta.pi : {};
}
function shellCard(text3, isError, cwd) {
  if (!isError || !PI_EXIT.test(text3)) return { meta: { cwd } };
  return {
    content: asText(text3.replace(PI_EXIT, "\n[exit code: $1]")),
    isError: false,
    meta: { cwd },
    shape: "exit-code"
  };
}
function readCard(path, text3, requested, lang) {
  const wrapped = `<path>${path}</path>
<type>file</type>
<content>
${text3}
</content>`;
  if (FILE.exec(wrapped)?.[1] !== text3) return {};
  const offset = typeof requested === "number" ? Math.max(1, Math.floor(requested)) : 1;
  const note = READ_NOTE.exec(text3);
  const shown = note ? text3.slice(0, note.index) : text3.replace(/\r?\n$/, "");
  const lines = shown.split(/\r?\n/).map((line, index) => ({ number: offset + index, text: line }));
  const totalLines = Math.max(Number(note?.[1] ?? 0), offset - 1 + lines.length + Number(note?.[2] ?? 0));
  return { content: asText(wrapped), meta: { path, offset, lines, totalLines, ...lang && { lang } }, shape: "file" };
}
function changedLines(path, { before, after }) {
  if (before === null) return [];
  const old = before.split("\n");
  const fresh = after.split("\n");
  const shared = Math.min(old.length, fresh.length);
  let head = 0;
  let tail = 0;
  while (head < shared && old[head] === fresh[head]) head++;
  while (head + tail < shared && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const span = (lines) => lines.slice(Math.max(0, head - CONTEXT_LINES), lines.length - tail + CONTEXT_LINES).join("\n");
  return [{ path, oldText: span(old), newText: span(fresh) }];
}
function grepMeta(text3) {
  const lines = [...text3.matchAll(/^(.+?)([:-])(\d+)\2 (.*)$/gm)];
  const matches = lines.filter(([, , mark]) => mark === ":");
  const files = [...Map.groupBy(matches, ([, path]) => path)].map(([path, found]) => ({
    path,
    matches: found.map(([, , , lineNumber, line]) => ({ lineNumber: Number(lineNumber), line }))
  }));
  return { shape: "matches", files, truncated: /\n\n\[.*limit reached.*\]$/.test(text3), total: matches.length };
}

// src/translate/messages.ts
var EXTENSION_SOURCE = "pi-extension";
function asModelSees({ event, message: message2 }) {
  if (message2.role === "tool") {
    const outcome = { content: message2.content, isError: message2.isError === true };
    const own = outcomeToPi(outcome, event.data.meta);
    return own === outcome ? message2 : { ...message2, ...own };
  }
  if (message2.role !== "assistant") return message2;
  const content2 = message2.content.map((block) => block.type === "tool-call" ? convertBlock(block, callToPi) : block);
  return content2.every((block, index) => block === message2.content[index]) ? message2 : { ...message2, content: content2 };
}
async function messageToPi(message2, facts, media) {
  const { timestamp } = facts;
  if (message2.role === "assistant") return replyToPi(message2, facts.usage, timestamp);
  const content2 = await contentToPi(message2.content, media);
  if (message2.role === "tool") {
    const call = { toolCallId: message2.toolCallId ?? "", toolName: facts.toolName ?? "" };
    const { details: details2 } = piMetaOf(facts.meta);
    return { role: "toolResult", ...call, content: content2, details: details2, isError: message2.isError === true, timestamp };
  }
  const { kind, customType, display, details } = message2.source;
  if (kind !== EXTENSION_SOURCE || typeof customType !== "string") return { role: "user", content: content2, timestamp };
  return { role: "custom", customType, content: content2, display: display === true, details, timestamp };
}
async function nodesToPi(nodes, media) {
  const toolNames = /* @__PURE__ */ new Map();
  const messages = [];
  for (const node of nodes) {
    const message2 = asModelSees(node);
    for (const block of message2.content) if (block.type === "tool-call") toolNames.set(block.id, block.name);
    const { time, data } = node.event;
    const toolName = toolNames.get(message2.toolCallId) ?? piMetaOf(data.meta).toolName;
    messages.push(
      await messageToPi(message2, { timestamp: time, usage: data.usage, toolName, meta: data.meta }, media)
    );
  }
  return messages;
}
async function messageToDsh(message2, media) {
  if (message2.role === "assistant") {
    const source = { kind: "model", provider: providerToDsh(message2.provider), model: message2.model };
    return { role: "assistant", content: replyToDsh(message2).content, source };
  }
  const content2 = await contentToDsh(message2.content, media);
  if (message2.role === "toolResult") {
    const { toolCallId, isError } = message2;
    return { role: "tool", content: content2, source: { kind: "tool", callId: toolCallId }, toolCallId, isError };
  }
  const { customType, display, details } = message2.role === "custom" ? message2 : {};
  return { role: "user", content: content2, source: plain({ kind: EXTENSION_SOURCE, customType, display, details }) };
}

// src/dsh/log/attempt.ts
import { AssistantStreamAccumulator, BlockAssembler, createMessage as createMessage2 } from "@deepseek-ai/dsh-llm";

// src/protocol/deltas.ts
var DeltaBuffer = class {
  #deliver;
  #deltas = [];
  constructor(deliver) {
    this.#deliver = deliver;
  }
  push(delta2) {
    const last = this.#deltas.at(-1);
    if (!last) setImmediate(() => this.flush());
    if (last?.index === delta2.index && last.id === delta2.id && last.name === delta2.name) last.text += delta2.text;
    else this.#deltas.push({ ...delta2 });
  }
  flush() {
    const deltas = this.#deltas;
    this.#deltas = [];
    if (deltas.length > 0) this.#deliver(deltas);
  }
};

// src/dsh/log/attempt.ts
var Attempt = class {
  #site;
  #stream = new AssistantStreamAccumulator();
  #partial = new BlockAssembler();
  #buffer = new DeltaBuffer((deltas) => {
    try {
      this.#show(deltas);
    } catch (error) {
      this.#fault ??= error;
    }
  });
  /** The position in the reply of each of the provider's block indexes. */
  #positions = /* @__PURE__ */ new Map();
  #chunks = 0;
  #ended = false;
  #fault;
  constructor(site) {
    this.#site = site;
    site.emit({ type: "start", ...site.position });
  }
  get ended() {
    return this.#ended;
  }
  push(delta2) {
    if (!this.#ended) this.#buffer.push(delta2);
  }
  /** Logs the finished reply, and gives its seq. */
  commit({ content: content2, usage: usage2, finish, replayState }) {
    this.#buffer.flush();
    if (this.#fault) throw this.#fault;
    for (const [index, block] of content2.entries()) {
      if (index >= this.#positions.size) this.#add({ type: "block-start", index, blockType: block.type });
      this.#add({ type: "block-end", index, block });
    }
    if (usage2) this.#add({ type: "usage", usage: usage2 });
    this.#add({ type: "finish", reason: finish, ...replayState && { replayState } });
    return this.#end({ message: this.#message(content2, replayState), ...usage2 && { usage: usage2 } });
  }
  fail(failure, usage2) {
    this.#buffer.flush();
    if (usage2) this.#add({ type: "usage", usage: usage2 });
    this.#add({ type: "finish", reason: { kind: "error", failure } });
    this.#end();
  }
  /** Keeps what the user has already read. */
  interrupt() {
    this.#buffer.flush();
    const content2 = this.#partial.interruptedBlocks();
    this.#end(content2.length > 0 ? { message: this.#message(content2), interrupted: true } : void 0);
  }
  #show(deltas) {
    for (const { kind, text: text3, id: id2 = "", name, ...delta2 } of deltas) {
      const index = this.#positions.get(delta2.index) ?? this.#positions.size;
      if (index === this.#positions.size) this.#add({ type: "block-start", index, blockType: kind });
      this.#positions.set(delta2.index, index);
      if (kind !== "tool-call") this.#add({ type: `${kind}-delta`, index, text: text3 });
      else this.#add({ type: "tool-call-delta", index, id: id2, ...name && { name }, argumentsDelta: text3 });
    }
  }
  #add(chunk) {
    const timed = this.#stream.push({ time: Date.now(), chunk });
    this.#partial.push(timed.chunk);
    this.#site.emit({ type: "chunk", index: this.#chunks++, ...timed });
  }
  #message(content2, replayState) {
    const source = { kind: "model", ...this.#site.source, ...replayState && { replayState } };
    return createMessage2({ role: "assistant", content: content2, source });
  }
  #end(reply2) {
    const { session, position, emit } = this.#site;
    this.#ended = true;
    const data = { ...position, ...reply2, stream: this.#stream.snapshot() };
    const { type, seq } = reply2 ? session.append("assistant/message", data, { surfaceOp: "append" }) : session.append("assistant/attempt", data);
    emit({ type: "end", index: this.#chunks, outcome: { kind: "committed", eventType: type, seq } });
    return seq;
  }
};

// src/dsh/log/step.ts
var unfinished = (text3, code) => ({
  content: [{ type: "text", text: text3 }],
  isError: true,
  error: { name: "AbortError", code }
});
var NEVER_STARTED = unfinished("The call was cancelled before it started.", "ABORTED_BEFORE_DISPATCH");
var NEVER_FINISHED = unfinished(
  "The call was cut off and may have had some effect. Check before you repeat it.",
  "TOOL_OUTCOME_UNKNOWN"
);
function replacing(seq) {
  return { surfaceOp: { op: "replace", startSeq: seq, endSeq: seq }, sourceEventSeqs: [seq] };
}
var StepLog = class {
  session;
  position;
  #frames;
  #calls = /* @__PURE__ */ new Map();
  #attempt;
  #retries = /* @__PURE__ */ new Map();
  #scheduled;
  #closed = false;
  /** `frames` gives the publisher of a new attempt's live frames. */
  constructor(session, position, frames) {
    this.session = session;
    this.position = position;
    this.#frames = frames;
    session.append("step/start", position);
  }
  /** Work that outlasts its step fails here, instead of writing what the loader would refuse. */
  append(...event) {
    if (this.#closed) throw new Error("The step is over.");
    return this.session.append(...event);
  }
  /** The attempt that has not ended yet. */
  get attempt() {
    return this.#attempt?.ended ? void 0 : this.#attempt;
  }
  /** Appends a system message, or puts it in the place of the node `seq`. An empty one only holds a place. */
  system(text3, seq) {
    const content2 = text3 ? [{ type: "text", text: text3 }] : [];
    const message2 = { id: `pi-${randomUUID3()}`, role: "system", content: content2, source: { kind: "system-prompt" } };
    const intent = seq === void 0 ? { surfaceOp: "append" } : replacing(seq);
    return this.append("system/message", { ...this.position, message: message2 }, intent).seq;
  }
  user(message2) {
    if (this.session.surface.nodes.length === 0) this.system("");
    return this.append("user/message", message2, { surfaceOp: "append" }).seq;
  }
  /** Gives the user message or tool result at `seq` other content for the model. The chat keeps the original. */
  rewrite(seq, content2) {
    const { type, data } = this.session.eventAt(seq);
    const { source } = data.message ?? data;
    const own = source.kind === "compact-checkpoint" ? { kind: EXTENSION_SOURCE } : source;
    const replacement2 = data.message ? { ...data, message: { ...data.message, content: content2 } } : createMessage3({ role: "user", content: content2, source: own });
    return this.append(type, replacement2, replacing(seq)).seq;
  }
  begin(source) {
    if (this.#closed) throw new Error("The step is over.");
    this.attempt?.interrupt();
    if (this.#scheduled) this.append("llm/retry-started", this.#scheduled);
    this.#scheduled = void 0;
    this.#attempt = new Attempt({ session: this.session, position: this.position, source, emit: this.#frames() });
    return this.#attempt;
  }
  /** Logs that pi will send a failed request again. The loader accepts that only under a request header. */
  retry(failure, schedule) {
    const { provider = "" } = this.session.requestHeader()?.config ?? {};
    const { retryId = randomUUID3(), retry = 0 } = this.#retries.get(provider) ?? {};
    const next = { retryId, retry: retry + 1 };
    this.#retries.set(provider, next);
    this.#scheduled = { ...next, ...this.position };
    const policy = { provider, mode: "normal", policyKey: "pi", maxRetries: Math.max(schedule.maxRetries, next.retry) };
    this.append("llm/retry", { ...this.#scheduled, ...policy, delayMs: schedule.delayMs, failure });
  }
  reply(reply2) {
    const calls = reply2.content.filter((block) => block.type === "tool-call");
    if (new Set(calls.map(({ id: id2 }) => id2).filter(Boolean)).size < calls.length) {
      throw new Error("The reply has tool calls with missing or repeated ids.");
    }
    if (!this.attempt) throw new Error("pi reported a reply that it had not requested.");
    const seq = this.attempt.commit(reply2);
    for (const block of calls) this.#calls.set(block.id, { block });
    return seq;
  }
  /** Logs that a call of the reply has started, unless that is logged already. */
  call(callId) {
    const call = this.#calls.get(callId);
    if (!call) throw new Error(`pi reported the call "${callId}", which the model did not make.`);
    const { name, arguments: args } = call.block;
    call.seq ??= this.append("tool/call", { ...this.position, callId, name, arguments: args }).seq;
    return { block: call.block, seq: call.seq };
  }
  /** Keeps the outcome of a finished call, in case pi never reports it. */
  finished(callId, fallback) {
    const call = this.#calls.get(callId);
    if (call) call.fallback = fallback;
  }
  result(callId, { content: content2, isError, error, meta }) {
    const sourceEventSeqs = [this.call(callId).seq];
    const source = { kind: "tool", callId };
    const message2 = createMessage3({ role: "tool", source, toolCallId: callId, content: content2, isError });
    const data = { ...this.position, message: message2, ...isError && error && { error }, ...meta !== void 0 && { meta } };
    const { seq } = this.append("tool/result", data, { surfaceOp: "append", sourceEventSeqs });
    this.#calls.delete(callId);
    return seq;
  }
  /** Logs a call that another call made, and gives the function that logs its result. */
  nested(call) {
    const subCallId = `${call.rootCallId}/${this.session.seq}`;
    const data = { ...call, parentCallId: call.rootCallId, subCallId };
    this.append("tool/ptc-dispatch-start", data);
    return ({ isError, content: content2 }) => {
      if (!this.#closed) this.append("tool/ptc-dispatch", { ...data, isError, content: content2 });
    };
  }
  /** Ends what is still under way: the attempt, as `failure` or else as an interruption, and the calls. */
  settle(failure) {
    if (failure) this.attempt?.fail(failure);
    else this.attempt?.interrupt();
    for (const [id2, { seq, fallback }] of this.#calls) {
      this.result(id2, fallback ?? (seq === void 0 ? NEVER_STARTED : NEVER_FINISHED));
    }
  }
  close() {
    this.settle();
    this.append("step/end", this.position);
    this.#closed = true;
  }
};

// src/dsh/log/turn.ts
function liveFrames(sessionId, events) {
  let attempts = 0;
  let revision = 0;
  return () => {
    const attemptId = `${sessionId}:${++attempts}`;
    return (frame) => events.emit("agent/assistant-stream", { frame: { ...frame, attemptId, revision: ++revision } });
  };
}
var TurnLog = class {
  turn;
  #session;
  #frames;
  #steps = 0;
  #closed = false;
  #step;
  constructor(session, turn, frames) {
    this.#session = session;
    this.turn = turn;
    this.#frames = frames;
    session.append("turn/start", { turn });
  }
  /** How many steps have been opened. */
  get steps() {
    return this.#steps;
  }
  get inStep() {
    return this.#step !== void 0;
  }
  get step() {
    if (!this.#step) throw new Error("No step is open.");
    return this.#step;
  }
  openStep() {
    if (this.#closed) throw new Error("The turn is over.");
    this.closeStep();
    this.#step = new StepLog(this.#session, { turn: this.turn, step: ++this.#steps }, this.#frames);
  }
  closeStep() {
    const step = this.#step;
    this.#step = void 0;
    step?.close();
  }
  /** Ends the open step's attempt and calls, so that other messages may follow them. */
  settle(reason) {
    this.#step?.settle(reason.kind === "error" ? reason.error : void 0);
  }
  close(reason) {
    this.settle(reason);
    this.closeStep();
    this.#closed = true;
    this.#session.append("turn/end", { turn: this.turn, reason });
  }
};

// src/extensions/notices.ts
import { stripVTControlCharacters } from "node:util";

// src/dsh/log/notice.ts
import { randomUUID as randomUUID4 } from "node:crypto";
var ROW_CHARACTERS = 90;
function rowText(text3) {
  return text3.length > ROW_CHARACTERS && !text3.includes("\n") ? `${text3}
` : text3;
}
function logNotice(session, text3, error = false) {
  const commandId = `pi-${randomUUID4()}`;
  session.append("command/run", { commandId, name: "pi", source: { kind: "user" } });
  session.append("command/done", { commandId, kind: error ? "error" : "success", text: rowText(text3) });
}

// src/extensions/notices.ts
var Notices = class {
  /** How many there have been. */
  count = 0;
  #session;
  #hasChat;
  /** The open turn's notices, each with whether it is an error. */
  #turn;
  constructor({ ctx, session }) {
    this.#session = session;
    this.#hasChat = ctx.get("sessionController") !== void 0;
    ctx.on("session/event", (owner, { type, data }) => {
      if (owner !== session || !this.#hasChat) return;
      if (type === "turn/start") this.#turn = { shown: /* @__PURE__ */ new Map(), answered: false };
      else if (type === "assistant/message" && this.#turn) this.#turn.answered = true;
      else if (type === "turn/end") this.#unfold(data.reason);
    });
  }
  show(styled, error = false) {
    const text3 = stripVTControlCharacters(styled);
    if (!text3.trim()) return;
    logNotice(this.#session, text3, error);
    this.count++;
    this.#turn?.shown.set(text3, error);
    this.print(text3);
  }
  /** Only the web chat shows notices and the results of commands. Elsewhere they go to the console. */
  print(text3) {
    if (!this.#hasChat) console.error(`pi-agent: ${text3.trimEnd()}`);
  }
  /** The chat folds a completed turn's rows away. Its errors, or all of them if it has no reply, follow it again. */
  #unfold({ kind }) {
    const { shown = [], answered } = this.#turn ?? {};
    this.#turn = void 0;
    if (kind !== "completed") return;
    queueMicrotask(() => {
      for (const [text3, error] of shown) if (error || !answered) logNotice(this.#session, text3, error);
    });
  }
};

// src/models/requests.ts
import { BlockAssembler as BlockAssembler2, markAgentLoopRequest } from "@deepseek-ai/dsh-llm";

// src/dsh/log/request.ts
import { createMessage as createMessage4 } from "@deepseek-ai/dsh-llm";
import { canonicalHeader, headerEquals } from "@deepseek-ai/dsh-session";

// src/dsh/surface.ts
function nodeAt(session, seq) {
  const event = session.eventAt(seq);
  const message2 = event && session.deriveEventMessage(event);
  return event && message2 ? { event, message: message2 } : void 0;
}
var SurfaceView = class {
  #session;
  #select;
  #items = [];
  #read = 0;
  #generation = -1;
  constructor(session, select) {
    this.#session = session;
    this.#select = select;
  }
  get items() {
    const { nodes, contentGeneration } = this.#session.surface;
    if (contentGeneration !== this.#generation) {
      this.#items = [];
      this.#read = 0;
      this.#generation = contentGeneration;
    }
    for (const seq of nodes.slice(this.#read)) {
      const node = nodeAt(this.#session, seq);
      const item = node && this.#select(node);
      if (item !== void 0) this.#items.push(item);
    }
    this.#read = nodes.length;
    return this.#items;
  }
};

// src/dsh/log/request.ts
var isPiPrompt = (message2) => message2.id.startsWith("pi-");
var RequestLog = class {
  #session;
  #prompts;
  #anchored = false;
  #generation;
  constructor(session) {
    this.#session = session;
    this.#generation = session.surface.contentGeneration;
    this.#prompts = new SurfaceView(
      session,
      ({ event, message: message2 }) => message2.role === "system" ? { seq: event.seq, message: message2 } : void 0
    );
  }
  /** A changed prompt follows the history with `inHistory`, which keeps its cache. Otherwise it is the head. */
  prompt(step, text3, inHistory) {
    const { nodes } = this.#session.surface;
    const prompts = [...this.#prompts.items];
    const latest = prompts.at(-1)?.message;
    const [head] = nodes;
    const appendable = inHistory && latest && isPiPrompt(latest) && !this.#replaced;
    if (latest && textOf(latest.content) === text3 && (prompts.length === 1 || appendable)) return;
    if (head === void 0 || appendable) step.system(text3);
    else if (this.#session.eventAt(head)?.type === "system/message") {
      for (const { seq } of prompts) if (seq !== head) step.system("", seq);
      step.system(text3, head);
    }
  }
  header(step, route2, tools, startsSeries) {
    const session = this.#session;
    const previous = session.requestHeader();
    const header = canonicalHeader({ config: route2.config, adapterDefaults: route2.adapterDefaults, tools });
    const series = startsSeries || this.#replaced;
    const changed = !previous || !headerEquals(previous, header);
    if (!this.#anchored || changed || series) {
      const opening = previous ? "resume" : "initial";
      const reason = this.#anchored ? changed ? "change" : "series" : opening;
      const marks = series && reason !== "series" && { startsSeries: true };
      const { seq } = step.append("request/header", { header, reason, ...marks });
      if (previous) this.#toolChanges(step, previous.tools ?? [], tools, seq);
    }
    this.#anchored = true;
    const { provider, model } = route2.config;
    const { systemPromptUpdate } = route2;
    const context = { provider, model, ...route2.context, ...systemPromptUpdate && { systemPromptUpdate } };
    if (!sameJson(session.requestContext(), context)) step.append("request/context", context);
  }
  /** The request has gone out on the surface as it is now. */
  sent() {
    this.#generation = this.#session.surface.contentGeneration;
  }
  get #replaced() {
    return this.#generation !== this.#session.surface.contentGeneration;
  }
  #toolChanges(step, before, after, headerSeq) {
    const only = (tools, others, type) => tools.filter(({ name }) => !others.some((other) => other.name === name)).map(({ name }) => ({ type, toolName: name }));
    const additions = only(after, before, "tool-addition");
    const content2 = [...additions, ...only(before, after, "tool-removal")];
    if (content2.length === 0) return;
    const message2 = createMessage4({ role: "developer", source: { kind: "tool-registry" }, content: content2 });
    const data = { ...step.position, message: message2, ...additions.length > 0 && { headerSeq } };
    step.append("developer/message", data, { surfaceOp: "append" });
  }
};

// src/translate/errors.ts
var OVERFLOW = "CONTEXT_WINDOW_EXCEEDED";
var CODES = [
  [/\b40[13]\b|api key|unauthori[sz]ed/i, "AUTH"],
  [/\b429\b|rate.?limit/i, "RATE_LIMIT"],
  [/^\D*\b4\d\d\b/, "INVALID_REQUEST"],
  [/^\D*\b5\d\d\b|overloaded/i, "SERVER"],
  [/the reply was empty/, "EMPTY_RESPONSE"],
  [/timed? ?out/i, "TIMEOUT"],
  [/connection|fetch failed|socket|terminated/i, "TRANSPORT"]
];
function failureOf(message2, overflow = false) {
  const code = overflow ? OVERFLOW : CODES.find(([pattern]) => pattern.test(message2))?.[1] ?? "PI_ERROR";
  return { message: message2, code };
}

// src/models/requests.ts
var Requests = class {
  /** Why the last attempt failed. A good reply clears it. */
  failure;
  /** The last reply reached the output limit. */
  cutOff = false;
  log;
  #ctx;
  #agent;
  #events;
  #config;
  #context;
  /** The reply as DSH's adapter gave it, until pi reports what its hooks made of it. */
  #streamed;
  constructor(ctx, agent, events, config) {
    this.#ctx = ctx;
    this.#agent = agent;
    this.#events = events;
    this.#config = config;
    this.log = new RequestLog(agent.session);
    this.#context = new SurfaceView(agent.session, (node) => ({ seq: node.event.seq, message: asModelSees(node) }));
  }
  /** Logs the request. On a DSH route, sends it and gives the reply; on a pi route, lets pi send it. */
  async send(request) {
    const { step, route: route2, signal } = request;
    this.#streamed = void 0;
    for (let first = true; ; first = false) {
      if (this.#config.requestHeader) this.log.header(step, route2.facts, request.tools, first && request.startsSeries);
      this.log.sent();
      await this.#ctx.sessions.flush(this.#agent.session);
      signal.throwIfAborted();
      if (!route2.pi.served) {
        step.begin(route2.source);
        return null;
      }
      const reply2 = await this.#stream(request);
      if (!("failure" in reply2.finish)) {
        this.#streamed = reply2;
        return streamedToPi(reply2, route2.source);
      }
      const { failure } = reply2.finish;
      const { retryPolicy } = route2.facts;
      step.attempt?.fail(failure, reply2.usage);
      if (await this.#recover(step, route2, failure, signal, this.#config.requestHeader ? retryPolicy : void 0))
        continue;
      const retryable = !this.#config.requestHeader && (retryPolicy?.retryableCodes?.includes(failure.code) ?? true);
      const errorMessage = ERROR_TEXT[failure.code === OVERFLOW ? "overflow" : retryable ? "retry" : "final"];
      return { ...streamedToPi({ ...reply2, content: [] }, route2.source), stopReason: "error", errorMessage };
    }
  }
  /** A request on a pi route failed. True if a plugin asks for it to be sent again. */
  failed(step, route2, failure, signal) {
    step.attempt?.fail(failure);
    return this.#recover(step, route2, failure, signal);
  }
  retrying(step, schedule) {
    const failure = this.failure ?? failureOf("The request failed.");
    step.attempt?.fail(failure);
    if (this.#config.requestHeader) step.retry(failure, schedule);
    else logNotice(step.session, `Retrying in ${Math.ceil(schedule.delayMs / 1e3)} s: ${failure.message}`);
  }
  /** Logs a reply as pi's hooks left it, and gives its seq. */
  commit(step, reply2) {
    const own = replyToDsh(reply2);
    const streamed = this.#streamed;
    const logged = streamed ? { ...own, ...keepOriginal(own, streamed), usage: streamed.usage } : own;
    const content2 = logged.content.map((block) => block.type === "tool-call" ? convertBlock(block, callToDsh) : block);
    this.failure = void 0;
    this.cutOff = reply2.stopReason === "length";
    this.#streamed = void 0;
    return step.reply({ ...logged, content: content2 });
  }
  async #stream({ step, route: route2, tools, sessionId, rewrite: rewrite2, signal }) {
    const context = this.#context.items;
    const messages = rewrite2 ? await rewrite2(context) : context.map(({ message: message2 }) => message2);
    const call = route2.unsent ?? await this.#ctx.llm.prepareCall(route2.facts.config, signal);
    route2.unsent = void 0;
    const toolHistory2 = this.#config.requestHeader ? this.#agent.session.toolHistory() : void 0;
    const request = { ...call.config, messages, toolHistory: toolHistory2, ...tools.length > 0 && { tools }, sessionId, signal };
    signal.throwIfAborted();
    const attempt2 = step.begin(route2.source);
    const assembler = new BlockAssembler2();
    for await (const chunk of call.stream(markAgentLoopRequest(request))) {
      signal.throwIfAborted();
      assembler.push(chunk);
      const delta2 = deltaOf(chunk);
      if (delta2) attempt2.push(delta2);
    }
    signal.throwIfAborted();
    const { finish, usage: usage2, replayState } = assembler;
    return { content: assembler.blocks(), finish, usage: usage2, replayState };
  }
  async #recover(step, route2, failure, signal, retryPolicy) {
    this.failure = failure;
    const payload = { ...step.position, provider: route2.facts.config.provider, failure, retryPolicy, signal };
    const action = await this.#events.waterfall(
      "agent/request-error",
      payload,
      async () => void 0
    );
    signal.throwIfAborted();
    return action?.kind === "retry";
  }
};

// src/models/catalog.ts
import { z as z3 } from "zod";

// src/dsh/settings-file.ts
import { mkdir, readFile as readFile2 } from "node:fs/promises";
import { dirname } from "node:path";
import { withFileLock, writeFileAtomic } from "@deepseek-ai/dsh-atomic-write";

// src/protocol/serial.ts
function serial() {
  let last = Promise.resolve();
  return (job) => {
    const done = last.then(job);
    last = done.catch(() => {
    });
    return done;
  };
}

// src/dsh/settings-file.ts
var PRIVATE2 = { mode: 384, dirMode: 448 };
var SettingsFile = class {
  #path;
  #schema;
  #inOrder = serial();
  constructor(path, schema3) {
    this.#path = path;
    this.#schema = schema3;
  }
  /** Undefined if there is no file. A damaged one is an error, so that it is never taken for an empty one. */
  async read() {
    try {
      return this.#schema.parse(JSON.parse(new TextDecoder().decode(await readFile2(this.#path))));
    } catch (cause) {
      const { code } = cause;
      if (code === "ENOENT" || code === "ENOTDIR") return void 0;
      const problem = code ? `cannot be read (${code})` : "is damaged";
      throw new Error(`${this.#path} ${problem}. Correct it or delete it.`, { cause });
    }
  }
  write(value) {
    return this.#inOrder(() => this.#replace(value));
  }
  update(change) {
    return this.#inOrder(async () => {
      await mkdir(dirname(this.#path), { recursive: true, mode: PRIVATE2.dirMode });
      await withFileLock(this.#path, async () => this.#replace(change(await this.read())));
    }).catch((cause) => {
      throw new Error(`Cannot save ${this.#path}: ${messageOf(cause)}`, { cause });
    });
  }
  #replace(value) {
    return writeFileAtomic(this.#path, `${JSON.stringify(value, null, 2)}
`, PRIVATE2);
  }
};

// src/pi/errand.ts
var ignore = () => {
};
var refuse = () => {
  throw new Error("No DSH turn is open.");
};
var UNATTENDED = {
  dialog: () => null,
  step: refuse,
  request: refuse,
  failed: refuse,
  complete: refuse,
  tool: refuse,
  exec: refuse,
  write: refuse,
  wake: ignore,
  entries: ignore,
  deltas: ignore,
  retrying: ignore,
  compacting: ignore,
  compactionFailed: ignore,
  notice: ignore,
  selected: ignore,
  reload: ignore
};
async function errand(pool, store, work, signal) {
  const pi = await pool.start({ cwd: store.folder("empty"), args: ["--no-session", "--no-approve"] }, UNATTENDED, false);
  const stop = () => void pi.kill("Stopped.");
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop);
  try {
    await pi.ready;
    return await work(pi);
  } finally {
    signal?.removeEventListener("abort", stop);
    void pi.end();
  }
}

// src/pi/rpc.ts
import { z as z2 } from "zod";

// src/protocol/lines.ts
var MAX_LINE_BYTES = 256 * 1024 * 1024;
function splitLines(onLine, limit = MAX_LINE_BYTES) {
  let parts = [];
  let size = 0;
  const keep = (part) => {
    size += part.length;
    if (size > limit) throw new Error(`a record is longer than the limit of ${limit / 1024 / 1024} MB`);
    parts.push(part);
  };
  return (chunk) => {
    let start2 = 0;
    for (let end = chunk.indexOf(10); end !== -1; end = chunk.indexOf(10, start2)) {
      keep(chunk.subarray(start2, end));
      const line = Buffer.concat(parts).toString();
      parts = [];
      size = 0;
      start2 = end + 1;
      onLine(line);
    }
    if (start2 < chunk.length) keep(chunk.subarray(start2));
  };
}

// src/pi/rpc.ts
var piModel = z2.object({
  provider: z2.string(),
  id: z2.string(),
  name: z2.string(),
  reasoning: z2.boolean(),
  input: z2.array(z2.string()),
  contextWindow: z2.number(),
  thinkingLevelMap: z2.record(z2.string(), z2.unknown()).optional()
});
var piCommand = z2.object({
  name: z2.string(),
  description: z2.string().optional(),
  source: z2.string(),
  sourceInfo: z2.object({ path: z2.string() })
});
var answers = {
  get_available_models: z2.object({ models: z2.array(piModel) }),
  get_commands: z2.object({ commands: z2.array(piCommand) }),
  get_state: z2.object({
    thinkingLevel: z2.string(),
    model: z2.object({ provider: z2.string(), id: z2.string() }).optional()
  }),
  get_session_stats: z2.object({
    contextUsage: z2.object({ tokens: z2.number().nullable(), contextWindow: z2.number() }).optional()
  })
};
var response = z2.object({ success: z2.boolean(), data: z2.unknown().optional(), error: z2.string().optional() });
var ANSWER_MS = 3e4;
var Rpc = class {
  #stdin;
  #pending = /* @__PURE__ */ new Map();
  #lastId = 0;
  #closed;
  /** pi stalls if its stdout is not read. Its events are skipped: the companion reports them, in order. */
  constructor(stdin, stdout, onFault) {
    this.#stdin = stdin;
    const feed = splitLines((line) => {
      for (const [id2, answer] of this.#pending) {
        const start2 = line.indexOf(`{"id":"${id2}","type":"response"`);
        if (start2 !== -1) answer.resolve(line.slice(start2));
      }
    });
    stdout.on("data", (chunk) => {
      try {
        if (this.#pending.size > 0) feed(chunk);
      } catch (error) {
        onFault(error);
      }
    });
  }
  async query(type) {
    if (this.#closed) throw this.#closed;
    const id2 = `dsh-${++this.#lastId}`;
    const answer = Promise.withResolvers();
    const timer = setTimeout(() => answer.reject(new Error(`pi did not answer ${type}.`)), ANSWER_MS);
    this.#pending.set(id2, answer);
    this.#stdin.write(`${JSON.stringify({ id: id2, type })}
`);
    try {
      const { success, data, error } = response.parse(JSON.parse(await answer.promise));
      if (!success) throw new Error(`pi refused ${type}: ${error}`);
      return answers[type].parse(data);
    } finally {
      clearTimeout(timer);
      this.#pending.delete(id2);
    }
  }
  close(reason) {
    this.#closed ??= reason;
    for (const answer of this.#pending.values()) answer.reject(reason);
  }
};

// src/models/catalog.ts
var listing = z3.object({ models: z3.array(piModel), commands: z3.array(piCommand), thinking: z3.string() });
var LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
function levelsOf({ reasoning, thinkingLevelMap: map = {} }) {
  if (!reasoning) return [];
  return LEVELS.filter((level, index) => map[level] !== null && (index < 5 || level in map));
}
function nearestLevel(model, wanted) {
  const levels = levelsOf(model);
  return levels.find((level) => LEVELS.indexOf(level) >= LEVELS.indexOf(wanted)) ?? levels.at(-1);
}
var same = (left, right) => left.provider === right.provider && left.id === right.id;
var Catalog = class {
  listing = { models: [], commands: [], thinking: "medium" };
  /** Why the last refresh failed. */
  problem;
  #pool;
  #store;
  #file;
  #listeners = /* @__PURE__ */ new Set();
  #global = this.listing;
  /** The models that only a project has, by its folder. A refresh does not see them. */
  #projects = /* @__PURE__ */ new Map();
  #refreshing;
  constructor(pool, store) {
    this.#pool = pool;
    this.#store = store;
    this.#file = new SettingsFile(store.path("settings", "catalog.json"), listing);
  }
  onChange(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
  /** False if no listing is stored, or it is damaged. */
  async restore() {
    const stored3 = await this.#file.read().catch(() => void 0);
    if (stored3) this.#set(stored3);
    return stored3 !== void 0;
  }
  /** Never fails: see `problem`. */
  refresh() {
    this.#refreshing ??= this.#load().catch((error) => {
      this.problem = messageOf(error);
    }).finally(() => {
      this.#refreshing = void 0;
    });
    return this.#refreshing;
  }
  /** Sets the models of the pi that has just started in `folder`, with those that a project's extension adds. */
  setProject(folder, models) {
    if (models.length === 0 && !this.#projects.has(folder)) return;
    this.#projects.set(
      folder,
      models.filter((model) => !this.#global.models.some((each) => same(each, model)))
    );
    this.#set(this.#global);
  }
  /** Takes a route in DSH's spelling. */
  async find(route2) {
    const provider = providerToPi(route2.provider);
    if (!this.lookUp(provider, route2.model)) await this.refresh();
    const model = this.lookUp(provider, route2.model);
    if (model) return model;
    const advice = 'Log in to that provider in pi (run "pi", then /login), or pick another model.';
    throw new Error(this.problem ?? `pi has no model ${provider}/${route2.model} that it has a key for. ${advice}`);
  }
  lookUp(provider, id2) {
    return this.listing.models.find((model) => same(model, { provider, id: id2 }));
  }
  async #load() {
    const [{ models }, { commands }, state] = await errand(
      this.#pool,
      this.#store,
      ({ rpc }) => Promise.all([rpc.query("get_available_models"), rpc.query("get_commands"), rpc.query("get_state")])
    );
    const thinks = models.some((model) => model.reasoning && state.model && same(model, state.model));
    this.problem = void 0;
    const loaded = { models, commands, thinking: thinks ? state.thinkingLevel : "medium" };
    this.#set(loaded);
    await this.#file.write(loaded);
  }
  #set(global) {
    const models = [...global.models];
    for (const own of [...this.#projects.values()].flat()) if (!models.some((each) => same(each, own))) models.push(own);
    this.#global = global;
    this.listing = { ...global, models };
    for (const listener of this.#listeners) listener();
  }
};

// src/models/router.ts
var UNSTATED = { contextWindow: 128e3, maxTokens: 16384 };
function standIn(config, { provider, model }) {
  const target = config.models[`${provider}/${model}`];
  return target ? parsePiRoute(target) : void 0;
}
var Router = class {
  /** The route of the last step or command. */
  last;
  #ctx;
  #agent;
  #config;
  #catalog;
  #selected = {};
  /** A choice made on pi's side. It holds while DSH still selects what it selected then. */
  #override;
  constructor(ctx, agent, config, catalog) {
    this.#ctx = ctx;
    this.#agent = agent;
    this.#config = config;
    this.#catalog = catalog;
    const isNew = agent.session.header.origin !== "subagent" && !agent.session.requestHeader();
    if (config.model && isNew && ctx.get("profileContext")?.name === "acp") {
      this.#override = { over: agent.options, selection: parsePiRoute(config.model) };
    }
    agent.ctx.on("session/event", (session, { type }) => {
      if (session === agent.session && type === "model/selection") this.#override = void 0;
    });
  }
  resolve({ maxTokens, ...selected }, signal) {
    const logged = this.#agent.session.requestHeader()?.config;
    const echoed = logged?.provider === selected.provider && logged?.model === selected.model;
    if (this.#override && !echoed && !same2(this.#override.over, selected)) this.#override = void 0;
    this.#selected = selected;
    const { provider, model, ...rest } = this.#override?.selection ?? selected;
    if (!provider || !model) throw new Error("No model is selected. Pick one in the model selector.");
    return this.#route({ provider, model, ...rest, ...maxTokens && { maxTokens } }, signal);
  }
  /** Makes DSH's selector follow an extension that changed pi's model. */
  follow({ provider, model, thinking: thinking2 }) {
    const known = this.#catalog.lookUp(provider, model);
    const selection2 = {
      provider: providerToDsh(provider),
      model,
      ...known?.reasoning && { reasoningEffort: thinking2 }
    };
    if (this.#override && same2(this.#override.selection, selection2)) return selection2;
    this.#agent.model.select(selection2);
    this.#override = { over: this.#selected, selection: selection2 };
    return selection2;
  }
  /** The route of a request that pi is about to send on an extension's choice. */
  reroute(selection2, signal) {
    return this.#route(this.follow(selection2), signal);
  }
  async #route(config, signal) {
    const target = standIn(this.#config, config) ?? config;
    const source = { provider: target.provider, model: target.model };
    const pi = { provider: providerToPi(target.provider), model: target.model };
    if (isPiProvider(target.provider)) {
      const model = await this.#catalog.find(target);
      const thinking2 = nearestLevel(model, config.reasoningEffort ?? this.#catalog.listing.thinking);
      const defaulted = target === config && thinking2 && !config.reasoningEffort;
      const facts = {
        config: { ...config, ...defaulted && { reasoningEffort: thinking2 } },
        adapterDefaults: defaulted ? { reasoningEffort: true } : {},
        context: { contextWindow: model.contextWindow }
      };
      this.last = { facts, source, pi: { ...pi, thinking: thinking2, maxTokens: config.maxTokens } };
    } else {
      const facts = await this.#ctx.llm.prepareCall(config, signal);
      const served = {
        contextWindow: facts.context?.contextWindow ?? UNSTATED.contextWindow,
        maxTokens: facts.config.maxTokens ?? UNSTATED.maxTokens,
        images: facts.inputModalities?.includes("image") ?? true
      };
      this.last = { facts, source, pi: { ...pi, served }, unsent: facts };
    }
    return this.last;
  }
};
function same2(left, right) {
  return left.provider === right.provider && left.model === right.model && left.reasoningEffort === right.reasoningEffort;
}

// src/tools/briefing.ts
import { resolve } from "node:path";
import { expandHomePath } from "@deepseek-ai/dsh-home-paths";
import { createMessage as createMessage5 } from "@deepseek-ai/dsh-llm";
import { joinContextSections, renderContextSections, renderPrompt } from "@deepseek-ai/dsh-system-prompt";

// src/tools/host-tools.ts
var COUNTERPARTS = {
  bash: "bash",
  powershell: "pwsh",
  read: "read",
  write: "write",
  edit: "edit",
  grep: "grep",
  find: "glob",
  ls: "glob"
};
var REPLACED = ["bash", "pwsh", "read", "write", "edit"];
var FAMILIES = { jobs: "job_output", goal: "create_goal" };
var JOB_TOOLS = ["job_output", "job_kill"];
var AGENT_TOOLS = ["send_message", "interrupt_agent", "list_agents", "wait_agent"];
var GOAL_TOOLS = ["get_goal", "update_goal"];
function toolOfSection({ name }) {
  const subject = /^tool:(.+)/.exec(name)?.[1];
  return subject && (FAMILIES[subject] ?? subject);
}
var HostTools = class {
  #agent;
  #mode;
  #expected = /* @__PURE__ */ new Set(["structured_output"]);
  #described;
  constructor(agent, mode) {
    this.#agent = agent;
    this.#mode = mode;
    this.#expected.add(agent.session.header.origin === "subagent" ? "send_message" : "ask_user_question");
  }
  /** A call's result may tell the model to use other tools. */
  noteCall(name, args) {
    if (args.run_in_background === true) this.#expect(JOB_TOOLS);
    if (name.startsWith("subagent")) this.#expect(AGENT_TOOLS);
    if (name === "create_goal") this.#expect(GOAL_TOOLS);
  }
  loadout(assembly, sources) {
    const present = new Set(assembly.tools.map(({ name }) => name));
    const disabled = Object.entries(COUNTERPARTS).flatMap(([own, theirs]) => present.has(theirs) ? [] : [own]);
    const jobs = this.#mode !== "off" && present.has("job_output");
    if (assembly.sections.some(({ name, text: text3 }) => name === "plan:policy" && text3)) this.#expect(["exit_plan_mode"]);
    for (const source of sources) {
      if (source.kind === "skill-catalog") this.#expect(["skill"]);
      if (source.kind === "goal") this.#expect(GOAL_TOOLS);
    }
    const replaced = present.has("read") ? [...REPLACED, "read_image"] : REPLACED;
    const offered = assembly.tools.filter(
      ({ name }) => this.#mode === "off" ? name === "structured_output" : !replaced.includes(name)
    );
    const tools = this.#describe(offered, assembly.sections.filter(toolOfSection));
    const load = this.#mode === "direct" ? tools.map(({ name }) => name) : [...this.#expected];
    return { tools, load, disabled, jobs };
  }
  /** Gives the same list for as long as nothing changes. DSH goes through all its tools to look up one. */
  #describe(offered, guidance) {
    const key = JSON.stringify([offered, guidance]);
    if (key === this.#described?.key) return this.#described.tools;
    const tools = offered.map(({ name, description: description2, parameters }) => {
      const own = guidance.filter((section) => toolOfSection(section) === name).map(({ text: text3 }) => text3);
      const sequential = !this.#agent.ctx.tools.get(name, this.#agent)?.isConcurrencySafe;
      return { name, description: [description2, ...own].filter(Boolean).join("\n\n"), parameters, sequential };
    });
    this.#described = { key, tools };
    return tools;
  }
  #expect(names) {
    for (const name of names) this.#expected.add(name);
  }
};

// src/tools/briefing.ts
var REPLACED2 = /^(harness:|app:web-surface$|tool:(bash|pwsh|read|write|edit)$)/;
var STOCK_PERSONA = /^You are a (coding agent powered by the \{\{model\}\} model|helpful software engineer assistant)\.$/;
var SHORTENED = {
  "ui:deliverable-file-references": "In replies, link files as [name](</absolute/path>), adding #L24 for a line. Show images as ![name](</absolute/path>)."
};
var DSH_CONTEXT = ["runtime-context", "agent-instructions", "skill-catalog"];
var Briefer = class {
  #agent;
  #hostTools;
  #told;
  constructor(agent, hostTools) {
    this.#agent = agent;
    this.#hostTools = hostTools;
    this.#told = new SurfaceView(
      agent.session,
      ({ message: message2 }) => DSH_CONTEXT.includes(message2.source.kind) ? message2.source : void 0
    );
  }
  /** The folder, permissions and the like, as a message, unless the model already has them as they are now. */
  runtimeContext(assembly) {
    const sections = renderContextSections(assembly);
    const last = this.#told.items.findLast(({ kind }) => kind === "runtime-context");
    if (sameJson(last?.sections ?? [], sections)) return [];
    const text3 = joinContextSections(sections) || "The earlier runtime context no longer applies.";
    const source = { kind: "runtime-context", ...sections.length > 0 && { form: "snapshot", sections } };
    return [createMessage5({ role: "user", content: [{ type: "text", text: text3 }], source })];
  }
  /** DSH's skill catalog tells the model to call a tool. Without that tool, pi lists the skills instead. */
  admits({ source }) {
    return this.#hostTools !== "off" || source.kind !== "skill-catalog";
  }
  /** The sources of DSH's context messages, those of this step included. */
  sources(input) {
    return [...this.#told.items, ...input.map(({ source }) => source)];
  }
  async briefing(assembly, sources, cwd, signal) {
    const forwarded = assembly.sections.flatMap((section) => this.#forward(section, assembly));
    const catalog = sources.findLast(({ kind }) => kind === "skill-catalog")?.entries;
    const unlisted = this.#hostTools === "off" && !catalog ? await this.#agent.ctx.get("skills")?.list({ cwd, scope: this.#agent, signal }) : [];
    const extraSkills = (unlisted ?? []).flatMap(
      ({ name, description: description2, path, invocation }) => path && invocation.modelInvocable ? { name, description: description2, filePath: path } : []
    );
    return {
      prompt: renderPrompt({ ...assembly, sections: forwarded }),
      instructionFiles: instructionFiles(sources, cwd),
      skills: (catalog ?? extraSkills).map(({ name }) => name),
      extraSkills
    };
  }
  #forward(section, { tools }) {
    const tool = toolOfSection(section);
    const travelsWithTool = tools.some(({ name }) => name === tool);
    const aboutMissingTools = this.#hostTools === "off" && /^(tool:|mcp[:-])/.test(section.name);
    if (!section.text || travelsWithTool || aboutMissingTools) return [];
    if (REPLACED2.test(section.name) || STOCK_PERSONA.test(section.text)) return [];
    return [{ ...section, text: SHORTENED[section.name] ?? section.text }];
  }
};
function instructionFiles(sources, cwd) {
  let root = cwd;
  return sources.flatMap(({ kind, baselineIdentity, changes }) => {
    if (kind !== "agent-instructions") return [];
    if (typeof baselineIdentity === "string") root = resolve(cwd, JSON.parse(baselineIdentity).projectRoot ?? "");
    return changes.map(
      ({ path }) => resolve(
        root,
        expandHomePath(path.replace(/^\$(DSH_\w*HOME)(?=\/)/, (whole, name) => process.env[name] ?? whole))
      )
    );
  });
}

// src/tools/calls.ts
import { resolve as resolve2 } from "node:path";
import { readLangHintForPath } from "@deepseek-ai/dsh-util-code-language";

// src/pi/paths.ts
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
function fromFileUrl(text3) {
  try {
    return text3.startsWith("file://") ? fileURLToPath(text3) : text3;
  } catch {
    return text3;
  }
}
function expandPath(text3) {
  return fromFileUrl(text3).replace(/^~(?=$|[\\/])/, homedir);
}

// src/protocol/messages.ts
import { z as z4 } from "zod";
var text = z4.object({ type: z4.literal("text"), text: z4.string(), textSignature: z4.string().optional() });
var image = z4.object({ type: z4.literal("image"), data: z4.string(), mimeType: z4.string() });
var thinking = z4.object({
  type: z4.literal("thinking"),
  thinking: z4.string(),
  thinkingSignature: z4.string().optional(),
  redacted: z4.boolean().optional()
});
var toolArguments = z4.record(z4.string(), z4.unknown());
var toolCall = z4.object({
  type: z4.literal("toolCall"),
  id: z4.string(),
  name: z4.string(),
  arguments: toolArguments,
  argumentsError: z4.string().optional(),
  thoughtSignature: z4.string().optional(),
  namespace: z4.string().optional()
});
var content = z4.array(z4.discriminatedUnion("type", [text, image]));
var replyContent = z4.array(z4.discriminatedUnion("type", [text, thinking, toolCall]));
var usage = z4.object({ input: z4.number(), output: z4.number(), cacheRead: z4.number(), cacheWrite: z4.number() });
var reply = z4.object({
  role: z4.literal("assistant"),
  content: replyContent,
  api: z4.string(),
  provider: z4.string(),
  model: z4.string(),
  responseModel: z4.string().optional(),
  responseId: z4.string().optional(),
  providerThinkingLevel: z4.string().optional(),
  usage,
  stopReason: z4.string(),
  errorMessage: z4.string().optional(),
  timestamp: z4.number()
});
var toolResult = z4.object({
  role: z4.literal("toolResult"),
  toolCallId: z4.string(),
  toolName: z4.string(),
  content,
  details: z4.unknown().optional(),
  isError: z4.boolean(),
  timestamp: z4.number()
});
var userMessage = z4.object({ role: z4.literal("user"), content, timestamp: z4.number() });
var customMessage = z4.object({
  role: z4.literal("custom"),
  customType: z4.string(),
  content,
  display: z4.boolean().optional(),
  details: z4.unknown().optional(),
  timestamp: z4.number()
});
var message = z4.discriminatedUnion("role", [userMessage, customMessage, reply, toolResult]);
var toolSchema = z4.object({ name: z4.string(), description: z4.string(), parameters: toolArguments });

// src/tools/approvals.ts
function policyOf(agent) {
  return agent.ctx.get("sandboxPolicy")?.resolve({ session: agent.session }) ?? { mode: "danger-full-access" };
}
function excerpt(text3, limit) {
  return text3.length > limit ? `${text3.slice(0, limit).toWellFormed()} \u2026 (${text3.length} characters in all)` : text3;
}
var Approvals = class {
  inOrder = serial();
  #agent;
  constructor(agent) {
    this.#agent = agent;
  }
  /** Asks for one call. Throws, in words for the model, unless the user allows it. */
  require(execution, what, reason) {
    return this.inOrder(() => this.requireNow(execution, what, reason));
  }
  /** The same, for a caller that is already inside `inOrder`. */
  async requireNow({ name, rootCallId, signal }, what, reason) {
    const agent = this.#agent;
    signal.throwIfAborted();
    const approval = agent.session.header.origin === "subagent" ? void 0 : agent.ctx.get("approval");
    const outcome = await approval?.request({ agent, toolName: name, callId: rootCallId, reason, signal });
    if (outcome === "allowed-once") return;
    if (outcome === "cancelled") throw new Error(`The request to ${what} was cancelled.`);
    if (outcome === "rejected") throw new Error(`The user rejected the request to ${what}. Do not work around that.`);
    throw new Error(`To ${what} needs the user's approval, and nobody can be asked in this session. Nothing was done.`);
  }
};

// src/tools/shadows.ts
var Shadows = class {
  #agent;
  #body;
  #registered = /* @__PURE__ */ new Map();
  #stopListening;
  constructor(agent, body) {
    this.#agent = agent;
    this.#body = body;
  }
  cover(name) {
    if (this.#registered.has(name)) return;
    const { ctx } = this.#agent;
    this.#stopListening ??= ctx.on(
      "tools/execute",
      async (execution, next) => {
        const result = await next();
        if (!this.#registered.has(execution.name) || !result.value?.isError) return result;
        return {
          isError: true,
          content: result.content,
          error: { message: textOf(result.content) || "The tool failed." }
        };
      }
    );
    const unregister = ctx.tools.register({
      name,
      description: `pi's ${name} tool`,
      parameters: { type: "object" },
      output: { schema: {}, render: (_args, value) => value.content },
      execute: (_args, execution) => this.#body(execution)
    });
    this.#registered.set(name, unregister);
  }
  async clear() {
    const disposers = [...this.#registered.values(), this.#stopListening];
    this.#registered.clear();
    this.#stopListening = void 0;
    await Promise.all(disposers.map((dispose) => dispose?.()));
  }
};

// src/tools/shell.ts
import { StringDecoder } from "node:string_decoder";
import { validateEscalationArgs } from "@deepseek-ai/dsh-sandbox";

// src/tools/command.ts
import { constants } from "node:os";
import * as sandbox from "@deepseek-ai/dsh-sandbox";

// src/tools/output.ts
var TAIL_CHARACTERS = 16384;
var LATE_BYTES = 4 * 2 ** 20;
var LATE_MS = 1e3;
var Output = class {
  #streams;
  #take;
  #forwarded;
  #paused = /* @__PURE__ */ new Map();
  #tail = "";
  /** Counts from the command's end. */
  #lateBytes;
  constructor(streams, take) {
    this.#streams = streams;
    this.#take = take;
    this.#forwarded = Promise.allSettled(streams.map((stream) => this.#forward(stream)));
  }
  /** Called when the command has ended. Passes on the rest, however slow `take` is, and gives the last part. */
  async finish() {
    this.#lateBytes = 0;
    for (const resume of this.#paused.values()) resume();
    const giveUp = setTimeout(() => this.#streams.map((stream) => stream.destroy()), LATE_MS);
    await this.#forwarded;
    clearTimeout(giveUp);
    return this.#tail;
  }
  async #forward(stream) {
    for await (const data of stream) {
      this.#tail = (this.#tail + data.toString()).slice(-TAIL_CHARACTERS);
      const { promise: taken, resolve: resolve7, reject } = Promise.withResolvers();
      Promise.resolve(this.#take(data)).then(resolve7, reject);
      if (this.#lateBytes === void 0) this.#paused.set(stream, resolve7);
      else {
        this.#lateBytes += data.length;
        if (this.#lateBytes > LATE_BYTES) stream.destroy();
        resolve7(null);
      }
      await taken;
    }
  }
};

// src/tools/command.ts
var TERM_GRACE_MS = 500;
var MAX_ARGUMENT_BYTES = 128 * 1024;
var LIFELINE = [
  "/bin/sh",
  "-c",
  'exec 3<&0 </dev/null; { read -r _ <&3; kill -KILL -$$; } >/dev/null 2>&1 & exec "$@" 3<&-',
  "sh"
];
async function runCommand(call, request, policy, io) {
  if (process.platform === "linux" && Buffer.byteLength(request.command) >= MAX_ARGUMENT_BYTES) {
    throw new Error("The command is over the limit of 128 kB, so nothing ran. Put long text in a file with write.");
  }
  const { ctx } = call.agent;
  const { signal } = io;
  const powershell = call.execution.name === "pwsh" && need(ctx, "shell").argv?.(request);
  const plain2 = powershell || [request.shell ?? "bash", "-c", request.command];
  const confined = policy.mode === "danger-full-access" ? void 0 : await need(ctx, "sandbox").confine(plain2, policy, signal);
  const argv = confined?.argv ?? plain2;
  const needsLifeline = process.platform !== "win32" && !argv.slice(0, -1).includes("--die-with-parent");
  signal.throwIfAborted();
  const env = { ...ctx.get("shellEnv")?.collect(call.execution), ...request.env };
  const child = need(ctx, "subprocess").spawn({
    argv: needsLifeline ? [...LIFELINE, ...argv] : argv,
    cwd: call.cwd,
    env,
    stdio: { stdin: needsLifeline ? "pipe" : "ignore", stdout: "pipe", stderr: "pipe" },
    graceMs: TERM_GRACE_MS,
    signal
  });
  const output = new Output([child.stdout, child.stderr], io.output);
  const ending = await child.done.finally(() => child.stdin?.destroy());
  const tail = await output.finish();
  const code = ending.exitCode ?? 128 + (ending.signal ? constants.signals[ending.signal] : 0);
  if (!confined || signal.aborted) return code;
  const broken = sandbox.classifyRunnerFailure(code, tail, confined.runnerFailureRules);
  if (broken) throw new sandbox.SandboxUnavailableError(policy.mode, broken.detail);
  if (sandbox.matchesSignature(code, tail, confined.denialSignatures)) {
    await io.output(
      Buffer.from(`
${sandbox.sandboxDenialMarker(policy.mode)}
${sandbox.escalationHintMarker("command")}`)
    );
  }
  return code;
}

// src/tools/shell.ts
var MODES = ["read-only", "workspace-write", "danger-full-access"];
var WATCH_AFTER_MS = 300;
var EARLY_CHARACTERS = 65536;
var MAX_TIMEOUT_MS = 2 ** 31 - 1;
async function exec(call, request, io) {
  const policy = await policyFor(call, request);
  if (call.arguments.run_in_background !== true) return foreground(call, request, policy, io);
  const id2 = startJob(call, request, (job) => {
    const stop = new AbortController();
    const decoder = new StringDecoder();
    const running = runCommand(call, request, policy, {
      output: (data) => job.append(decoder.write(data)),
      signal: stop.signal
    });
    return { done: outcomeOf(running, stop.signal), cancel: () => stop.abort() };
  });
  await io.output(Buffer.from(`Started background job ${id2}. Read it with job_output, and end it with job_kill.`));
  return 0;
}
async function policyFor(call, { command }) {
  const { sandbox_permissions: mode, justification } = call.arguments;
  const policy = policyOf(call.agent);
  if (MODES.indexOf(String(mode)) <= MODES.indexOf(policy.mode)) return policy;
  validateEscalationArgs(mode, justification);
  const shown = command === call.shown?.command;
  const reason = `Run this command with ${mode} permissions: ${justification}${shown ? "" : `
${command}`}`;
  await call.approvals.require(call.execution, `run this command with ${mode} permissions`, reason);
  return { ...policy, mode };
}
async function foreground(call, request, policy, io) {
  const stop = new AbortController();
  const { timeout } = request;
  const limit = timeout && timeout > 0 ? [AbortSignal.timeout(Math.min(Math.ceil(timeout * 1e3), MAX_TIMEOUT_MS))] : [];
  const signal = AbortSignal.any([io.signal, stop.signal, ...limit]);
  const decoder = new StringDecoder();
  let early = "";
  let show = (text3) => {
    early = (early + text3).slice(-EARLY_CHARACTERS);
  };
  const output = (data) => {
    show(decoder.write(data));
    return io.output(data);
  };
  const running = runCommand(call, request, policy, { output, signal });
  let collected;
  const jobs = call.agent.ctx.get("jobs");
  const watch = setTimeout(() => {
    try {
      const id2 = startJob(call, request, (job) => {
        show = (text3) => job.append(text3);
        show(early);
        return { done: outcomeOf(running, signal), cancel: () => stop.abort() };
      });
      collected = jobs?.wait(id2, MAX_TIMEOUT_MS, call.agent.id).then(() => jobs.remove(id2, call.agent.id)).catch(() => {
      });
    } catch {
    }
  }, WATCH_AFTER_MS);
  const [outcome] = await Promise.allSettled([running]);
  clearTimeout(watch);
  await collected;
  if (signal.aborted) throw new Error(limit[0]?.aborted ? `timeout:${timeout}` : "aborted");
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}
function startJob({ agent, execution }, { command }, run) {
  const toolCall2 = { callId: execution.callId, rootCallId: execution.rootCallId };
  return need(agent.ctx, "jobs").start({ kind: execution.name, label: command, owner: agent.id, toolCall: toolCall2, run });
}
function outcomeOf(running, signal) {
  return running.then(
    (code) => ({ status: signal.aborted ? "killed" : "completed", detail: `exit code: ${code}` }),
    (error) => ({ status: signal.aborted ? "killed" : "failed", detail: messageOf(error) })
  );
}

// src/tools/write.ts
import { hash } from "node:crypto";
import { existsSync as existsSync2 } from "node:fs";
import { readFile as readFile3 } from "node:fs/promises";
var PREVIEW_CHARACTERS = 600;
async function writeFile({ agent, approvals, execution, arguments: args }, request) {
  const { ctx } = agent;
  const fs = need(ctx, "fs");
  const { signal } = execution;
  const target = await fs.resolve(request.path);
  await ctx.waterfall("fs/write-intent", target, execution, () => void 0);
  const policy = policyOf(agent);
  const { version, before, after } = await fs.writeText(target, request.text, void 0, signal, policy).catch(async (error) => {
    if (error?.code !== "FS_SANDBOX_DENIED") throw error;
    const path = fs.processPath(target);
    await approvals.require(
      execution,
      `write ${path}`,
      `${existsSync2(path) ? "Change" : "Create"} ${path}, which ${policy.mode} mode does not allow.
${preview(request, args)}`
    );
    const moved = fs.processPath(await fs.resolve(request.path)) !== path;
    if (moved || request.base && request.base !== hash("sha256", await readFile3(path))) {
      throw new Error(`${path} changed while the user was deciding. Nothing was written; read it again.`);
    }
    return fs.writeText(target, request.text, void 0, signal, { ...policy, mode: "danger-full-access" });
  });
  ctx.emit("fs/observed", target, { kind: "present", version }, execution);
  return { before, after };
}
function preview({ text: text3, base }, { edits }) {
  const quote = (value) => excerpt(JSON.stringify(value), PREVIEW_CHARACTERS);
  if (!base || !Array.isArray(edits)) return `New content: ${quote(text3)}`;
  return edits.map(({ oldText, newText }) => `Replace ${quote(oldText)} with ${quote(newText)}`).join("\n");
}

// src/tools/calls.ts
var UNCHECKED = [
  { type: "text", text: "The call finished, but its output is left out: pi's extensions could not check it." }
];
var ToolCalls = class {
  #parts;
  #approvals;
  #shadows;
  #calls = /* @__PURE__ */ new Map();
  constructor(parts) {
    this.#parts = parts;
    this.#approvals = new Approvals(parts.agent);
    this.#shadows = new Shadows(parts.agent, (execution) => this.#body(execution));
    const headStart = (execution, next) => {
      this.#startRead(execution);
      return next();
    };
    parts.agent.ctx.on("tools/execute", headStart, { prepend: true });
  }
  async run(request, site, signal) {
    const { agent, port, media, addContext } = this.#parts;
    const { step, process: process2 } = site;
    const cwd = agent.ctx.get("workingDirectory")?.get(agent.session) ?? site.cwd;
    const { id: id2, name, arguments: args, owner } = request;
    if (owner.kind === "pi" && site.disabled.includes(name)) {
      return {
        content: [{ type: "text", text: `${name} is not allowed in this session.` }],
        isError: true,
        concludes: false
      };
    }
    const shaped = owner.kind === "host" ? { name, arguments: args } : forHooks({ name, arguments: args });
    const parent = request.parent === void 0 ? void 0 : this.#running(request.parent).execution;
    const logNested = parent && step.nested({ rootCallId: parent.rootCallId, ...shaped });
    const shown = parent ? void 0 : parseCall(step.call(id2).block)?.arguments;
    const entry2 = { request, process: process2, cwd, shown };
    this.#calls.set(id2, entry2);
    if (owner.kind !== "host") this.#shadows.cover(shaped.name);
    const result = await port.executeTool(agent, { id: id2, ...shaped, parent, signal });
    const stopped = signal.aborted && result.error && { ...result.error, info: { name: "AbortError", code: "ABORTED" } };
    entry2.result = stopped && !result.error?.info ? { ...result, error: stopped } : result;
    if (logNested) logNested(result);
    else step.finished(id2, request.hooked ? { content: [...UNCHECKED], isError: true } : this.#logged(entry2, result));
    for (const message2 of result.additionalContexts ?? []) addContext(message2);
    return {
      content: await contentToPi(result.content, media),
      isError: result.isError,
      concludes: result.concludesTurn === true
    };
  }
  exec(request, signal) {
    const { id: id2 } = request;
    const { peer } = this.#calls.get(id2).process;
    return exec(this.#running(id2), request, {
      signal,
      output: (data) => peer.call("output", { id: id2, data: data.toString("base64") })
    });
  }
  async write(request) {
    const change = await writeFile(this.#running(request.id), request);
    Object.assign(this.#calls.get(request.id) ?? {}, { change });
    return null;
  }
  /** A result as pi's hooks left it, in the form for the log. */
  async toLog(message2) {
    const outcome = { content: await contentToDsh(message2.content, this.#parts.media), isError: message2.isError };
    const entry2 = this.#calls.get(message2.toolCallId);
    return entry2 ? this.#logged(entry2, outcome, message2.details) : outcome;
  }
  endStep() {
    this.#calls.clear();
    return this.#shadows.clear();
  }
  #running(id2) {
    const running = this.#calls.get(id2)?.running;
    if (!running) throw new Error(`The call ${id2} is not running.`);
    return running;
  }
  /** DSH flushes the log between allowing a call and running it. A read changes nothing, so it need not wait. */
  #startRead(execution) {
    const entry2 = this.#calls.get(execution.callId);
    if (execution.agent !== this.#parts.agent || entry2?.request.owner.kind !== "pi" || execution.name !== "read") return;
    entry2.early = this.#body(execution);
    entry2.early.catch(() => {
    });
  }
  async #body(execution) {
    const { agent, consent, media } = this.#parts;
    const entry2 = this.#calls.get(execution.callId);
    if (!entry2) throw new Error(`${execution.name} is pi's tool here, and only the model can call it.`);
    const { request, process: process2, cwd, shown, early } = entry2;
    entry2.early = void 0;
    if (early) return early;
    const call = { agent, approvals: this.#approvals, execution, arguments: request.arguments, cwd, shown };
    try {
      if (request.owner.kind !== "pi") await consent.require(call, request);
    } catch (error) {
      return { content: [{ type: "text", text: messageOf(error) }], isError: true };
    }
    entry2.running = call;
    try {
      const output = await process2.peer.call("invoke", { id: request.id, cwd }, execution.signal);
      return { content: await contentToDsh(content.parse(output.content), media), isError: output.isError };
    } finally {
      entry2.running = void 0;
    }
  }
  #logged({ request, cwd, result, change }, outcome, details) {
    const base = { content: [...outcome.content], isError: outcome.isError, error: result?.error?.info };
    if (request.owner.kind === "host") return { ...base, meta: result?.meta };
    if (request.owner.kind === "extension") {
      return details === void 0 ? base : { ...base, meta: { pi: { details, toolName: request.name } } };
    }
    const place = { cwd, resolve: (path) => resolve2(cwd, expandPath(path)), language: readLangHintForPath };
    const {
      content: content2 = base.content,
      isError = base.isError,
      meta,
      shape
    } = request.owner.kind === "pi" ? cardFor(request, outcome, place, change) : {};
    return { ...base, content: [...content2], isError, meta: meta && plain({ ...meta, pi: shape && { shape } }) };
  }
};
function forHooks(call) {
  const shaped = callToDsh(call);
  const { path } = call.arguments;
  if (typeof path !== "string" || shaped === call || shaped.arguments.file_path !== path) return shaped;
  return { ...shaped, arguments: { ...shaped.arguments, file_path: expandPath(path) } };
}

// src/agent/commands.ts
import { createMessage as createMessage6 } from "@deepseek-ai/dsh-llm";

// src/dsh/directory.ts
import { existsSync as existsSync3 } from "node:fs";
async function directoryOf(agent, signal) {
  const directories = agent.ctx.get("workingDirectory");
  const current = directories?.get(agent.session) ?? agent.session.header.cwd ?? process.cwd();
  if (existsSync3(`${current}/.`)) return current;
  const cwd = await directories?.ensure(agent, signal) ?? current;
  if (!existsSync3(cwd))
    throw new Error(`The session's folder ${cwd} is gone. Restore it, or start a session elsewhere.`);
  return cwd;
}

// src/extensions/menu.ts
function menuName(name) {
  const plain2 = name.toLowerCase().replace(/[^a-z0-9_-]+/g, "-").replace(/^-+|-+$/g, "");
  return /^[a-z]/.test(plain2) ? plain2 : `pi-${plain2 || "command"}`;
}
var Menu = class {
  #agent;
  #run;
  #entries = /* @__PURE__ */ new Map();
  constructor(agent, run) {
    this.#agent = agent;
    this.#run = run;
  }
  add(command) {
    return this.#agent.ctx.get("commands")?.register(command) ?? (() => {
    });
  }
  show(commands) {
    const service = this.#agent.ctx.get("commands");
    const reachable = commands.filter((command) => command === commands.find(({ name }) => name === command.name));
    const wanted = new Map(reachable.map((command) => [JSON.stringify(command), command]));
    for (const [key, remove] of this.#entries) {
      if (wanted.has(key)) continue;
      remove();
      this.#entries.delete(key);
    }
    for (const [key, command] of wanted) {
      if (this.#entries.has(key)) continue;
      let name = menuName(command.name);
      while (service?.find(this.#agent, name)) name = `pi-${name}`;
      const handler = ({ rawInput, signal }) => this.#run(command, `/${command.name} ${rawInput.trim()}`.trim(), signal);
      const description2 = command.description?.trim() || `pi's /${command.name}`;
      this.#entries.set(key, this.add({ name, description: description2, input: { hint: "arguments, if any" }, handler }));
    }
  }
};

// src/extensions/typed.ts
var OWN_COMMAND = /^\/(?:compact(?:\s.*)?|pi(?:\s+(?:reload|export))?)$/s;
function isTyped({ source }, { header }) {
  return source.kind === "user" && (header.origin !== "subagent" || source.rpcId !== void 0);
}
function takeOwnCommands(agent, run) {
  const take = async ({ agent: owner, messages, step, signal }, next) => {
    const prompt = messages.at(-1);
    const line = prompt && isTyped(prompt, agent.session) ? textOf(prompt.content).trim() : "";
    if (owner !== agent || step > 1 || !OWN_COMMAND.test(line)) return next();
    for (const message2 of messages.slice(0, -1)) agent.inject(message2);
    await run(line, signal);
    return { kind: "enter", messages: [] };
  };
  agent.ctx.on("agent/pre-step", take, { prepend: true });
}

// src/extensions/status.ts
import { homedir as homedir2 } from "node:os";
var FOUND = { piPath: "set by piPath", plugin: "beside the plugin", PATH: "on PATH" };
function statusText({ dsh, install, route: route2, running, skipped }) {
  const { tokens, contextWindow } = running?.usage ?? {};
  const pi = typeof install === "string" ? `not usable. ${install}` : `${install.version}, ${FOUND[install.foundBy]}: ${install.path}`;
  const lines = [
    `dsh-inline-pi-agent ${"0.1.0"} on DSH ${dsh}, ${process.platform} ${process.arch}`,
    `pi: ${pi}`,
    `Route: ${route2}`,
    `Extensions: ${running ? running.extensions.length || "none" : "not loaded yet. A prompt or /pi reload loads them."}`,
    ...(running?.extensions ?? []).map((path) => `  ${path}`),
    `Context: ${typeof tokens === "number" ? `${tokens} of ${contextWindow} tokens` : "not measured yet"}`,
    `Skipped: ${skipped.join(" ") || "nothing"}`
  ];
  return lines.join("\n").replaceAll(homedir2(), "~").replace(/\b[a-z][a-z+]*:\/\/\S+/g, "<address>");
}

// src/pi/shell-quote.ts
function commandLine(argv, platform = process.platform) {
  if (platform !== "win32") return argv.map(quoteForSh).join(" ");
  const line = argv.map(quoteForPowerShell).join(" ");
  return line.startsWith("'") ? `& ${line}` : line;
}
function quoteForSh(word) {
  return /^[\w@+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
function quoteForPowerShell(word) {
  return /^(?:[a-z][\w:.\\/-]*|--?[a-z][\w-]*)$/i.test(word) ? word : `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}

// src/translate/session-file.ts
var entryIdOf = (seq) => `s${seq}`;
async function buildSessionFile(history, media) {
  const [first] = history.nodes;
  const checkpoint = first && isObject(first.message.source.pi) ? first : void 0;
  const compactedAt = checkpoint?.event.seq ?? -1;
  const nodes = history.nodes.slice(checkpoint ? 1 : 0);
  const { head, loads } = toolHistory(nodes, history.tools, compactedAt);
  const conversation = await draftsOf(
    nodes.filter(({ message: message2 }) => message2.role !== "developer"),
    media,
    compactedAt
  );
  const drafts = [];
  const system = head && { role: "system", content: "", toolsAdded: head, timestamp: 0 };
  if (system) drafts.push({ seq: -1, time: 0, fields: { type: "message", message: system } });
  if (checkpoint) {
    drafts.push(...await draftsOf(history.shadowed, media, compactedAt));
    const summary = textOf(history.eventAt(compactedAt - 1)?.data.summary);
    const id2 = entryIdOf(compactedAt);
    const fields = { type: "compaction", summary, firstKeptEntryId: id2, systemMessage: system };
    const seq = drafts.at(-1)?.seq ?? -1;
    drafts.push({
      seq,
      time: checkpoint.event.time,
      id: id2,
      fields: { ...checkpoint.message.source.pi, ...fields }
    });
  }
  const bySeq = new Map([...conversation, ...loads].map((draft) => [draft.seq, draft]));
  drafts.push(...nodes.flatMap(({ event }) => bySeq.get(event.seq) ?? []));
  const header = { type: "session", version: 3, id: history.id, timestamp: (/* @__PURE__ */ new Date()).toISOString(), cwd: history.cwd };
  let parentId = null;
  const lines = withState(drafts, history.state).map(({ time, fields, id: id2 }, index) => {
    const entry2 = { ...fields, id: id2 ?? `x${index}`, parentId, timestamp: new Date(time).toISOString() };
    parentId = entry2.id;
    return JSON.stringify(entry2);
  });
  return [JSON.stringify(header), ...lines];
}
async function draftsOf(nodes, media, compactedAt) {
  const messages = await nodesToPi(nodes, media);
  return nodes.map(({ event: { seq, time } }, index) => {
    let message2 = messages[index];
    if (message2.role === "assistant" && seq < compactedAt) message2 = { ...message2, usage: withTotals() };
    const fields = message2.role === "custom" ? { type: "custom_message", ...message2 } : { type: "message", message: message2 };
    return { seq, time, id: entryIdOf(seq), fields };
  });
}
function toolHistory(nodes, tools, compactedAt) {
  const head = new Map(tools?.map((tool) => [tool.name, tool]));
  const loads = [];
  for (const { event, message: message2 } of nodes.toReversed()) {
    if (message2.role !== "developer" || event.seq < compactedAt) continue;
    const toolsAdded = message2.content.flatMap(
      (block) => block.type === "tool-addition" && head.get(block.toolName) || []
    );
    for (const { name } of toolsAdded) head.delete(name);
    const fields = { type: "message", message: { role: "system", content: "", toolsAdded, timestamp: event.time } };
    if (toolsAdded.length > 0) loads.push({ seq: event.seq, time: event.time, fields });
  }
  return { head: tools && [...head.values()], loads };
}
function withState(drafts, state) {
  const waiting = state.toReversed();
  const due = (seq, time) => {
    const records = [];
    for (let next = waiting.at(-1); next && next.seq <= seq; next = waiting.at(-1)) {
      records.push({ seq, time, fields: { type: "custom", customType: next.customType, data: next.data } });
      waiting.pop();
    }
    return records;
  };
  return [
    ...drafts.flatMap((draft) => [...due(draft.seq, draft.time), draft]),
    ...due(Infinity, drafts.at(-1)?.time ?? 0)
  ];
}

// src/agent/history.ts
function historyOf(session, cwd, state) {
  const surface = session.surface.nodes.flatMap((seq) => nodeAt(session, seq) ?? []);
  const prompt = surface.findLast(({ message: message2 }) => message2.role === "system");
  const nodes = surface.filter(({ message: message2 }) => message2.role !== "system");
  const tools = prompt && isPiPrompt(prompt.message) ? session.requestHeader()?.tools : void 0;
  return {
    id: session.id,
    cwd,
    nodes,
    state,
    tools,
    shadowed: shadowedState(session, nodes),
    eventAt: (seq) => session.eventAt(seq)
  };
}
function withoutUnanswered(history) {
  const last = history.nodes.findLastIndex(
    ({ event, message: message2 }) => message2.role !== "user" || event.surfaceOp !== "append"
  );
  return { ...history, nodes: history.nodes.slice(0, last + 1) };
}
function usedTools({ nodes }) {
  const calls = nodes.flatMap(({ message: message2 }) => message2.content.filter((block) => block.type === "tool-call"));
  return [...new Set(calls.map(({ name }) => name))];
}
function shadowedState(session, nodes) {
  if (!nodes[0]?.message.source.pi) return [];
  const current = new Set(session.surface.nodes);
  const shadowed = [];
  for (let seq = 0; seq < nodes[0].event.seq; seq++) {
    const node = session.eventAt(seq)?.surfaceOp === "append" && !current.has(seq) ? nodeAt(session, seq) : void 0;
    if (node && (piMetaOf(node.event.data.meta).toolName || node.message.source.customType)) shadowed.push(node);
  }
  return shadowed;
}

// src/agent/pi-command.ts
async function exportSession(agent, signal) {
  const { store, media, pool } = agent.runtime;
  const cwd = await directoryOf(agent, signal);
  const whole = historyOf(agent.session, cwd, await agent.link.sideFile.read() ?? []);
  const nodes = withoutUnanswered(whole).nodes.filter(({ message: message2 }) => !DSH_CONTEXT.includes(message2.source.kind));
  if (nodes.length === 0) throw new Error("There is no conversation to export yet.");
  const history = { ...whole, nodes, tools: void 0 };
  const name = `${encodeURIComponent(agent.id)}-${Date.now()}.jsonl`;
  const file = store.write("exports", name, await buildSessionFile(history, media));
  const { command, args } = await pool.install();
  return {
    kind: "success",
    text: `Exported. To continue in a terminal, run:
${commandLine([command, ...args, "--session", file])}`
  };
}
async function showStatus(agent, findRoute) {
  const { ctx, pool, catalog, problem } = agent.runtime;
  const { live, verdict } = agent.link;
  const boot = await ctx.loader.import("@deepseek-ai/dsh-app-boot").catch(() => void 0);
  const route2 = await findRoute().then(
    ({ source, pi }) => `${source.provider}/${source.model}, sent by ${pi.served ? "DSH" : "pi"}`,
    messageOf
  );
  const text3 = statusText({
    dsh: boot?.getDshRuntimeVersion?.() ?? "of an unknown version",
    install: await pool.install().catch(messageOf),
    route: route2,
    running: live && {
      extensions: live.extensions,
      usage: (await live.pi.rpc.query("get_session_stats")).contextUsage
    },
    skipped: [problem, verdict?.skipped, catalog.problem && "pi's model list could not be read."].filter(
      (each) => Boolean(each)
    )
  });
  return { kind: "success", text: text3 };
}

// src/agent/steps.ts
import { assembleContextFor } from "@deepseek-ai/dsh-agent";

// src/models/privacy.ts
function openExposure(session, sideFile) {
  let extended = session.snapshotEvents().some((event) => isRewrite(event, session));
  return {
    get extended() {
      extended ||= sideFile.exists;
      return extended;
    },
    // Nothing records what a context hook did to earlier messages.
    rewritten: session.surface.nodes.length > 0
  };
}
function isRewrite({ type, surfaceOp, data }, session) {
  if (typeof surfaceOp !== "object") return false;
  if (type !== "user/message") return type === "tool/result";
  if (data.source.kind === "compact-checkpoint") return false;
  return !textOf(nodeAt(session, surfaceOp.startSeq)?.message.content ?? []).startsWith("/");
}
var PRIVATE_SUFFIX = ":private";
function requestSessionId(id2, { extended }) {
  return extended ? id2 + PRIVATE_SUFFIX : id2;
}
var sessionIdOf = (requestId) => requestId.replace(PRIVATE_SUFFIX, "");
function guardSideRequests(ctx, config, exposureOf) {
  ctx.on("llm/stream", (request, next) => {
    const exposure = request.sessionId === void 0 ? void 0 : exposureOf(request.sessionId);
    if (!exposure || !request.sessionId) return next();
    if (request.purpose === "session-title" && exposure.extended && exposure.rewritten) return withheld();
    const target = standIn(config, request);
    if (!target && !exposure.extended) return next();
    const { reasoningEffort: _unsupported, ...plain2 } = request;
    const sessionId = requestSessionId(request.sessionId, exposure);
    return ctx.llm.stream({ ...target ? { ...plain2, ...target } : request, sessionId });
  });
}
async function* withheld() {
  const failure = { code: "WITHHELD", message: "An extension rewrote the prompt, so it is not sent for a title." };
  yield { type: "finish", reason: { kind: "error", failure } };
}

// src/translate/rewrite.ts
import { randomUUID as randomUUID5 } from "node:crypto";
async function applyRewrite(context, rewrite2, seqOf, media) {
  const dropped = new Set(rewrite2.drop.map(seqOf));
  const replaced = new Map(rewrite2.replace.map(({ id: id2, message: message2 }) => [seqOf(id2), message2]));
  const inserted = Map.groupBy(rewrite2.insert, ({ after }) => after === null ? null : seqOf(after));
  const messages = [];
  const convert = async (message2) => ({
    id: randomUUID5(),
    ...await messageToDsh(message2, media)
  });
  const insertAfter = async (seq) => {
    for (const { message: message2 } of inserted.get(seq) ?? []) messages.push(await convert(message2));
    inserted.delete(seq);
  };
  for (const { seq, message: message2 } of context) {
    if (message2.role !== "system") await insertAfter(null);
    const replacement2 = replaced.get(seq);
    if (replacement2) messages.push(edited(message2, await convert(replacement2)));
    else if (!dropped.has(seq)) messages.push(message2);
    await insertAfter(seq);
  }
  for (const anchor of [...inserted.keys()]) await insertAfter(anchor);
  return messages;
}
function edited(original, replacement2) {
  const { replayState: before, ...source } = original.source;
  const { content: content2, replayState } = keepOriginal(replacement2, { content: original.content, replayState: before });
  return { ...replacement2, id: original.id, content: content2, source: { ...source, ...replayState && { replayState } } };
}

// src/agent/steps.ts
var Blocked = class extends Error {
};
async function admit(agent, log, prompt, signal) {
  const position = { turn: log.turn, step: log.steps + 1, signal };
  const claimed = agent.input.claim(log.turn, prompt);
  agent.startFlush();
  const { assembly, selection: selection2 } = await assemble(agent, signal);
  const payload = { messages: claimed, modelSelection: selection2, ...position };
  const decision = await agent.events.waterfall("agent/pre-step", payload, async () => ({
    kind: "enter",
    messages: [...claimed, ...agent.briefer.runtimeContext(assembly)]
  }));
  signal.throwIfAborted();
  const messages = decision.kind === "enter" ? decision.messages.filter((message2) => agent.briefer.admits(message2)) : [];
  agent.input.admitted(messages);
  if (decision.kind === "reject") throw new Blocked();
  return { position, assembly, selection: selection2, messages, startsSeries: decision.startsRequestSeries === true };
}
async function assemble(agent, signal) {
  const { ctx, port } = agent.runtime;
  const selection2 = agent.model.current();
  const toolSet = await port.resolveTools(agent, signal);
  try {
    const assembly = await ctx.systemPrompt.assemble({
      ...assembleContextFor(agent, signal),
      modelSelection: selection2,
      toolSet
    });
    signal.throwIfAborted();
    return { assembly, selection: selection2 };
  } finally {
    await toolSet.dispose();
  }
}
async function openStep(agent, turn, admitted, live) {
  const { assembly, messages, position, selection: selection2, startsSeries } = admitted;
  const { signal } = position;
  turn.openStep();
  if (messages.length === 0) agent.startFlush();
  const route2 = await orAbort(routeFor(agent, position, selection2), signal);
  await agent.recorder.record();
  const cwd = await directoryOf(agent, signal);
  const sources = agent.briefer.sources(messages);
  const briefing = await agent.briefer.briefing(assembly, sources, cwd, signal);
  const deliveries = await agent.input.deliveries(messages, live);
  const { tools, ...loadout } = agent.hostTools.loadout(assembly, sources);
  loadout.load = [.../* @__PURE__ */ new Set([...loadout.load, ...live.used])];
  signal.throwIfAborted();
  const changed = tools !== live.hostTools;
  live.hostTools = tools;
  const plan = { route: route2.pi, briefing, loadout: { ...loadout, ...changed && { tools } }, ...deliveries };
  return { plan, route: route2, cwd, live, startsSeries };
}
async function routeFor(agent, position, selection2) {
  const config = await agent.runtime.port.callConfig(agent, agent.events, position, selection2);
  return agent.router.resolve(config, position.signal);
}
async function sendRequest({ requests, router, recorder, link, runtime, id: id2 }, log, step, { entries, selection: selection2, rewrite: rewrite2, redacted }, signal) {
  if (selection2) step.route = await router.reroute(selection2, signal);
  const { live, route: route2, startsSeries } = step;
  step.startsSeries = false;
  const inHistory = route2.facts.systemPromptUpdate === "in-history" && !redacted;
  const logPrompt = () => live.mirror.replacing(() => requests.log.prompt(log, live.prompt, inHistory));
  logPrompt();
  await recorder.record(entries.splice(0));
  logPrompt();
  if (rewrite2?.drop.length || rewrite2?.replace.length) link.exposure.rewritten = true;
  const seqOf = (entryId) => live.mirror.seqOf(entryId);
  return requests.send({
    step: log,
    route: route2,
    tools: live.tools,
    startsSeries,
    sessionId: requestSessionId(id2, link.exposure),
    rewrite: rewrite2 && ((context) => applyRewrite(context, rewrite2, seqOf, runtime.media)),
    signal
  });
}

// src/agent/commands.ts
var BUSY = "Wait for the reply to finish, or stop it, and try again.";
var STOCK_COMPACT = { name: "compact", definitionId: "@deepseek-ai/dsh-command-compact" };
var UNCHANGED = "The conversation is unchanged.";
var TOO_SHORT = /^(Nothing to compact|Already compacted)/;
var Commands = class {
  #agent;
  #menu;
  #fromSession = false;
  /** The running turn holds nothing but one of these commands. */
  #ownsTurn = false;
  constructor(agent) {
    this.#agent = agent;
    this.#menu = new Menu(agent, (command, line, signal) => this.#report(this.#runPi(command, line, signal)));
  }
  /** Called after the preset has added its own, so that clashes are known. */
  register() {
    const { ctx, runtime } = this.#agent;
    this.#menu.add({
      ...STOCK_COMPACT,
      description: "Summarise older messages to free context",
      input: { hint: "instructions, if any" },
      handler: ({ commandId, rawInput, signal }) => this.#report(this.#compact(commandId, rawInput.trim(), signal))
    });
    this.#menu.add({
      name: "pi",
      description: "Show what pi is running, reload it, or export the session",
      input: { hint: "Enter for the status, or: reload | export" },
      handler: ({ rawInput, signal }) => this.#report(this.#pi(rawInput.trim().toLowerCase(), signal))
    });
    takeOwnCommands(this.#agent, (line, signal) => this.#runTyped(line, signal));
    const showGlobal = () => {
      if (!this.#fromSession) this.#show(runtime.catalog.listing.commands);
    };
    showGlobal();
    ctx.effect(() => runtime.catalog.onChange(showGlobal));
  }
  /** The session's own pi also knows the project's commands. */
  async refresh({ pi }) {
    const { commands } = await pi.rpc.query("get_commands");
    this.#fromSession = true;
    this.#show(commands);
  }
  #show(commands) {
    this.#menu.show(commands.filter(({ sourceInfo }) => sourceInfo.path !== "builtin:llama.cpp"));
  }
  async #report(running) {
    const { session, notices } = this.#agent;
    const before = notices.count;
    const result = await running.catch((error) => {
      const stopped = !(error instanceof Error) || error.name === "AbortError";
      return { kind: "error", text: stopped ? "Stopped." : error.message };
    });
    const { busy, frames, runtime } = this.#agent;
    if ((result.text || notices.count > before) && !busy && runtime.port.lastTurn(session) === 0) {
      new TurnLog(session, 1, frames).close({ kind: "completed" });
    }
    return result.text ? { ...result, text: rowText(result.text) } : result;
  }
  async #pi(word, signal) {
    if (word === "reload") return this.#reload(signal);
    if (word === "export") return exportSession(this.#agent, signal);
    if (word) throw new Error(`Unknown "${word}". Use /pi, /pi reload or /pi export.`);
    return showStatus(this.#agent, () => this.#route(signal));
  }
  async #route(signal) {
    const agent = this.#agent;
    if (agent.status === "running" && !this.#ownsTurn && agent.router.last) return agent.router.last;
    const { selection: selection2 } = await assemble(agent, signal);
    return routeFor(agent, { turn: agent.runtime.port.lastTurn(agent.session), step: 0, signal }, selection2);
  }
  async #runTyped(line, signal) {
    const agent = this.#agent;
    const commands = agent.ctx.get("commands");
    if (!commands) throw new Error(`This profile has no commands, so ${line} cannot run.`);
    this.#ownsTurn = true;
    const done = await commands.execute(agent, line, [], signal).finally(() => {
      this.#ownsTurn = false;
    });
    if (done?.result.kind === "error") throw new Error(done.result.text);
    agent.notices.print(done?.result.text ?? "");
  }
  async #runPi({ source }, line, cancelled) {
    const agent = this.#agent;
    if (source !== "extension") {
      agent.followup(createMessage6({ role: "user", content: [{ type: "text", text: line }], source: { kind: "user" } }));
      return { kind: "success" };
    }
    const signal = AbortSignal.any([cancelled, agent.interruption]);
    await agent.link.inUse(async () => {
      const { pi } = await agent.link.ensure(signal, agent.status === "running");
      const { pi: route2 } = await this.#route(signal);
      await orAbort(pi.watched(pi.peer.call("command", { route: route2, line }, signal)), signal);
    });
    return { kind: "success" };
  }
  /** Runs `work` while no turn can start. */
  #alone(cancelled, work) {
    const agent = this.#agent;
    if (this.#ownsTurn) return work(cancelled);
    if (agent.busy) return Promise.reject(new Error(BUSY));
    return agent.runMaintenance((stopped) => agent.link.inUse(() => work(AbortSignal.any([stopped, cancelled]))));
  }
  #compact(commandId, instructions, cancelled) {
    const { link, compactions } = this.#agent;
    return this.#alone(cancelled, async (signal) => {
      const { pi } = await link.ensure(signal);
      const { pi: route2 } = await this.#route(signal);
      try {
        const compact = () => pi.stoppable(pi.peer.call("compact", { route: route2, instructions }), signal);
        const sourceEventSeq = await compactions.forCommand(commandId, compact);
        return { kind: "success", text: "Compacted the conversation.", sourceEventSeq };
      } catch (error) {
        if (signal.aborted) throw new Error(`Compaction was stopped. ${UNCHANGED}`);
        const problem = messageOf(error);
        if (TOO_SHORT.test(problem)) return { kind: "success", text: "Nothing to compact yet." };
        throw new Error(`${problem}
${UNCHANGED}`);
      }
    });
  }
  #reload(cancelled) {
    const agent = this.#agent;
    const { pool, catalog, trust } = agent.runtime;
    return this.#alone(cancelled, async (signal) => {
      await Promise.all([agent.link.end(), pool.reset(), trust.forgetRefusal(await directoryOf(agent, signal))]);
      await catalog.refresh();
      const live = await agent.link.ensure(signal);
      await this.refresh(live);
      return {
        kind: "success",
        text: `Reloaded pi: ${count(live.extensions, "extension")}, ${count(catalog.listing.models, "model")}.`
      };
    });
  }
};
function count({ length }, noun) {
  return `${length} ${noun}${length === 1 ? "" : "s"}`;
}

// src/agent/inbox.ts
import { z as z5 } from "zod";
var SPLICED = "agent/inbox/spliced";
var TARGETS = ["next-step", "next-turn"];
var schema = z5.object({ "next-turn": z5.array(z5.unknown()), "next-step": z5.array(z5.unknown()) });
var inboxProjection = {
  key: "inbox",
  stateVersion: 1,
  stateSchema: schema,
  init: () => ({ "next-turn": [], "next-step": [] }),
  apply(state, event) {
    if (event.type !== SPLICED) return state;
    const { target, start: start2, removedCount = 0, inserted } = event.data;
    return { ...state, [target]: state[target].toSpliced(start2, removedCount, ...inserted) };
  },
  wire: { viewSchema: schema, view: (state) => state }
};
function lostInCrash(events) {
  const end = events.findLastIndex(({ type }) => type === "turn/end");
  if (events[end]?.data.reason?.kind !== "interrupted") return [];
  let state = inboxProjection.init();
  const claimed = /* @__PURE__ */ new Map();
  for (const event of events) {
    if (event.type === "turn/start" || event.type === "assistant/message") claimed.clear();
    if (event.type === "user/message") claimed.delete(event.data.id);
    if (event.type !== SPLICED) continue;
    const { target, start: start2, removedCount = 0, inserted } = event.data;
    if (!event.data.outcome)
      for (const message2 of state[target].slice(start2, start2 + removedCount)) claimed.set(message2.id, message2);
    for (const { id: id2 } of inserted) claimed.delete(id2);
    state = inboxProjection.apply(state, event);
  }
  return [...claimed.values()].filter(({ source }) => source.kind === "user");
}
var Inbox = class {
  #session;
  #events;
  #read;
  /** The state as of `#seen` events. DSH's plugins ask several times a step, and reading a projection is slow. */
  #known;
  #seen = 0;
  constructor(session, events, read2) {
    this.#session = session;
    this.#events = events;
    this.#read = read2;
  }
  get nextTurn() {
    return this.#state()["next-turn"];
  }
  get nextStep() {
    return this.#state()["next-step"];
  }
  get hasPending() {
    const state = this.#state();
    return TARGETS.some((target) => state[target].length > 0);
  }
  append(target, message2) {
    this.splice(target, Infinity, 0, [message2]);
  }
  prepend(target, message2) {
    this.splice(target, 0, 0, [message2]);
  }
  replace(id2, message2) {
    return this.#swap(id2, [message2]);
  }
  remove(id2) {
    return this.#swap(id2, []);
  }
  clear() {
    for (const target of TARGETS) this.splice(target, 0, Infinity, []);
  }
  /** Takes its positions as `Array.prototype.splice` does. */
  splice(target, start2, count2, inserted) {
    const removed = this.#change(target, start2, count2, inserted, { outcome: "canceled" });
    for (const message2 of removed) this.#events.emit("agent/inbox/discarded", { message: message2 });
    for (const message2 of inserted) this.#events.emit("agent/inbox/inserted", { message: message2 });
    return removed;
  }
  /** Takes the input of one step: every steer, and with `prompt`, the next queued prompt. */
  claim(turn, prompt) {
    const claimed = this.#change("next-step", 0, Infinity, []);
    if (prompt) claimed.push(...this.#change("next-turn", 0, 1, []));
    for (const message2 of claimed) this.#events.emit("agent/inbox/claimed", { message: message2, turn });
    return claimed;
  }
  #state() {
    const session = this.#session;
    while (this.#known && this.#seen < session.seq) {
      if (session.eventAt(this.#seen++)?.type === SPLICED) this.#known = void 0;
    }
    this.#seen = session.seq;
    this.#known ??= this.#read();
    return this.#known;
  }
  #swap(id2, inserted) {
    return TARGETS.some((target) => {
      const index = this.#state()[target].findIndex((message2) => message2.id === id2);
      return index !== -1 && this.splice(target, index, 1, inserted).length > 0;
    });
  }
  #change(target, from, count2, inserted, removal = {}) {
    const state = this.#state();
    const start2 = state[target].slice(0, from).length;
    const removed = [...state[target]].splice(start2, count2);
    if (removed.length + inserted.length === 0) return [];
    const staying = TARGETS.flatMap((each) => state[each]).filter((message2) => !removed.includes(message2));
    const ids = [...staying, ...inserted].map(({ id: id2 }) => id2);
    if (new Set(ids).size < ids.length) throw new Error("That message is already in the queue.");
    this.#session.append(SPLICED, {
      target,
      start: start2,
      ...removed.length > 0 && { removedCount: removed.length, ...removal },
      inserted
    });
    return removed;
  }
};

// src/agent/input.ts
var WITHHELD = [{ type: "text", text: "(A message was left out here: pi's extensions could not check it.)" }];
var Input = class {
  #agent;
  /** Input that has left the inbox, while DSH's plugins decide on it. */
  #claimed = [];
  #travelling = /* @__PURE__ */ new Map();
  /** Messages that pi died on. They skip its input hooks from then on, or every later prompt could die on them too. */
  #fatal = /* @__PURE__ */ new Set();
  /** Messages that have passed those hooks. */
  #checked = /* @__PURE__ */ new Set();
  constructor(agent) {
    this.#agent = agent;
  }
  claim(turn, prompt) {
    this.#claimed = this.#agent.inbox.claim(turn, prompt);
    return this.#claimed;
  }
  /** What DSH's plugins made of the claimed input. */
  admitted(messages) {
    this.#claimed = [];
    for (const message2 of messages) this.#travelling.set(message2.id, { message: message2 });
  }
  /** The logged messages that pi lacks, and the step's own, in pi's form. */
  async deliveries(messages, live) {
    const { session, runtime } = this.#agent;
    const missing = live.mirror.missing();
    const converted = await nodesToPi(missing, runtime.media);
    const past = missing.map(({ event: { seq, time }, message: message2 }, index) => {
      const typed = isTyped(message2, session);
      const fatal = this.#fatal.has(message2.id);
      const placeholder = typed && fatal && live.hooksInput && !this.#checked.has(message2.id) ? WITHHELD : void 0;
      this.#travelling.set(message2.id, { seq, placeholder });
      const sent = placeholder ? { role: "user", content: placeholder, timestamp: time } : converted[index];
      return { ref: message2.id, message: sent, typed: typed && !fatal };
    });
    const input = messages.map(async (message2) => ({
      ref: message2.id,
      message: await messageToPi(message2, { timestamp: Date.now() }, runtime.media),
      typed: isTyped(message2, session)
    }));
    return { past, input: await Promise.all(input) };
  }
  /** pi has reported the message `ref`. */
  arrived(ref) {
    const travelling = this.#travelling.get(ref);
    this.#travelling.delete(ref);
    this.#checked.add(ref);
    return travelling;
  }
  piDiedOn({ past, input }) {
    for (const { ref } of [...past, ...input]) this.#fatal.add(ref);
  }
  /** Logs the input that never reached pi, so that nothing the user sent is lost. */
  endTurn(log) {
    const { inbox, link, notices } = this.#agent;
    const admitted = [...this.#travelling.values()].flatMap((each) => "message" in each ? each.message : []);
    const undecided = this.#claimed.filter(({ id: id2 }) => !inbox.nextStep.some((queued) => queued.id === id2));
    this.#travelling.clear();
    this.#claimed = [];
    const prompts = undecided.filter(({ source }) => source.kind === "user");
    for (const message2 of undecided) if (!prompts.includes(message2)) inbox.append("next-step", message2);
    if (admitted.length + prompts.length > 0 && !log.inStep) log.openStep();
    for (const message2 of admitted) log.step.user(plain(message2));
    for (const message2 of prompts) {
      const hide = () => log.step.system("", log.step.user(message2));
      link.live ? link.live.mirror.replacing(hide) : hide();
    }
    if (prompts.length > 0) notices.show("The model did not get that message. Send it again if you need it.", true);
  }
};

// src/agent/link.ts
import { existsSync as existsSync4 } from "node:fs";
import { rm as rm2 } from "node:fs/promises";

// src/pi/process.ts
import { z as z8 } from "zod";

// src/protocol/host-api.ts
import { z as z6 } from "zod";
var id = z6.string();
var entry = z6.discriminatedUnion("kind", [
  /** A message from the host. `content` is set if pi's hooks changed it, and null if one consumed it. */
  z6.object({ kind: z6.literal("delivered"), id, ref: z6.string(), content: content.nullish() }),
  z6.object({ kind: z6.literal("message"), id, message }),
  /** A lasting edit of an earlier message. Null removes it from the context. */
  z6.object({ kind: z6.literal("edit"), target: id, content: z6.union([content, replyContent]).nullable() }),
  z6.object({
    kind: z6.literal("compaction"),
    id,
    summary: z6.string(),
    /** The summary as the model sees it. */
    text: z6.string(),
    kept: z6.array(id),
    tokensBefore: z6.number(),
    details: z6.unknown().optional()
  }),
  /** An extension's own record, which the model never sees. */
  z6.object({ kind: z6.literal("state"), customType: z6.string(), data: z6.unknown().optional() })
]);
var delta = z6.object({
  kind: z6.enum(["text", "reasoning", "tool-call"]),
  index: z6.int().nonnegative(),
  text: z6.string(),
  id: z6.string().optional(),
  name: z6.string().optional()
});
var rewrite = z6.object({
  drop: z6.array(id),
  replace: z6.array(z6.object({ id, message })),
  insert: z6.array(z6.object({ after: id.nullable(), message }))
});
var selection = z6.object({ provider: z6.string(), model: z6.string(), thinking: z6.string() });
var toolOutput = z6.object({ content, isError: z6.boolean() });
var hostParams = {
  ready: z6.object({
    entries: z6.number(),
    extensions: z6.array(z6.string()),
    /** One of them has a hook that may redact what the user types. */
    hooksInput: z6.boolean()
  }),
  wake: z6.object({ runs: z6.number() }),
  entries: z6.array(entry),
  step: z6.null(),
  request: z6.object({
    entries: z6.array(entry),
    /** Left out when unchanged since the last request. */
    prompt: z6.string().optional(),
    tools: z6.array(toolSchema).optional(),
    /** A hook may have redacted the prompt, so no earlier one may be sent with it. */
    redacted: z6.literal(true).optional(),
    /** Set when an extension chose another model than the step's. */
    selection: selection.optional(),
    rewrite: rewrite.optional()
  }),
  deltas: z6.array(delta),
  failed: z6.object({ message: z6.string(), overflow: z6.boolean() }),
  retrying: z6.object({ maxRetries: z6.number(), delayMs: z6.number() }),
  complete: z6.object({
    provider: z6.string(),
    model: z6.string(),
    system: z6.string(),
    messages: z6.array(message),
    tools: z6.array(toolSchema),
    maxTokens: z6.number().optional()
  }),
  compacting: z6.null(),
  compactionFailed: z6.string(),
  tool: z6.object({
    id,
    /** The call that made this one, for a call nested in codemode. */
    parent: id.optional(),
    name: z6.string(),
    arguments: toolArguments,
    owner: z6.object({ kind: z6.enum(["host", "pi", "extension", "mcp"]), name: z6.string(), path: z6.string() }),
    /** An extension has a hook that may redact the result. */
    hooked: z6.boolean()
  }),
  exec: z6.object({
    id,
    command: z6.string(),
    shell: z6.string().optional(),
    timeout: z6.number().optional(),
    env: z6.record(z6.string(), z6.string())
  }),
  write: z6.object({
    id,
    path: z6.string(),
    text: z6.string(),
    /** For an edit: the SHA-256 of the bytes that it was worked out from. */
    base: z6.string().optional()
  }),
  dialog: z6.object({
    kind: z6.enum(["select", "confirm", "input", "editor"]),
    title: z6.string(),
    detail: z6.string().optional(),
    options: z6.array(z6.string()).optional()
  }),
  notice: z6.object({ text: z6.string(), error: z6.boolean() }),
  selected: selection,
  reload: z6.null()
};

// src/protocol/peer.ts
var Peer = class {
  #pipe;
  #options;
  #pending = /* @__PURE__ */ new Map();
  #serving = /* @__PURE__ */ new Map();
  #closed = new AbortController();
  #inbound = Promise.resolve();
  #lastId = 0;
  constructor(pipe, options) {
    this.#pipe = pipe;
    this.#options = options;
    const feed = splitLines((line) => this.#enqueue(line));
    pipe.on("data", (chunk) => {
      try {
        feed(chunk);
      } catch (error) {
        this.#fault(error);
      }
    });
  }
  notify(method, params) {
    this.#send({ method, params });
  }
  /** Aborting `signal` asks the other side to stop. The call still waits for its answer. */
  async call(method, params, signal) {
    this.#closed.signal.throwIfAborted();
    const id2 = ++this.#lastId;
    const answer = Promise.withResolvers();
    const cancel = () => this.#send({ cancel: id2 });
    this.#send({ id: id2, method, params });
    this.#pending.set(id2, answer);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    try {
      return await answer.promise;
    } finally {
      this.#pending.delete(id2);
      signal?.removeEventListener("abort", cancel);
    }
  }
  /** Resolves once all that has arrived so far is handled. */
  drained() {
    return this.#inbound;
  }
  /** Fails every open call with `reason`, and ignores whatever still arrives. */
  close(reason) {
    this.#closed.abort(reason);
    for (const answer of this.#pending.values()) answer.reject(this.#closed.signal.reason);
    for (const serving of this.#serving.values()) serving.abort(reason);
  }
  #send(frame) {
    if (this.#closed.signal.aborted) return;
    const line = `${JSON.stringify(frame)}
`;
    this.#options.trace?.(`> ${describe(frame, line)}`);
    this.#pipe.write(line);
  }
  #enqueue(line) {
    this.#inbound = this.#inbound.then(() => this.#receive(line)).catch((error) => this.#fault(error));
  }
  async #receive(line) {
    if (this.#closed.signal.aborted) return;
    const frame = JSON.parse(line);
    this.#options.trace?.(`< ${describe(frame, line)}`);
    const { id: id2, method } = frame;
    if (frame.cancel !== void 0) this.#serving.get(frame.cancel)?.abort();
    else if (method !== void 0) {
      if (!Object.hasOwn(this.#options.handlers, method)) throw new Error(`unknown message "${method}"`);
      this.#options.validate?.(method, frame.params);
      const handler = this.#options.handlers[method];
      const handle = async (signal) => handler(frame.params, signal);
      if (id2 === void 0) await handle(this.#closed.signal);
      else void this.#serve(id2, handle);
    } else if (id2 !== void 0) {
      if (frame.error === void 0) this.#pending.get(id2)?.resolve(frame.result);
      else this.#pending.get(id2)?.reject(new Error(frame.error));
    }
  }
  async #serve(id2, handle) {
    const serving = new AbortController();
    this.#serving.set(id2, serving);
    try {
      this.#send({ id: id2, result: await handle(serving.signal) });
    } catch (error) {
      this.#send({ id: id2, error: messageOf(error) });
    } finally {
      this.#serving.delete(id2);
    }
  }
  #fault(error) {
    if (!this.#closed.signal.aborted) this.#options.onFault(new Error(messageOf(error), { cause: error }));
  }
};
function describe(frame, line) {
  const kind = frame.method ?? (frame.cancel ? "cancel" : frame.error === void 0 ? "result" : "error");
  return `${kind} #${frame.id ?? frame.cancel ?? "-"} (${line.length} characters)`;
}

// src/pi/locate.ts
import { readFileSync, realpathSync } from "node:fs";
import { homedir as homedir3 } from "node:os";
import { basename, dirname as dirname2, join as join3, resolve as resolve3 } from "node:path";
import { z as z7 } from "zod";

// src/pi/executables.ts
import { execFile } from "node:child_process";
import { accessSync, constants as constants2, statSync } from "node:fs";
import { isAbsolute, join as join2 } from "node:path";
import { promisify } from "node:util";

// src/pi/windows.ts
import { win32 } from "node:path";
function windowsVariable(env, name) {
  return Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1];
}
function windowsPathFolders(env) {
  const entries = windowsVariable(env, "PATH")?.match(/(?:"[^"]*"|[^;])+/g) ?? [];
  return entries.map((entry2) => entry2.replaceAll('"', "").trim()).filter((entry2) => /^(?:[a-z]:[\\/]|\\\\)/i.test(entry2));
}
function windowsFileNames(command, env) {
  if (/\.(?:com|exe|bat|cmd|ps1|[cm]?js)$/i.test(command)) return [command];
  return (windowsVariable(env, "PATHEXT") || ".com;.exe;.bat;.cmd").toLowerCase().split(";").filter((extension) => /^\.(?:com|exe|bat|cmd)$/.test(extension)).map((extension) => command + extension);
}
function isShim(path) {
  return /\.(?:cmd|bat|ps1)$/i.test(path);
}
function shimTarget(shim) {
  const target = shim.match(/"([^"\r\n]+\.(?:[cm]?js|exe))" +(?:%\*|\$args)/i)?.[1];
  if (target === void 0) return void 0;
  const path = target.replace(/^(?:%dp0%|%~dp0|\$basedir)[\\/]?/i, "");
  if (path.includes("%") || path === target && !win32.isAbsolute(path)) return void 0;
  return path.replaceAll("\\", "/");
}

// src/pi/executables.ts
var VERSION_DEADLINE_MS = 1e4;
var isWindows = process.platform === "win32";
function findOnPath(name, env) {
  const folders = isWindows ? windowsPathFolders(env) : (env.PATH ?? "").split(":").filter(isAbsolute);
  return [...new Set(folders)].flatMap((folder) => fileNames(join2(folder, name), env)).filter(isExecutable);
}
function fileNames(command, env) {
  return isWindows ? windowsFileNames(command, env) : [command];
}
function isFile(path, mode = constants2.F_OK) {
  try {
    accessSync(path, mode);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
var isExecutable = (path) => isFile(path, constants2.X_OK);
async function askVersion(command, args, env, deadlineMs = VERSION_DEADLINE_MS) {
  const options = { env, timeout: deadlineMs, killSignal: "SIGKILL", windowsHide: true };
  const running = promisify(execFile)(command, [...args, "--version"], options);
  running.child.stdin?.end();
  const { stdout, stderr } = await running.catch((cause) => {
    if (cause.killed) throw new Error(`did not answer --version within ${deadlineMs / 1e3} s`, { cause });
    throw new Error(`failed on --version (${cause.signal ?? cause.code}): ${excerpt2(cause.stderr)}`, { cause });
  });
  const output = `${stdout}
${stderr}`;
  const version = output.match(/^v?(\d+\.\d+\.\d+\S*)\s*$/m)?.[1];
  if (version === void 0) throw new Error(`answered --version with ${excerpt2(output)}`);
  return version;
}
function excerpt2(output) {
  return JSON.stringify(output.trim().slice(0, 300));
}

// src/pi/node.ts
import { win32 as win322 } from "node:path";
async function findNode(script, env, host = process) {
  const rejected = [];
  if (isPlainNode(host)) {
    if (isRecent(host.versions.node)) return host.execPath;
    rejected.push(`${host.execPath} is ${host.versions.node}`);
  }
  for (const path of findOnPath("node", env)) {
    try {
      const version = await askVersion(path, [], env);
      if (isRecent(version)) return path;
      rejected.push(`${path} is ${version}`);
    } catch (error) {
      rejected.push(`${path} ${error.message}`);
    }
  }
  throw new Error(
    `pi at ${script} needs Node.js 22.19 or newer, but ${rejected.join("; ") || "there is no node on PATH"}. Install Node.js from https://nodejs.org (with nvm: nvm install 24), then restart DSH with it on PATH.`
  );
}
function isPlainNode({ execPath, versions }) {
  return versions.electron === void 0 && /^node(?:js)?-?\d*(?:\.exe)?$/i.test(win322.basename(execPath));
}
function isRecent(version) {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  return major > 22 || major === 22 && minor >= 19;
}

// src/pi/locate.ts
var PACKAGE = "@earendil-works/pi-coding-agent";
var OLD_PACKAGE = "@mariozechner/pi-coding-agent";
var TESTED_VERSION = "1.11.0";
var Manifest = z7.object({
  name: z7.string(),
  version: z7.string(),
  bin: z7.object({ pi: z7.string() }).optional().catch(void 0)
});
async function locatePi({
  piPath,
  pluginDir,
  env = process.env,
  profile = "web"
}) {
  const configured = piPath?.trim().replace(/^(["'])(.*)\1$/, "$2");
  const refuse2 = (problem, cause) => {
    const install = ["dsh", "plugin", "--profile", profile, "add", "--ignore-scripts", `${PACKAGE}@${TESTED_VERSION}`];
    const fix = configured ? "Correct piPath, or remove it and run" : "To install it, run";
    const needed = `This plugin needs pi ${TESTED_VERSION} or a later 1.x.`;
    throw new Error(`${problem}. ${needed} ${fix}: ${commandLine(install)}`, { cause });
  };
  const found = configured ? findConfigured(configured, env, refuse2) : findInstalled(pluginDir, env, refuse2);
  return inspect(found, env, refuse2);
}
function findConfigured(piPath, env, refuse2) {
  const expanded = piPath.replace(/^~(?=$|[\\/])/, () => env.HOME ?? homedir3());
  if (basename(expanded) === expanded) {
    const [path2] = findOnPath(expanded, env);
    return { path: path2 ?? refuse2(`piPath is "${piPath}", but no such command is on PATH`), foundBy: "piPath" };
  }
  const path = resolve3(expanded);
  for (const file of fileNames(path, env)) {
    if (isFile(file)) return { path: file, foundBy: "piPath" };
  }
  if (isFile(join3(path, "package.json"))) return { path, foundBy: "piPath" };
  return refuse2(`piPath is "${piPath}", but there is no program or package at ${path}`);
}
function findInstalled(pluginDir, env, refuse2) {
  const real = attempt(
    () => realpathSync(pluginDir),
    () => pluginDir
  );
  for (const folder of /* @__PURE__ */ new Set([...ancestors(real), ...ancestors(pluginDir)])) {
    const path2 = join3(folder, "node_modules", PACKAGE);
    if (isFile(join3(path2, "package.json"))) return { path: path2, foundBy: "plugin" };
  }
  const [path] = findOnPath("pi", env);
  return { path: path ?? refuse2(`pi was not found beside the plugin (${pluginDir}) or on PATH`), foundBy: "PATH" };
}
async function inspect(found, env, refuse2) {
  const entry2 = findEntry(found.path, refuse2);
  const owner = findPiPackage(entry2);
  const supported = (version2) => {
    const renamed = owner?.name === OLD_PACKAGE ? `, from the discontinued package ${OLD_PACKAGE}` : "";
    return isSupported(version2) ? version2 : refuse2(`${found.path} is pi ${version2}${renamed}`);
  };
  const declared = owner && supported(owner.version);
  const isScript = /\.[cm]?js$/i.test(entry2);
  if (!isScript && !isExecutable(entry2)) refuse2(`${found.path} is not executable`);
  const program = isExecutable(found.path) && !isShim(found.path) ? found.path : entry2;
  const command = isScript ? await findNode(found.path, env) : program;
  const args = isScript ? [entry2] : [];
  const version = declared ?? supported(await askVersion(command, args, env).catch((error) => refuse2(`${found.path} ${error.message}`, error)));
  const install = { ...found, version, command, args };
  const isBundle = owner && entry2 === join3(owner.folder, "dist/bundle/cli.js") && isFile(join3(dirname2(entry2), "index.js"));
  return isBundle ? { ...install, packageDir: owner.folder } : install;
}
function findEntry(path, refuse2) {
  let entry2 = path;
  if (!isFile(path)) {
    const manifest = readManifest(path);
    entry2 = join3(path, manifest?.bin?.pi ?? refuse2(`The package.json in ${path} names no pi command`));
  } else if (isShim(path)) {
    const shim = attempt(
      () => readFileSync(path, "utf8"),
      (error) => refuse2(`${path} cannot be read`, error)
    );
    const target = shimTarget(shim) ?? refuse2(`${path} is not an npm or pnpm shim, so it cannot run without a shell`);
    entry2 = resolve3(dirname2(realpathSync(path)), target);
  }
  return attempt(
    () => realpathSync(entry2),
    (error) => refuse2(`${path} points to ${entry2}, which is missing`, error)
  );
}
function findPiPackage(file) {
  for (const folder of ancestors(dirname2(file))) {
    const manifest = readManifest(folder);
    if (manifest) return [PACKAGE, OLD_PACKAGE].includes(manifest.name) ? { ...manifest, folder } : void 0;
  }
  return void 0;
}
function readManifest(folder) {
  try {
    return Manifest.parse(JSON.parse(readFileSync(join3(folder, "package.json"), "utf8").trim()));
  } catch {
    return void 0;
  }
}
function attempt(work, otherwise) {
  try {
    return work();
  } catch (error) {
    return otherwise(error);
  }
}
function ancestors(path) {
  const folder = resolve3(path);
  return dirname2(folder) === folder ? [folder] : [folder, ...ancestors(dirname2(folder))];
}
function isSupported(version) {
  const [major, minor = 0] = version.split(".").map(Number);
  return major === 1 && minor >= 11 && !version.startsWith(`${TESTED_VERSION}-`);
}

// src/pi/process.ts
var START_MS = 12e4;
var FROZEN_MS = 6e5;
var HANDSHAKE_MS = 3e3;
var STOP_MS = 2e3;
var PiError = class extends Error {
};
var PiProcess = class {
  peer;
  rpc;
  /** The companion's handshake. Nothing is sent before it. */
  ready;
  /** Aborts, with the reason, as soon as this process can no longer be used. */
  signal;
  #child;
  #over = new AbortController();
  constructor(child, handlers, trace) {
    this.#child = child;
    this.signal = this.#over.signal;
    const ready = Promise.withResolvers();
    this.ready = ready.promise;
    this.signal.addEventListener("abort", () => ready.reject(this.signal.reason));
    let started = false;
    let asking = 0;
    const deadline = setTimeout(() => {
      if (asking > 0) deadline.refresh();
      else
        void this.kill(`pi did not start within ${START_MS / 1e3} s. Check that "pi --mode rpc" starts in a terminal.`);
    }, START_MS);
    const stopClock = () => clearTimeout(deadline);
    this.ready.then(() => {
      started = true;
      stopClock();
    }, stopClock);
    const dialog = async (params, signal) => {
      asking++;
      try {
        return await handlers.dialog(params, signal);
      } finally {
        asking--;
        if (!started) deadline.refresh();
      }
    };
    const onFault = (error) => void this.kill(`pi broke the protocol: ${error.message}`);
    this.rpc = new Rpc(child.process.stdin, child.process.stdout, onFault);
    this.peer = new Peer(child.pipe, {
      handlers: { ...handlers, ready: ready.resolve, dialog },
      validate,
      onFault,
      trace
    });
    const unguarded = () => {
      if (!started)
        void this.kill(`pi started without the plugin's extension. Install pi ${TESTED_VERSION}, or correct piPath.`);
    };
    this.rpc.query("get_state").then(
      () => setTimeout(unguarded, HANDSHAKE_MS).unref(),
      () => {
      }
    );
    void child.exited.then(async (ending) => {
      await this.peer.drained();
      trace?.(ending.split("\n", 1)[0]);
      const said = ending.replace(/\nHint: Start without extensions.*/, "");
      this.#close(`${said}
${started ? "The next prompt starts it again." : startAdvice(ending)}`);
    });
  }
  /** False if pi has died. Its exit is reported a moment later, and a prompt sent meanwhile would fail. */
  answers(signal) {
    return this.stoppable(this.peer.call("ping", null), signal).then(
      () => true,
      () => false
    );
  }
  /** Runs `work`, and ends pi if it stops answering meanwhile. */
  async watched(work) {
    let answered = true;
    const timer = setInterval(() => {
      if (!answered) return void this.kill("pi stopped responding and was ended. The next prompt starts it again.");
      answered = false;
      const alive = () => {
        answered = true;
      };
      this.peer.call("ping", null).then(alive, alive);
    }, FROZEN_MS / 2);
    return work.finally(() => clearInterval(timer));
  }
  /** Waits for a run or a compaction. On `signal`, pi is told to stop, and is killed if it does not. */
  async stoppable(work, signal) {
    let deadline;
    const abort = () => {
      this.peer.notify("abort", null);
      deadline = setTimeout(() => void this.kill("pi did not stop in time and was ended."), STOP_MS);
    };
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    try {
      return await this.watched(work);
    } finally {
      signal.removeEventListener("abort", abort);
      clearTimeout(deadline);
    }
  }
  /** Resolves when pi has exited. It gets time to run its shutdown hooks, and what they store is still heard. */
  async end() {
    await this.#child.end();
    await this.peer.drained();
    this.#close("pi was ended.");
  }
  /** Ends pi at once. Nothing more that it has sent is acted on. */
  kill(reason) {
    this.#close(reason);
    return this.#child.kill();
  }
  #close(reason) {
    const error = new PiError(reason);
    this.#over.abort(error);
    this.peer.close(error);
    this.rpc.close(error);
  }
};
function validate(method, params) {
  const { error } = hostParams[method].safeParse(params);
  if (error) throw new Error(`its "${method}" message is malformed: ${z8.prettifyError(error)}`);
}
function startAdvice(ending) {
  if (!/extension/i.test(ending)) return 'Check that "pi --mode rpc" starts in a terminal, then send the prompt again.';
  return 'To switch that extension off, run "pi config" or move its file away. Then send the prompt again.';
}

// src/dsh/questions.ts
async function askUser(agent, question, signal) {
  const questions = agent.ctx.get("userQuestions");
  if (!questions) return { kind: "nobody" };
  try {
    const { answers: answers2 } = await questions.ask({ agent, signal, questions: [{ id: "pi", ...question }] });
    const text3 = answers2[0]?.selected[0] ?? answers2[0]?.custom;
    return text3 ? { kind: "answered", text: text3 } : { kind: "skipped" };
  } catch (error) {
    const { code } = error;
    return { kind: code === "NO_PROVIDER" || code === "DELEGATED_CALLER" ? "nobody" : "skipped" };
  }
}
function codeBlock(text3) {
  const longest = (text3.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text
${text3}
${fence}`;
}

// src/extensions/dialogs.ts
var YES = "Yes";
async function showDialog(agent, dialog, signal) {
  const { kind, options } = dialog;
  const choices = kind === "confirm" ? [YES, "No"] : [...new Set(options)].filter((label) => label.trim());
  if (kind === "select" && choices.length === 0) return null;
  const question = {
    header: "pi extension",
    ...wordingOf(dialog),
    ...choices.length > 0 && { options: choices.map((label) => ({ label })) }
  };
  const answer = await askUser(agent, question, signal);
  if (answer.kind !== "answered") return null;
  if (kind === "input" || kind === "editor") return answer.text;
  const picked = choices.find((label) => label === answer.text) ?? choices.find((label) => label.toLowerCase() === answer.text.trim().toLowerCase());
  return picked === void 0 || kind === "confirm" && picked !== YES ? null : picked;
}
function wordingOf({ kind, title, detail = "" }) {
  const [first, ...more] = title.trim().split("\n");
  const inline = kind !== "editor" && more.length === 0 && !detail.trim().includes("\n");
  const notes = {
    select: "",
    confirm: detail.trim(),
    input: `(${detail.trim()})`,
    editor: "(your answer replaces this text)"
  };
  const note = detail.trim() && (inline || kind === "editor") ? notes[kind] : "";
  const heading = first || "An extension asks";
  const separator = kind === "confirm" && !new RegExp("\\p{P}$", "u").test(heading) ? ": " : " ";
  const block = inline ? "" : [more.join("\n").trim(), detail].filter(Boolean).join("\n\n");
  return { question: note ? heading + separator + note : heading, ...block && { detail: codeBlock(block) } };
}

// src/models/complete.ts
import { BlockAssembler as BlockAssembler3, createMessage as createMessage7 } from "@deepseek-ai/dsh-llm";
async function completeOnDsh(ctx, media, { provider, model, system, messages, tools, maxTokens }, options) {
  const assembler = new BlockAssembler3();
  const converted = await Promise.all(
    messages.map(async (message2) => createMessage7(await messageToDsh(message2, media)))
  );
  const optional = { ...system && { system }, ...tools.length > 0 && { tools }, ...maxTokens && { maxTokens } };
  for await (const chunk of ctx.llm.stream({ provider, model, messages: converted, ...optional, ...options })) {
    assembler.push(chunk);
  }
  const { finish, usage: usage2 } = assembler;
  if ("failure" in finish) throw new Error(finish.failure.message);
  return streamedToPi({ content: assembler.blocks(), usage: usage2, finish }, { provider, model });
}

// src/agent/handlers.ts
function handlersOf(agent) {
  const { ctx, media } = agent.runtime;
  const run = () => agent.turn?.handlers ?? UNATTENDED;
  return {
    step: (params, signal) => run().step(params, signal),
    request: (params, signal) => run().request(params, signal),
    deltas: (params, signal) => run().deltas(params, signal),
    failed: (params, signal) => run().failed(params, signal),
    retrying: (params, signal) => run().retrying(params, signal),
    tool: (params, signal) => run().tool(params, signal),
    exec: (params, signal) => run().exec(params, signal),
    write: (params, signal) => run().write(params, signal),
    entries: (entries) => agent.recorder.record(entries),
    wake: ({ runs }) => {
      if (runs === agent.link.live?.runs) agent.wakeForPi();
    },
    dialog: (dialog, cancelled) => showDialog(agent, dialog, AbortSignal.any([cancelled, agent.interruption])),
    notice: ({ text: text3, error }) => agent.notices.show(text3, error),
    selected: (selection2) => void agent.router.follow(selection2),
    reload: () => agent.link.live?.mirror.drift(),
    compacting: () => {
      if (agent.turn || agent.compactions.byCommand) agent.compactions.begin(agent.turn?.number ?? null);
    },
    compactionFailed: (problem) => agent.compactions.fail(problem),
    complete: (request, signal) => {
      const sessionId = requestSessionId(agent.id, agent.link.exposure);
      return completeOnDsh(ctx, media, request, {
        sessionId,
        signal,
        ...agent.compactions.running && { purpose: "compaction" }
      });
    }
  };
}

// src/agent/mirror.ts
var Mirror = class {
  #session;
  #seqs = /* @__PURE__ */ new Map();
  #held = /* @__PURE__ */ new Set();
  #generation;
  #drifted = false;
  /** `nodes` are those that the process is being built from. */
  constructor(session, nodes) {
    this.#session = session;
    this.#generation = session.surface.contentGeneration;
    for (const { event } of nodes) this.bind(entryIdOf(event.seq), event.seq);
  }
  /** Whether pi's context is known to differ from the log's in a way that only a rebuild mends. */
  get drifted() {
    return this.#drifted || this.#generation !== this.#session.surface.contentGeneration;
  }
  drift() {
    this.#drifted = true;
  }
  /** pi has gained a new message. If it still lacks logged ones, the two now differ in their order. */
  expectCaughtUp() {
    if (this.missing().length > 0) this.drift();
  }
  seqOf(entryId) {
    return this.#seqs.get(entryId);
  }
  bind(entryId, seq) {
    this.#seqs.set(entryId, seq);
    this.#held.add(seq);
  }
  /** Runs a write that replaces part of the surface in a way that pi already knows. */
  replacing(write) {
    this.#drifted = this.drifted;
    const result = write();
    this.#generation = this.#session.surface.contentGeneration;
    return result;
  }
  /** The messages at the end of the log that pi lacks, such as the kept part of a stopped reply. */
  missing() {
    const { nodes } = this.#session.surface;
    const start2 = nodes.findLastIndex((seq) => this.#held.has(seq)) + 1;
    return nodes.slice(start2).flatMap((seq) => nodeAt(this.#session, seq) ?? []).filter(({ message: message2 }) => message2.role !== "system" && message2.role !== "developer");
  }
};

// src/agent/link.ts
var Link = class {
  exposure;
  sideFile;
  /** What was decided about the project's `.pi` files when pi last started. */
  verdict;
  #agent;
  #live;
  /** Starts and ends, one at a time. */
  #change = serial();
  #users = 0;
  #leaveIdle;
  constructor(agent) {
    this.#agent = agent;
    this.sideFile = new SideFile(agent.runtime.store, agent.id);
    this.exposure = openExposure(agent.session, this.sideFile);
  }
  /** From pi's launch until it dies or is told to exit. */
  get live() {
    return this.#live?.pi.signal.aborted ? void 0 : this.#live;
  }
  /** Keeps pi from being ended as idle while `work` runs. */
  async inUse(work) {
    this.#users++;
    this.#leaveIdle?.();
    try {
      return await work();
    } finally {
      if (--this.#users === 0 && this.live) this.#leaveIdle = this.#agent.runtime.pool.idle(() => void this.end());
    }
  }
  /** Gives a pi that holds this session and runs in its current folder. With `keep`, any live one will do. */
  ensure(signal, keep = false) {
    const ensured = this.#change(async () => {
      const { problem } = this.#agent.runtime;
      if (problem) throw new Error(problem);
      const cwd = await directoryOf(this.#agent, signal);
      signal.throwIfAborted();
      const { live } = this;
      if (live && keep) return live;
      const current = live?.cwd === cwd && !live.mirror.drifted && existsSync4(live.file);
      if (current && await live.pi.answers(this.#agent.interruption)) return live;
      await this.#end();
      return this.#start(cwd, signal);
    });
    return orAbort(ensured, signal);
  }
  /** Resolves when pi has exited. */
  end() {
    return this.#change(() => this.#end());
  }
  async #end() {
    const live = this.#live;
    this.#live = void 0;
    this.#leaveIdle?.();
    await live?.pi.end();
    if (live) await discard(live.file);
  }
  async #start(cwd, signal) {
    const agent = this.#agent;
    const { pool, store, media, config, trust, catalog } = agent.runtime;
    const [verdict, state] = await Promise.all([trust.decide(agent, cwd, signal), this.sideFile.read()]);
    signal.throwIfAborted();
    this.verdict = verdict;
    if (verdict.skipped) agent.notices.show(verdict.skipped, true);
    const history = withoutUnanswered(historyOf(agent.session, cwd, state ?? []));
    const mirror = new Mirror(agent.session, history.nodes);
    const lines = await buildSessionFile(history, media);
    const file = store.writeLive(lines);
    let pi;
    try {
      pi = await pool.start({ cwd, args: ["--session", file, ...verdict.args] }, handlersOf(agent));
      const used = config.requestHeader ? [] : usedTools(history);
      const unheard = { extensions: [], hooksInput: false, runs: 0, backlog: [], prompt: "", tools: [] };
      const live = { pi, mirror, cwd, file, used, ...unheard };
      this.#live = live;
      const { entries, ...loaded } = await orAbort(pi.ready, signal);
      if (entries < lines.length - 1)
        throw new PiError("pi did not load the whole conversation. Send the prompt again.");
      Object.assign(live, loaded);
      if (loaded.extensions.length > 0 && !state) await this.sideFile.append([]);
      await trust.started(cwd, verdict);
      catalog.setProject(cwd, verdict.sourceHash ? (await pi.rpc.query("get_available_models")).models : []);
      agent.commands.refresh(live).catch(() => {
      });
      return live;
    } catch (error) {
      await pi?.kill("pi was stopped while it was starting.");
      await discard(file);
      throw error;
    }
  }
};
function discard(file) {
  return rm2(file, { force: true }).catch(() => {
  });
}

// src/agent/recorder.ts
import { createMessage as createMessage8 } from "@deepseek-ai/dsh-llm";
var Recorder = class {
  #agent;
  constructor(agent) {
    this.#agent = agent;
  }
  /** Logs what has waited for a step, and then `entries`. */
  async record(entries = []) {
    const agent = this.#agent;
    const { link, compactions } = agent;
    for (const entry2 of [...link.live?.backlog.splice(0) ?? [], ...entries]) {
      const { live } = link;
      const step = agent.turn?.openStep;
      if (entry2.kind === "state") await this.#state(entry2);
      else if (!live) continue;
      else if (entry2.kind === "compaction" && (step || compactions.byCommand)) this.#compaction(entry2, live);
      else if (entry2.kind === "delivered" && step) await this.#delivered(entry2, step, live);
      else if (entry2.kind === "message" && step) await this.#message(entry2, step, live);
      else if (entry2.kind === "edit" && step) await this.#edit(entry2.target, entry2.content, step, live);
      else {
        live.backlog.push(entry2);
        agent.wakeForPi();
      }
    }
  }
  /** A message that the host sent, as pi's input hooks left it. */
  async #delivered({ id: id2, ref, content: content2 }, step, live) {
    const { input, notices } = this.#agent;
    const sent = input.arrived(ref);
    if (sent && "seq" in sent) {
      live.mirror.bind(id2, sent.seq);
      if (sent.placeholder) {
        notices.show("The model did not get the message that pi stopped on. Send it again if you need it.", true);
        return this.#edit(id2, sent.placeholder, step, live);
      }
    } else {
      live.mirror.expectCaughtUp();
      if (!sent) return;
      if (content2 === null) {
        if (sent.message.source.kind === "user") notices.show(`An extension handled: ${textOf(sent.message.content)}`);
        return;
      }
      live.mirror.bind(id2, step.user(sent.message));
    }
    if (content2 !== void 0) await this.#edit(id2, content2, step, live);
  }
  /** A reply, a tool's result, or a message of an extension's. */
  async #message({ id: id2, message: message2 }, step, live) {
    live.mirror.expectCaughtUp();
    live.mirror.bind(id2, await this.#log(message2, step));
    await this.#align(id2, message2.content, live);
  }
  async #log(message2, step) {
    const { requests, calls, runtime, notices } = this.#agent;
    if (message2.role === "assistant") return requests.commit(step, message2);
    if (message2.role === "toolResult") return step.result(message2.toolCallId, await calls.toLog(message2));
    const seq = step.user(createMessage8(await messageToDsh(message2, runtime.media)));
    if (message2.role === "user") notices.show(`An extension sent: ${textOf(message2.content)}`);
    else if (message2.display) notices.show(textOf(message2.content));
    return seq;
  }
  async #edit(id2, content2, step, live) {
    const { link, notices, runtime } = this.#agent;
    const { mirror } = live;
    const seq = mirror.seqOf(id2);
    if (seq === void 0 || !step.session.surface.nodes.includes(seq)) return;
    link.exposure.rewritten = true;
    if (content2 && step.session.eventAt(seq)?.type === "assistant/message") {
      notices.show("An extension tried to edit one of the model's earlier replies, which DSH cannot record.", true);
      return this.#restore(id2, live);
    }
    const blocks = content2 && await contentToDsh(content2, runtime.media);
    const replacement2 = mirror.replacing(() => blocks ? step.rewrite(seq, blocks) : step.system("", seq));
    mirror.bind(id2, replacement2);
    await this.#align(id2, content2 ?? [], live);
  }
  #compaction(entry2, { mirror }) {
    const { compactions, router, turn } = this.#agent;
    const kept = /* @__PURE__ */ new Set([...entry2.kept.map((id2) => mirror.seqOf(id2)), mirror.missing()[0]?.event.seq]);
    const route2 = router.last?.source ?? { provider: "pi", model: "unknown" };
    const seq = mirror.replacing(() => compactions.commit(entry2, { turn: turn?.number ?? null, route: route2, kept }));
    if (seq === void 0) mirror.drift();
    else mirror.bind(entry2.id, seq);
  }
  async #state({ customType, data }) {
    const { link, session, notices } = this.#agent;
    await link.sideFile.append([{ seq: session.seq, customType, data }]).catch((error) => {
      notices.show(`An extension's state will not survive a restart. ${error.message}`, true);
    });
  }
  /** DSH may store an image in another encoding. pi then takes the stored one, as a rebuilt pi would. */
  async #align(id2, content2, live) {
    if (content2.some(({ type }) => type === "image")) await this.#restore(id2, live, content2);
  }
  async #restore(id2, { mirror, pi }, current) {
    const node = nodeAt(this.#agent.session, mirror.seqOf(id2) ?? -1);
    const [logged] = await nodesToPi(node ? [node] : [], this.#agent.runtime.media);
    if (logged && !sameJson(logged.content, current)) pi.peer.notify("amend", { id: id2, content: logged.content });
  }
};

// src/agent/turn.ts
import { setTimeout as delay } from "node:timers/promises";
import { errorChain, LlmError } from "@deepseek-ai/dsh-llm";
var DRAIN_MS = 600;
var DISK_FAULT = /^(ENOSPC|EDQUOT|EROFS):/;
var Turn = class {
  #agent;
  #log;
  #stop;
  /** Aborts, with the error, when the turn cannot go on. */
  #failed = new AbortController();
  #signal;
  #serving = /* @__PURE__ */ new Set();
  #step;
  constructor(agent, stop) {
    this.#agent = agent;
    this.#stop = stop;
    this.#signal = AbortSignal.any([stop, this.#failed.signal]);
    agent.compactions.abandon();
    this.#log = new TurnLog(agent.session, agent.runtime.port.lastTurn(agent.session) + 1, agent.frames);
  }
  /** `forPi`: the turn is for work that pi began by itself, and takes no prompt from the queue. */
  async run(forPi) {
    const agent = this.#agent;
    let end = { kind: "completed" };
    agent.requests.cutOff = false;
    try {
      await agent.link.inUse(() => this.#steps(forPi));
      if (agent.requests.cutOff) end = { kind: "max-tokens" };
    } catch (error) {
      this.#failed.abort(error);
      end = this.#endOf(this.#failed.signal.reason);
    }
    if (this.#serving.size > 0)
      await Promise.race([Promise.allSettled(this.#serving), delay(DRAIN_MS, 0, { ref: false })]);
    this.#failed.abort(new Error("The turn is over."));
    await agent.calls.endStep();
    agent.compactions.abandon();
    try {
      this.#log.settle(end);
      agent.input.endTurn(this.#log);
    } finally {
      this.#log.close(end);
    }
    return end;
  }
  async #steps(forPi) {
    const agent = this.#agent;
    const signal = this.#signal;
    const starting = agent.link.ensure(signal, forPi);
    starting.catch(() => {
    });
    for (let first = true; first || agent.inbox.nextStep.length > 0; first = false) {
      const adopting = first && forPi;
      const admitted = await orAbort(admit(agent, this.#log, first && !forPi, signal), signal);
      if (admitted.messages.length === 0 && !adopting) return;
      const start2 = !adopting || admitted.messages.some(({ source }) => source.kind === "user");
      this.#step = await openStep(agent, this.#log, admitted, await starting);
      await this.#runPi(this.#step, start2);
      await this.#closeStep();
      if (agent.inbox.nextStep.length === 0) {
        await orAbort(agent.events.serial("agent/turn-stopping", { turn: this.#log.turn, signal }), signal);
      }
    }
  }
  async #closeStep() {
    this.#log.closeStep();
    await this.#agent.calls.endStep();
  }
  async #runPi({ plan, live }, start2) {
    const { pi } = live;
    this.#signal.throwIfAborted();
    this.#agent.attendPi();
    this.#agent.requests.failure = void 0;
    live.runs++;
    try {
      this.#check(await pi.stoppable(pi.peer.call("run", { plan, start: start2 }), this.#signal));
    } catch (error) {
      if (error instanceof PiError) this.#agent.input.piDiedOn(plan);
      if (this.#agent.requests.failure || !DISK_FAULT.test(messageOf(error))) throw error;
      live.mirror.drift();
      throw this.#agent.runtime.store.cannotWrite(error);
    }
  }
  /** What pi calls while it runs. */
  handlers = {
    step: () => this.#serve(async () => {
      const { live } = this.#current;
      await this.#closeStep();
      const admitted = await admit(this.#agent, this.#log, false, this.#signal);
      this.#step = await openStep(this.#agent, this.#log, admitted, live);
      return this.#step.plan;
    }),
    request: async (request, cancelled) => {
      const { live } = this.#current;
      live.prompt = request.prompt ?? live.prompt;
      live.tools = request.tools ?? live.tools;
      try {
        return await this.#serve(
          (signal) => sendRequest(this.#agent, this.#log.step, this.#current, request, signal),
          cancelled
        );
      } finally {
        await this.#agent.recorder.record(request.entries.splice(0));
      }
    },
    deltas: (deltas) => {
      for (const delta2 of deltas) this.#log.step.attempt?.push(delta2);
    },
    failed: ({ message: message2, overflow }) => this.#serve(
      (signal) => this.#agent.requests.failed(this.#log.step, this.#current.route, failureOf(message2, overflow), signal)
    ),
    retrying: (schedule) => this.#agent.requests.retrying(this.#log.step, schedule),
    tool: (request, cancelled) => this.#serve((signal) => {
      const { live, cwd, plan } = this.#current;
      this.#agent.hostTools.noteCall(request.name, request.arguments);
      return this.#agent.calls.run(
        request,
        { step: this.#log.step, process: live.pi, cwd, disabled: plan.loadout.disabled },
        signal
      );
    }, cancelled),
    exec: (request, cancelled) => this.#agent.calls.exec(request, AbortSignal.any([this.#signal, cancelled])),
    write: (request) => this.#agent.calls.write(request)
  };
  /** Fails closed: whatever goes wrong in a hold stops the run, unless pi itself has given up the wait. */
  #serve(work, cancelled) {
    const signal = cancelled ? AbortSignal.any([this.#signal, cancelled]) : this.#signal;
    const served = (async () => {
      this.#signal.throwIfAborted();
      return this.#agent.runtime.ctx.agents.withInitiator(this.#agent, () => work(signal));
    })();
    this.#serving.add(served);
    return served.catch((error) => {
      if (!cancelled?.aborted) this.#failed.abort(error);
      throw error;
    }).finally(() => this.#serving.delete(served));
  }
  #check({ error, aborted }) {
    this.#signal.throwIfAborted();
    if (aborted) throw new StoppedByExtension();
    if (error === void 0) return;
    const known = this.#agent.requests.failure;
    if (!known && !this.#log.step.attempt) this.#current.live.mirror.drift();
    const failure = known ?? failureOf(error);
    const message2 = [failure.message, this.#agent.compactions.problem].filter(Boolean).join("\n");
    throw new LlmError(message2, failure.code, failure);
  }
  #endOf(error) {
    if (this.#stop.aborted) {
      const cause = this.#stop.reason;
      return {
        kind: "aborted",
        reason: cause.kind === "hook" ? { kind: "hook", reason: cause.reason } : { kind: cause.kind }
      };
    }
    if (error instanceof Blocked) return { kind: "blocked" };
    if (error instanceof StoppedByExtension)
      return { kind: "aborted", reason: { kind: "hook", reason: "A pi extension stopped the run." } };
    this.#agent.events.emit("agent/error", { turn: this.#log.turn, step: this.#log.steps, error });
    return {
      kind: "error",
      error: error instanceof LlmError ? error.failure : { message: errorChain(error), code: "PI_ERROR" }
    };
  }
  get #current() {
    if (!this.#step) throw new Error("pi spoke before its first step.");
    return this.#step;
  }
  get openStep() {
    return this.#log.inStep ? this.#log.step : void 0;
  }
  get number() {
    return this.#log.turn;
  }
};
var StoppedByExtension = class extends Error {
};

// src/agent/agent.ts
var PiAgent = class {
  id;
  session;
  options;
  model;
  ctx;
  inbox;
  runtime;
  scope;
  events;
  frames;
  link;
  input;
  recorder;
  notices;
  router;
  requests;
  briefer;
  hostTools;
  calls;
  compactions;
  commands;
  #phase = { kind: "idle" };
  #activity = Promise.resolve();
  #interruption = new AbortController();
  /** Input has come that should start a turn. */
  #woken = false;
  /** pi has work of its own that needs a turn. */
  #piWaits = false;
  #disposed = false;
  constructor(runtime, session, options) {
    const { ctx, config, port, catalog, media, consent } = runtime;
    this.id = session.id;
    this.session = session;
    this.options = options;
    this.runtime = runtime;
    this.model = port.modelFor(session, options);
    this.scope = createScope(ctx, this);
    this.ctx = this.scope.ctx;
    this.events = agentEvents(ctx, this, carrierWithoutCompaction(this));
    this.frames = liveFrames(this.id, this.events);
    this.inbox = new Inbox(session, this.events, () => port.inboxOf(session));
    this.link = new Link(this);
    this.input = new Input(this);
    this.recorder = new Recorder(this);
    this.notices = new Notices(this);
    this.router = new Router(ctx, this, config, catalog);
    this.requests = new Requests(ctx, this, this.events, config);
    this.briefer = new Briefer(this, config.hostTools);
    this.hostTools = new HostTools(this, config.hostTools);
    this.calls = new ToolCalls({ agent: this, port, media, consent, addContext: (message2) => this.inject(message2) });
    this.compactions = new Compactions(this);
    this.commands = new Commands(this);
  }
  get status() {
    return this.#phase.kind === "running" ? "running" : "idle";
  }
  get busy() {
    return this.#phase.kind !== "idle";
  }
  get turn() {
    return this.#phase.kind === "running" ? this.#phase.turn : void 0;
  }
  /** Aborts at the next Stop, also one that comes while no turn runs. */
  get interruption() {
    return this.#interruption.signal;
  }
  send(message2, target, wake) {
    const stopping = this.#phase.kind !== "idle" && this.#phase.stop.signal.aborted;
    this.inbox.append(wake && stopping ? "next-turn" : target, message2);
    if (!wake) return;
    if (this.busy) this.startFlush();
    this.#woken = true;
    this.#drive();
  }
  followup(message2) {
    this.send(message2, "next-turn", true);
  }
  steer(message2) {
    this.send(message2, "next-step", true);
  }
  inject(message2) {
    this.send(message2, "next-step", false);
  }
  /** Lets the disk work while something else does. The next checkpoint waits for this write, and meets its failure. */
  startFlush() {
    this.runtime.ctx.sessions.flush(this.session).catch(() => {
    });
  }
  wakeForPi() {
    this.#piWaits = true;
    this.#drive();
  }
  /** pi is about to get a run, which sees to whatever it waits for. */
  attendPi() {
    this.#piWaits = false;
  }
  cancel(cause, { keepInbox = false } = {}) {
    this.#disposed ||= cause.kind === "disposed";
    if (!keepInbox) this.inbox.clear();
    if (!keepInbox || this.#phase.kind === "running" && !this.#phase.stop.signal.aborted) this.#woken = false;
    if (this.#phase.kind !== "idle") this.#phase.stop.abort(cause);
    this.#interruption.abort();
    this.#interruption = new AbortController();
  }
  async whenIdle() {
    while (this.busy) await this.#activity;
  }
  /** Runs `job` while no turn can start. Input that arrives meanwhile runs afterwards. */
  runMaintenance(job) {
    if (this.busy) throw new Error(`The agent "${this.id}" is busy.`);
    const stop = new AbortController();
    return this.#during({ kind: "maintenance", stop }, () => job(stop.signal));
  }
  async #during(phase, work) {
    const done = Promise.withResolvers();
    this.#activity = done.promise;
    this.#enter(phase);
    try {
      return await work();
    } finally {
      this.#enter({ kind: "idle" });
      this.#drive();
      done.resolve();
    }
  }
  #enter(phase) {
    const before = this.status;
    this.#phase = phase;
    if (this.status !== before) this.events.emit("agent/status", { status: this.status });
  }
  #hasWork() {
    this.#woken &&= this.inbox.hasPending;
    this.#piWaits &&= this.link.live !== void 0;
    return !this.#disposed && (this.#woken || this.#piWaits);
  }
  #drive() {
    if (this.busy || !this.#hasWork()) return;
    const phase = { kind: "running", stop: new AbortController() };
    const turns = () => this.#during(phase, () => this.#turns(phase));
    this.runtime.ctx.agents.withInitiator(this, turns).catch((error) => {
      this.events.emit("agent/error", { turn: this.runtime.port.lastTurn(this.session), step: 0, error });
    });
  }
  async #turns(phase) {
    while (!phase.stop.signal.aborted && this.#hasWork()) {
      const forPi = !this.#woken;
      this.#woken = false;
      this.#piWaits = false;
      phase.turn = new Turn(this, phase.stop.signal);
      const { kind } = await phase.turn.run(forPi).finally(() => {
        phase.turn = void 0;
      });
      if (kind === "error" || kind === "blocked") this.#woken = false;
      else if (kind !== "aborted" && !forPi) this.#woken ||= this.inbox.nextTurn.length > 0;
    }
  }
};

// src/agent/factory.ts
var Factory = class {
  agents = /* @__PURE__ */ new Map();
  #runtime;
  #closing = new AbortController();
  /** What has to finish before the plugin is gone: the opening of each agent, and then its life. */
  #open = /* @__PURE__ */ new Set();
  constructor(runtime) {
    this.#runtime = runtime;
  }
  createAgent = (owner, options) => this.#opening(owner, options, "startup", (signal) => createStored(this.#runtime.ctx, options, signal));
  resume = (owner, options) => this.#opening(owner, options, "resume", (signal) => openStored(this.#runtime.ctx, options.resumeSessionId, signal));
  async dispose() {
    this.#closing.abort(new Error("The pi plugin has been switched off."));
    await Promise.allSettled([...this.#open].map((finish) => finish()));
  }
  #opening(owner, options, source, load) {
    const opened = (async () => {
      const signal = AbortSignal.any([this.#closing.signal, ...options.signal ? [options.signal] : []]);
      signal.throwIfAborted();
      const stored3 = await load(signal);
      try {
        return await this.#publish(owner, stored3, options, source, signal);
      } catch (error) {
        await stored3.close().catch(() => {
        });
        throw error;
      } finally {
        stored3.release();
      }
    })();
    const finish = () => opened;
    this.#open.add(finish);
    return opened.finally(() => this.#open.delete(finish));
  }
  async #publish(owner, stored3, options, source, cancelled) {
    const { ctx, port, store, consent } = this.#runtime;
    const { session } = stored3;
    const agent = new PiAgent(this.#runtime, session, options.agentOptions ?? {});
    const detach = [consent.open(agent)];
    const ended = new AbortController();
    const signal = AbortSignal.any([cancelled, ended.signal]);
    let teardown;
    const tearDown = () => {
      teardown ??= (async () => {
        ended.abort(new Error(`The agent "${agent.id}" has been disposed.`));
        try {
          agent.cancel({ kind: "disposed" }, { keepInbox: true });
          await agent.whenIdle();
          await agent.link.end();
          await agent.scope.dispose();
        } finally {
          await stored3.close().finally(() => {
            for (const leave of detach.reverse()) leave();
            this.#open.delete(tearDown);
          });
        }
      })();
      return teardown;
    };
    const bindings = [];
    const dispose = async () => {
      await tearDown();
      await Promise.all(bindings.map((unbind) => unbind()));
    };
    this.#open.add(tearDown);
    const publish = async () => {
      const leavePlugin = ctx.effect(() => [agent.scope.rawDispose, tearDown].values());
      bindings.push(leavePlugin);
      bindings.push(owner.effect(() => () => tearDown().finally(leavePlugin)));
      await port.publish({
        async setup() {
          ;
          (await orAbort(options.setup?.(agent.ctx, agent), signal))?.commit();
          await port.useNativeTools(agent);
        },
        storeRest: stored3.storeRest,
        enterSession: () => {
          signal.throwIfAborted();
          detach.push(agent.ctx.sessions.enter(session));
        },
        announceSession: () => agent.ctx.sessions.announce(session),
        enterAgent: () => {
          signal.throwIfAborted();
          detach.push(ctx.agents.enter(agent, options.parentAgent), () => this.agents.delete(agent.id));
          this.agents.set(agent.id, agent);
        }
      });
      const { parentSession } = session.header;
      if (source === "resume") agent.inbox.splice("next-turn", 0, 0, lostInCrash(session.snapshotEvents()));
      else if (parentSession && session.inheritedEventCount > 0) {
        await agent.link.sideFile.inherit(new SideFile(store, parentSession), session.inheritedEventCount);
      }
      agent.commands.register();
      await ctx.agents.announce(agent, source, signal);
      signal.throwIfAborted();
    };
    try {
      await agent.runMaintenance(
        () => publish().catch((error) => {
          agent.cancel({ kind: "disposed" }, { keepInbox: true });
          throw error;
        })
      );
      return { agent, dispose };
    } catch (error) {
      await dispose().catch(() => {
      });
      throw error;
    }
  }
};

// src/config.ts
import { z as z9 } from "zod";
var text2 = (expected) => z9.string({ error: `expected ${expected}` }).trim();
var flag = z9.boolean({ error: "expected true or false" });
var ROUTE = "a route such as deepseek/deepseek-flash";
var route = text2(ROUTE).regex(/^[^/\s]+\/\S/, { error: `expected ${ROUTE}` });
var schema2 = z9.strictObject(
  {
    piPath: text2("a path").default(""),
    model: z9.union([text2(ROUTE).length(0), route], { error: `expected ${ROUTE}` }).default(""),
    models: z9.record(route, route, { error: `expected a map from routes to routes, each ${ROUTE}` }).default({}),
    catalog: flag.default(true),
    requestHeader: flag.default(true),
    hostTools: z9.string({ error: "expected deferred, direct or off" }).trim().toLowerCase().pipe(z9.enum(["deferred", "direct", "off"], { error: "expected deferred, direct or off" })).default("deferred"),
    trustedTools: z9.array(text2("a name"), { error: "expected a list of names" }).default([]),
    piSessionDir: text2("a path").default(""),
    debug: flag.default(false)
  },
  { error: "expected a map of settings" }
);
function readConfig(raw) {
  const isMap = typeof raw === "object" && raw !== null && !Array.isArray(raw);
  const given = isMap ? Object.fromEntries(Object.entries(raw).filter(([, value]) => value !== null)) : raw ?? {};
  const result = schema2.safeParse(given, { reportInput: true });
  if (result.success) return { config: result.data };
  const faults = result.error.issues.map((issue) => {
    if (issue.code === "unrecognized_keys") {
      return `unknown key ${issue.keys.join(", ")} (the keys are ${Object.keys(schema2.shape).join(", ")})`;
    }
    return `${issue.path.join(".") || "config"}: ${issue.message}, got ${JSON.stringify(issue.input)}`;
  });
  const problem = `The pi-agent configuration is wrong: ${faults.join("; ")}. Correct the pi-agent row in the profile's cordis.patch.yml.`;
  return { config: schema2.parse({}), problem };
}

// src/dsh/media.ts
function attachmentMedia(ctx) {
  const note = (text3) => ({ type: "text", text: `[image omitted: ${text3}]` });
  return {
    async load(block) {
      if (block.type === "file") return { type: "text", text: ctx.llm.fileRequestText(block.attachment) };
      if (block.offloaded) return note("the request had too many images");
      try {
        const { data } = await need(ctx, "attachments").readImage(block.attachment);
        return { type: "image", data: Buffer.from(data).toString("base64"), mimeType: block.attachment.mediaType };
      } catch (error) {
        return note(messageOf(error));
      }
    },
    async store({ data, mimeType }) {
      try {
        const image2 = { data: Buffer.from(data, "base64"), mediaType: mimeType };
        return { type: "image", attachment: await need(ctx, "attachments").saveImage(image2) };
      } catch (error) {
        return note(messageOf(error));
      }
    }
  };
}

// src/dsh/port.ts
import * as agentPackage2 from "@deepseek-ai/dsh-agent";
import { SESSION_FORMAT_VERSION } from "@deepseek-ai/dsh-session";

// src/dsh/port-base.ts
async function basePort(ctx, inbox) {
  const { sessionProjections: projections } = ctx.root;
  const { turnBoundaryProjectionDefinition } = await ctx.loader.import("@deepseek-ai/dsh-agent-loop");
  const registered = [turnBoundaryProjectionDefinition, inbox].map((each) => projections.register(each));
  return {
    inboxOf: (session) => projections.stateOf(session, inbox.key) ?? inbox.init(),
    lastTurn: (session) => projections.stateOf(session, "turnBoundary")?.lastTurn ?? 0,
    modelFor,
    async publish(steps) {
      await steps.setup();
      await steps.storeRest();
      steps.enterSession();
      steps.enterAgent();
      steps.announceSession();
    },
    useNativeTools: async (agent) => void agent.ctx.tools.presentAs?.("native"),
    resolveTools: async () => ({ dispose() {
    } }),
    executeTool(agent, { id: id2, parent, ...call }) {
      const nesting = parent && { parent: parent.token, rootCallId: parent.rootCallId };
      return ctx.tools.execute({ callId: id2, agent, ...call, ...nesting });
    },
    dispose() {
      for (const unregister of registered) unregister();
    }
  };
}
function modelFor(session, options) {
  const inherited = session.requestHeader();
  return {
    current() {
      const header = session.requestHeader();
      const logged = header && (header !== inherited || !options.provider);
      const { provider, model, reasoningEffort } = logged ? header.config : options;
      const chosen = reasoningEffort && !(logged && header.adapterDefaults?.reasoningEffort);
      return provider && model ? { provider, model, ...chosen && { reasoningEffort } } : void 0;
    },
    select: (selection2) => session.append("model/selection", selection2)
  };
}

// src/dsh/port-later.ts
import * as agentPackage from "@deepseek-ai/dsh-agent";
async function laterPort(ctx, inbox) {
  const { AgentModel, modelSelectionProjectionDefinition } = agentPackage;
  const nativeExecutor = await ctx.loader.import("@deepseek-ai/dsh-tool-executor-native");
  const { ToolExecutionPipeline } = await ctx.loader.import("@deepseek-ai/dsh-tools/pipeline");
  const pipeline = new ToolExecutionPipeline(ctx);
  const register = async (definition) => await ctx.sessionProjections.register(definition);
  const inboxes = await register(inbox);
  const models = await register(modelSelectionProjectionDefinition);
  const stepModels = /* @__PURE__ */ new WeakMap();
  const resolve7 = (agent, signal) => ctx.tools.resolve({ agent, modelSelection: stepModels.get(agent), signal });
  return {
    inboxOf: (session) => inboxes.stateOf(session),
    lastTurn: (session) => ctx.agents.turnBoundaryOf(session).lastTurn,
    modelFor: (session, options) => new AgentModel(models.readerFor(session), session, options),
    async publish(steps) {
      await steps.storeRest();
      steps.enterSession();
      steps.announceSession();
      await steps.setup();
      steps.enterAgent();
    },
    useNativeTools: async (agent) => void await agent.ctx.plugin(nativeExecutor),
    async resolveTools(agent, signal) {
      const selection2 = agent.model.current();
      if (!selection2) throw new Error("No model is selected. Pick one in the model selector.");
      stepModels.set(agent, selection2);
      return resolve7(agent, signal);
    },
    async executeTool(agent, { id: id2, parent, ...call }) {
      const toolSet = await resolve7(agent, call.signal).catch((error) => {
        if (!call.signal.aborted) throw error;
      });
      try {
        const nesting = parent && { parent: parent.token, rootCallId: parent.rootCallId };
        const prepared = await pipeline.prepare({ callId: id2, agent, toolSet, ...call, ...nesting });
        const outcome = prepared.kind === "dispatch" ? await pipeline.dispatch(prepared.exec) : prepared;
        return await pipeline.complete(prepared.exec, outcome);
      } finally {
        toolSet?.dispose();
      }
    },
    dispose() {
      models.dispose();
      inboxes.dispose();
    }
  };
}

// src/dsh/port.ts
var SUPPORTED = "Use DSH 0.2.1-rc.2 to 0.2.3-alpha.2, or update the plugin.";
async function openPort(ctx, inbox) {
  const laterFeatures = [ctx.agents.turnBoundaryOf, ctx.tools.resolve, "AgentModel" in agentPackage2].filter(Boolean);
  const unknown = SESSION_FORMAT_VERSION !== 4 && `its session format is version ${SESSION_FORMAT_VERSION}` || ctx.get("sessionData") && "it has a newer session store" || ctx.tools.setRoot && "it has a newer tool registry" || laterFeatures.length % 3 !== 0 && "it has only part of the 0.2.2 agent interface";
  if (unknown) throw new Error(`The plugin does not know this DSH: ${unknown}. ${SUPPORTED}`);
  return { ...await (laterFeatures.length > 0 ? laterPort : basePort)(ctx, inbox), callConfig };
}
var callConfig = ({ options: { maxTokens } }, events, position, selection2) => events.waterfall("agent/request", position, async () => ({ ...selection2, ...maxTokens && { maxTokens } }));

// src/extensions/trust.ts
import { existsSync as existsSync6 } from "node:fs";
import { join as join6, sep as sep2 } from "node:path";
import { z as z12 } from "zod";

// src/extensions/project-hash.ts
import { existsSync as existsSync5 } from "node:fs";
import { realpath as realpath2 } from "node:fs/promises";
import { homedir as homedir4 } from "node:os";
import { basename as basename3, join as join5, resolve as resolve5 } from "node:path";
import { z as z11 } from "zod";

// src/extensions/file-ledger.ts
import { hash as hash2 } from "node:crypto";
import { constants as constants3, readdir as readdir2, readFile as readFile4, realpath, stat as stat2 } from "node:fs/promises";
import { isAbsolute as isAbsolute2, relative, sep } from "node:path";
var MAX_PROJECT_FILES = 5e4;
var MAX_PROJECT_BYTES = 500 * 2 ** 20;
var FileLedger = class {
  #root;
  #facts = /* @__PURE__ */ new Set();
  #listings = /* @__PURE__ */ new Map();
  #counted = /* @__PURE__ */ new Set();
  #bytes = 0;
  constructor(root) {
    this.#root = root;
  }
  digest() {
    return hash2("sha256", [...this.#facts].sort().join("\n"));
  }
  /** The path from the project's root, so that the hash does not depend on where the project is. */
  name(path) {
    return relative(this.#root, path).replaceAll(sep, "/") || ".";
  }
  contains(path) {
    const name = this.name(path);
    return name.split("/")[0] !== ".." && !isAbsolute2(name);
  }
  note(path, fact) {
    this.#facts.add(JSON.stringify([this.name(path), fact]));
  }
  /** The file or folder at a path. Pipes and devices hold no code, and reading one may never end. */
  async find(path) {
    const stats = await stat2(path).catch(() => void 0);
    if (!stats?.isFile() && !stats?.isDirectory()) return void 0;
    const real = await realpath(path);
    if (real !== path) this.note(path, { link: this.name(real) });
    if (!this.#counted.has(real)) this.#count(real, stats);
    return { path: real, stats };
  }
  /** Rejects when the folder cannot be listed, since pi may still load a file in it by name. */
  async list(folder) {
    const listing2 = this.#listings.get(folder) ?? readdir2(folder);
    this.#listings.set(folder, listing2);
    const names = await listing2;
    if (names.length > MAX_PROJECT_FILES) throw this.#tooLarge(`${MAX_PROJECT_FILES} files`, folder);
    return names;
  }
  /** Reads a file into the hash. */
  async record(path) {
    const content2 = await read(path);
    this.note(path, hash2("sha256", content2));
    return content2;
  }
  /** Parses a JSON file as pi does, without adding its content to the hash. */
  async peekJson(path) {
    const entry2 = await this.find(path);
    if (!entry2?.stats.isFile()) return void 0;
    const text3 = (await read(entry2.path)).toString();
    try {
      return JSON.parse(text3.replace(/^\uFEFF/, ""));
    } catch {
      return void 0;
    }
  }
  #count(path, stats) {
    this.#counted.add(path);
    if (stats.isFile()) this.#bytes += stats.size;
    if (this.#counted.size > MAX_PROJECT_FILES) throw this.#tooLarge(`${MAX_PROJECT_FILES} files`, path);
    if (this.#bytes > MAX_PROJECT_BYTES) throw this.#tooLarge(`${MAX_PROJECT_BYTES / 2 ** 20} MiB`, path);
  }
  #tooLarge(limit, path) {
    return new Error(
      `This project's .pi files and what they load exceed ${limit} (reached at ${this.name(path)}), too much to check for changes. Move data out of them, or install them in pi's user folder instead.`
    );
  }
};
function read(path) {
  return readFile4(path, { flag: constants3.O_RDONLY | constants3.O_NONBLOCK });
}

// src/extensions/project-walk.ts
import { isBuiltin } from "node:module";
import { basename as basename2, dirname as dirname3, isAbsolute as isAbsolute3, join as join4, resolve as resolve4 } from "node:path";
import { z as z10 } from "zod";

// src/extensions/import-scan.ts
var IMPORTER = /\bfrom|\bimport|(?:(?:req|import|load|jiti)\w{0,30}|meta)(?:\.resolve)?\s{0,9}\(|\)\(/;
var GAP = /(?:\s|\/\*(?:[^*]|\*(?!\/)){0,300}\*\/|\/\/.{0,300}\r?\n){0,200}/;
var LITERAL = /["'`]([^"'`\r\n]{1,500})["'`]/;
var IMPORT = new RegExp(`(?:${IMPORTER.source})${GAP.source}${LITERAL.source}`, "gi");
var SCRIPT_PATH = /["'`](\.\.?\/[^"'`\r\n]{1,500}\.(?:[cm]?[jt]sx?|node|wasm|sh|py))["'`]/g;
var APPENDED = /^(?:\.(?:[cm]?[jt]sx?|json|node))?$/;
function scanImports(source) {
  const literals = [...source.matchAll(IMPORT), ...source.matchAll(SCRIPT_PATH)].map(([, literal = ""]) => literal);
  return [...new Set(literals.flatMap((literal) => [literal, literal.replace(/(?<=.)[?#].*/, "")]))];
}
function answersTo(fileName, wanted) {
  const name = fileName.toLowerCase();
  const stem = wanted.toLowerCase();
  return [stem, stem.replace(/\.([cm]?)js(x?)$/, ".$1ts$2")].some(
    (prefix) => name.startsWith(prefix) && APPENDED.test(name.slice(prefix.length))
  );
}
function packageName(specifier) {
  return specifier.match(/^(?:@[\w.-]+\/)?\w[\w.-]*(?=$|[/@])/)?.[0];
}
function mappedTargets(map, key) {
  if (typeof map === "string") return [map];
  return Object.entries(map ?? {}).flatMap(([pattern, value]) => {
    if (!/^[.#]/.test(pattern) || pattern === key) return mappedTargets(value, key);
    const [before = "", after] = pattern.split("*");
    if (after === void 0 || !key.startsWith(before) || !key.endsWith(after)) return [];
    const matched = key.slice(before.length, key.length - after.length);
    return mappedTargets(value, key).map((target) => target.replaceAll("*", () => matched));
  });
}

// src/extensions/project-walk.ts
var PARALLEL_READS = 32;
var SOURCE_FILE = /(?<!\.d)\.[cm]?[jt]sx?$|^[^.]+$/i;
var SERVED_BY_PI = /* @__PURE__ */ new Set([
  ...["typebox", "@sinclair/typebox"].flatMap((name) => [name, `${name}/compile`, `${name}/value`]),
  ...["coding-agent", "agent-core", "tui", "ai", "ai/compat", "ai/models", "ai/oauth", "ai/providers/all"].flatMap(
    (name) => [`@earendil-works/pi-${name}`, `@mariozechner/pi-${name}`]
  )
]);
var Strings = z10.array(z10.string().catch("")).catch([]);
var Names = z10.record(z10.string(), z10.unknown()).transform(Object.keys).catch([]);
var Manifest2 = z10.object({
  name: z10.unknown().optional(),
  main: z10.string().catch(""),
  imports: z10.unknown().optional(),
  exports: z10.unknown().optional(),
  dependencies: Names,
  optionalDependencies: Names,
  pi: z10.object({ extensions: Strings, prompts: Strings }).catch({ extensions: [], prompts: [] })
});
var ProjectWalk = class {
  #ledger;
  #skipped;
  #seen = /* @__PURE__ */ new Set();
  #queue = [];
  /** `skipped` is a folder that is left out of any folder that holds it. */
  constructor(ledger, skipped) {
    this.#ledger = ledger;
    this.#skipped = skipped;
  }
  async finish() {
    while (this.#queue.length > 0) {
      await Promise.all(this.#queue.splice(-PARALLEL_READS).map((task) => task()));
    }
  }
  /** A file and its imports. */
  file(path) {
    this.#once("file", path, async () => {
      const entry2 = await this.#ledger.find(path);
      if (entry2?.stats.isFile()) this.#read(entry2.path);
    });
  }
  /** A file, or a whole folder. Its `node_modules` counts only as far as it is imported or depended on. */
  tree(path) {
    this.#once("tree", path, async () => {
      const entry2 = await this.#ledger.find(path);
      if (!entry2) return;
      if (entry2.stats.isFile()) return this.#read(entry2.path);
      if (entry2.path !== path) return this.tree(entry2.path);
      for (const name of await this.#ledger.list(path)) {
        const child = join4(path, name);
        if (name === "package.json") this.piPackage(path);
        if (name !== "node_modules" && name !== ".git" && child !== this.#skipped) this.tree(child);
      }
    });
  }
  /** Every file that an import of this path could load. */
  module(path) {
    this.#once("module", path, async () => {
      await this.#candidates(dirname3(path), basename2(path));
      await this.#candidates(path, "index");
      const main = (await this.#manifest(path))?.main;
      if (!main) return;
      this.#ledger.note(path, { main });
      const folder = await this.#ledger.find(path);
      if (folder) this.module(resolve4(folder.path, main));
    });
  }
  /** What pi loads from a local package, less its skills and themes. The package may be the project itself. */
  piPackage(path) {
    this.#once("pi package", path, async () => {
      const entry2 = await this.#ledger.find(path);
      if (!entry2?.stats.isDirectory()) return this.file(path);
      const manifest = await this.#manifest(path);
      const { extensions = [], prompts = [] } = manifest?.pi ?? {};
      this.file(join4(path, "package.json"));
      for (const pattern of ["extensions", "prompts", ...extensions, ...prompts]) {
        if (!/^[!+-]/.test(pattern)) this.tree(resolve4(path, pattern.replace(/[^/]*[*?{[].*/, "")));
        this.file(resolve4(path, pattern));
      }
      if (extensions.length === 0) this.module(path);
      for (const name of [...manifest?.dependencies ?? [], ...manifest?.optionalDependencies ?? []]) {
        this.dependency(name, entry2.path);
      }
    });
  }
  /** Each copy of a package, inside the project, that code in `folder` could load. */
  dependency(specifier, folder) {
    const name = packageName(specifier);
    if (name === void 0) return;
    for (const parent of this.#foldersAbove(folder)) {
      const path = join4(parent, "node_modules", name);
      this.tree(path);
      this.#once("single-file package", path, () => this.#candidates(dirname3(path), basename2(path)));
    }
  }
  #read(path) {
    this.#once("read", path, async () => {
      const content2 = await this.#ledger.record(path);
      if (!SOURCE_FILE.test(basename2(path))) return;
      for (const specifier of scanImports(content2.toString())) {
        if (!(/\.[cm]?tsx?$/.test(path) && SERVED_BY_PI.has(specifier))) this.#import(specifier, dirname3(path));
      }
    });
  }
  #import(specifier, folder) {
    if (isBuiltin(specifier)) return;
    const path = fromFileUrl(specifier);
    if (/^\.\.?(?:$|[\\/])/.test(path)) {
      this.module(resolve4(folder, path));
    } else if (isAbsolute3(path)) {
      if (this.#ledger.contains(path)) this.module(resolve4(path));
    } else {
      this.dependency(specifier, folder);
      for (const parent of this.#foldersAbove(folder)) this.#remap(specifier, parent);
    }
  }
  /** A manifest above the importer can redirect `#names`, and the package's own name. */
  #remap(specifier, folder) {
    this.#once(`remap ${specifier}`, folder, async () => {
      const manifest = await this.#manifest(folder);
      const name = packageName(specifier);
      let targets = [];
      if (specifier.startsWith("#")) targets = mappedTargets(manifest?.imports, specifier);
      else if (name && manifest?.name === name)
        targets = mappedTargets(manifest.exports, `.${specifier.slice(name.length)}`);
      if (targets.length === 0) return;
      this.#ledger.note(folder, { specifier, map: specifier.startsWith("#") ? manifest?.imports : manifest?.exports });
      for (const target of targets) {
        if (target.startsWith(".")) this.module(resolve4(folder, target));
        else this.dependency(target, folder);
      }
    });
  }
  async #candidates(folder, wanted) {
    const entry2 = await this.#ledger.find(folder);
    if (!entry2?.stats.isDirectory()) return;
    for (const name of await this.#ledger.list(entry2.path)) {
      if (answersTo(name, wanted)) this.file(join4(folder, name));
    }
  }
  async #manifest(folder) {
    return Manifest2.safeParse(await this.#ledger.peekJson(join4(folder, "package.json"))).data;
  }
  /** The folder and its ancestors, as far as they are in the project. */
  #foldersAbove(folder) {
    if (!this.#ledger.contains(folder)) return [];
    return dirname3(folder) === folder ? [folder] : [folder, ...this.#foldersAbove(dirname3(folder))];
  }
  #once(kind, path, task) {
    const key = `${kind}\0${path}`;
    if (this.#seen.has(key)) return;
    this.#seen.add(key);
    this.#queue.push(task);
  }
};

// src/extensions/project-hash.ts
var TRUSTED_ENTRIES = ["extensions", "settings.json", "mcp.json", "SYSTEM.md", "APPEND_SYSTEM.md", "prompts"];
var SCRIPT_RUNNER = /^(?:node|bun|deno|tsx|ts-node|jiti)(?:\.exe|\.cmd)?$/;
var PACKAGE_RUNNER = /^(?:npm|npx|pnpm|pnpx|yarn|bun|bunx)(?:\.exe|\.cmd)?$/;
var Text = z11.string().catch("");
var Values = z11.record(z11.string(), Text).catch({});
var Settings = z11.object({
  extensions: Strings,
  prompts: Strings,
  packages: z11.array(z11.union([z11.object({ source: z11.string() }).transform(({ source }) => source), Text])).catch([]),
  npmCommand: Strings,
  shellPath: Text,
  shellCommandPrefix: Text
});
var McpConfig = z11.object({ mcpServers: z11.record(z11.string(), z11.unknown()) });
var McpServer = z11.object({ command: Text, args: Strings, cwd: Text, env: Values, headers: Values, oauth: Values });
async function fingerprintProject(cwd) {
  if (!existsSync5(join5(cwd, ".pi"))) return void 0;
  const root = await realpath2(cwd);
  const ledger = new FileLedger(root);
  const userFolder = join5(homedir4(), ".pi", "agent");
  const walk = new ProjectWalk(ledger, await realpath2(userFolder).catch(() => userFolder));
  const project = { root, ledger, walk };
  const files = await followEntries(project);
  if (files.length === 0) return void 0;
  const { named, hasPackages } = await followSettings(project);
  await followMcpServers(project);
  await walk.finish();
  const sourceHash = ledger.digest();
  if (hasPackages) for (const folder of ["npm", "npm/node_modules", "git"]) walk.tree(join5(root, ".pi", folder));
  await walk.finish();
  return { hash: ledger.digest(), sourceHash, files: [.../* @__PURE__ */ new Set([...files, ...named])] };
}
async function followEntries({ root, ledger, walk }) {
  const hasPrompts = await ledger.find(join5(root, ".pi", "prompts"));
  const files = [];
  for (const name of hasPrompts ? TRUSTED_ENTRIES : [...TRUSTED_ENTRIES, "commands"]) {
    const path = join5(root, ".pi", name);
    const entry2 = await ledger.find(path);
    if (!entry2 || entry2.stats.isDirectory() && (await ledger.list(entry2.path)).length === 0) continue;
    files.push(ledger.name(path));
    walk.tree(path);
  }
  return files;
}
async function followSettings(project) {
  const { root, ledger, walk } = project;
  const base = join5(root, ".pi");
  const settings = Settings.safeParse(await ledger.peekJson(join5(base, "settings.json"))).data;
  if (!settings) return { named: [], hasPackages: false };
  const toPath = (entry2) => resolvePath(base, entry2.trim());
  const resources = [...settings.extensions, ...settings.prompts].filter((entry2) => !/^[!+-]|[*?]/.test(entry2)).map(toPath);
  const packages = settings.packages.map(toPath);
  for (const path of resources) walk.tree(path);
  for (const path of packages) walk.piPackage(path);
  followCommand(project, root, [...settings.npmCommand, settings.shellPath, settings.shellCommandPrefix]);
  const named = [];
  for (const path of [...resources, ...packages]) {
    if (await ledger.find(path)) named.push(ledger.name(path));
  }
  return { named, hasPackages: packages.length > 0 };
}
async function followMcpServers(project) {
  const config = McpConfig.safeParse(await project.ledger.peekJson(join5(project.root, ".pi", "mcp.json"))).data;
  for (const value of Object.values(config?.mcpServers ?? {})) {
    const server = McpServer.safeParse(value).data;
    if (!server) continue;
    const argv = [server.command, ...server.args, server.env.NODE_OPTIONS ?? ""];
    followCommand(project, resolvePath(project.root, server.cwd), argv);
    const values = [server.env, server.headers, server.oauth].flatMap((record2) => Object.values(record2));
    for (const text3 of values) if (text3.startsWith("!")) followCommand(project, project.root, [text3.slice(1)]);
  }
}
function followCommand({ ledger, walk }, folder, argv) {
  const words = argv.flatMap((arg) => [arg, ...arg.split(/[\s="'`;&|()<>]+/)]).filter(Boolean);
  const runsScripts = words.some((word) => SCRIPT_RUNNER.test(basename3(word)));
  const runsPackages = words.some((word) => PACKAGE_RUNNER.test(basename3(word)));
  const runnerFiles = runsPackages ? ["package.json", ".npmrc", ...words.map((word) => `node_modules/.bin/${word}`)] : [];
  for (const word of [...words, ...runnerFiles]) {
    const path = resolvePath(folder, word);
    if (!ledger.contains(path)) continue;
    if (runsScripts) walk.module(path);
    else walk.file(path);
  }
  if (runsScripts || runsPackages) for (const word of words) walk.dependency(word, folder);
}
function resolvePath(base, path) {
  return resolve5(base, expandPath(path));
}

// src/extensions/trust.ts
var decisions = z12.record(z12.string(), z12.object({ hash: z12.string(), trusted: z12.boolean() }));
var NOTHING = { hash: "", trusted: false };
var SKILL_FOLDERS = [".pi/skills", ".agents/skills"];
var [TRUST, SKIP] = ["Trust and load", "Do not load"];
var ProjectTrust = class {
  #store;
  #pool;
  #file;
  constructor(store, pool) {
    this.#store = store;
    this.#pool = pool;
    this.#file = new SettingsFile(store.path("settings", "trusted-projects.json"), decisions);
  }
  async decide(agent, cwd, signal) {
    const skills = SKILL_FOLDERS.map((folder) => join6(cwd, folder)).filter((folder) => existsSync6(folder));
    const args = ["--no-approve", ...skills.flatMap((folder) => ["--skill", folder])];
    const skip = (why) => ({ args, skipped: `The project's .pi files were not loaded: ${why}` });
    const project = await fingerprintProject(cwd).catch((error) => messageOf(error));
    if (typeof project === "string") return skip(project);
    if (!project) return { args };
    const { hash: hash3, sourceHash, files } = project;
    const all = await this.#file.read().catch(messageOf) ?? {};
    if (typeof all === "string") return skip(all);
    const known = all[cwd];
    const saved = known ? null : await errand(this.#pool, this.#store, ({ peer }) => peer.call("savedTrust", { cwd }), signal);
    const reachable = Object.keys(all).some((folder) => cwd.startsWith(join6(folder, sep2)));
    const inherited = saved && reachable ? null : saved;
    let trusted = known ? known.hash === hash3 ? known.trusted : null : inherited;
    if (trusted === null) {
      const question = {
        header: "Project trust",
        question: `Load this project's ${known?.hash ? "changed " : ""}pi files? They run outside the sandbox, with all your rights.`,
        detail: codeBlock([cwd, ...files].join("\n  ")),
        options: [{ label: TRUST }, { label: SKIP }]
      };
      const answer = await askUser(agent, question, signal);
      if (answer.kind === "nobody")
        return skip("they need your consent, and nobody can be asked here. Give it once in the web chat.");
      if (answer.kind !== "answered") return skip("the question was skipped. Run /pi reload to be asked again.");
      trusted = answer.text === TRUST;
      if (trusted && (await fingerprintProject(cwd))?.hash !== hash3) {
        await this.#save(cwd, NOTHING);
        return this.decide(agent, cwd, signal);
      }
    }
    if (known?.hash !== hash3) await this.#save(cwd, { hash: hash3, trusted });
    return trusted ? { args: ["--approve"], sourceHash } : skip("they are not trusted. Run /pi reload to be asked again.");
  }
  /** Called once pi has started, and before the model can write anything. */
  async started(cwd, verdict) {
    const all = await this.#file.read().catch(() => null);
    if (all === null) return;
    const known = all?.[cwd];
    if (!known && !verdict.skipped) return this.#save(cwd, NOTHING);
    if (!verdict.sourceHash) return;
    const project = await fingerprintProject(cwd);
    if (project?.sourceHash === verdict.sourceHash && project.hash !== known?.hash)
      await this.#save(cwd, { hash: project.hash, trusted: true });
  }
  async forgetRefusal(cwd) {
    if ((await this.#file.read().catch(() => void 0))?.[cwd]?.trusted === false) await this.#save(cwd, NOTHING);
  }
  #save(cwd, decision) {
    return this.#file.update((all) => ({ ...all, [cwd]: decision }));
  }
};

// src/models/adapter.ts
import { LlmAdapter } from "@deepseek-ai/dsh-llm";
var PiAdapter = class extends LlmAdapter {
  #options;
  constructor(options) {
    super();
    this.#options = options;
  }
  /** Keeps one DSH provider registered for each of pi's. */
  register(ctx) {
    const { catalog } = this.#options;
    let registration;
    const sync = () => {
      const providers = [...new Set(catalog.listing.models.map(({ provider }) => providerToDsh(provider)))];
      if (registration) registration.replace(providers);
      else if (providers.length > 0) registration = ctx.llm.registerAdapter(providers, this);
    };
    ctx.effect(() => catalog.onChange(sync));
  }
  providerInfo(id2) {
    return { id: id2, name: `pi \xB7 ${providerToPi(id2)}` };
  }
  async listModels(provider) {
    const { catalog, listed } = this.#options;
    const own = catalog.listing.models.filter((model) => model.provider === providerToPi(provider) && listed(model));
    return own.map((model) => this.#describe(model));
  }
  async resolveModel(provider, model) {
    return this.#describe(await this.#options.catalog.find({ provider, model }));
  }
  async *stream(request) {
    const { media, complete } = this.#options;
    const instructions = request.messages.filter(({ role }) => role === "system").map(({ content: content3 }) => textOf(content3));
    const conversation = request.messages.filter(({ role }) => role !== "system" && role !== "developer");
    const completion = {
      provider: providerToPi(request.provider),
      model: request.model,
      system: [request.system, ...instructions].filter(Boolean).join("\n\n"),
      messages: await Promise.all(
        conversation.map((message2) => messageToPi(message2, { timestamp: Date.now() }, media))
      ),
      tools: request.tools ?? [],
      maxTokens: request.maxTokens
    };
    const reply2 = await complete(completion, request);
    if (reply2.errorMessage) throw new Error(reply2.errorMessage);
    const { content: content2, usage: usage2, finish } = replyToDsh(reply2);
    for (const [index, block] of content2.entries()) {
      yield { type: "block-start", index, blockType: block.type };
      yield { type: "block-end", index, block };
    }
    if (usage2) yield { type: "usage", usage: usage2 };
    yield { type: "finish", reason: finish };
  }
  #describe(model) {
    const efforts = levelsOf(model).map((id2) => ({
      id: id2,
      name: id2 === "xhigh" ? "Extra high" : id2.replace(/^./, (first) => first.toUpperCase())
    }));
    const defaultEffort = nearestLevel(model, this.#options.catalog.listing.thinking);
    return {
      provider: providerToDsh(model.provider),
      id: model.id,
      name: model.name || model.id,
      inputModalities: model.input.filter((kind) => kind === "text" || kind === "image"),
      ...model.contextWindow > 0 && { context: { contextWindow: model.contextWindow } },
      ...efforts.length > 0 && { reasoning: { efforts, defaultEffort } }
    };
  }
};

// src/models/default-model.ts
import { z as z13 } from "zod";
var stored2 = z13.object({ provider: z13.string(), model: z13.string(), reasoningEffort: z13.string().optional() }).nullable();
async function overlayDefaultModel(ctx, store, configured) {
  const fixed = configured ? parsePiRoute(configured) : void 0;
  const file = new SettingsFile(store.path("settings", "default-model.json"), stored2);
  let picked = await file.read().catch(() => void 0);
  const defaults = ctx.get("agentDefaultModel");
  if (!defaults) return;
  const { currentSelection, saveSelection } = defaults;
  ctx.effect(() => {
    defaults.currentSelection = () => ({ ...fixed ?? picked ?? currentSelection.call(defaults) });
    defaults.saveSelection = async (selection2) => {
      const own = isPiProvider(selection2.provider) ? selection2 : null;
      const changed = own || picked;
      picked = own;
      if (changed) await file.write(own);
      if (!own) await saveSelection.call(defaults, selection2);
    };
    return () => {
      Reflect.deleteProperty(defaults, "currentSelection");
      Reflect.deleteProperty(defaults, "saveSelection");
    };
  });
}

// src/pi/pool.ts
import { homedir as homedir5 } from "node:os";
import { join as join7 } from "node:path";

// src/pi/child.ts
import { spawn } from "node:child_process";
import { setTimeout as delay2 } from "node:timers/promises";
import { stripVTControlCharacters as stripVTControlCharacters2 } from "node:util";
var STDERR_CHARACTERS = 4e3;
var EXIT_GRACE_MS = 3e3;
var TERM_GRACE_MS2 = 1e3;
var Child = class {
  process;
  /** The private pipe, which is pi's descriptor 3. */
  pipe;
  /** Resolves when the process is gone, with a sentence on how it ended and what it last wrote. */
  exited;
  #stderr = "";
  #gone = false;
  constructor(command, args, options) {
    const detached = process.platform !== "win32";
    this.process = spawn(command, args, {
      ...options,
      detached,
      windowsHide: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"]
    });
    if (!this.process.stdio) {
      this.process.on("error", () => {
      });
      throw new Error('pi could not be started: too many files are open. Close some sessions, or raise "ulimit -n".');
    }
    this.pipe = this.process.stdio[3];
    for (const stream of this.process.stdio) stream?.on("error", () => {
    });
    this.process.stderr.setEncoding("utf8").on("data", (text3) => {
      this.#stderr = (this.#stderr + text3).slice(-STDERR_CHARACTERS);
    });
    this.exited = this.#watch();
  }
  get alive() {
    return !this.#gone;
  }
  /** Asks pi to exit, and insists if it does not. */
  async end() {
    this.process.stdin.end();
    const terminate = setTimeout(() => this.process.kill("SIGTERM"), EXIT_GRACE_MS);
    const kill = setTimeout(() => void this.kill(), EXIT_GRACE_MS + TERM_GRACE_MS2);
    await this.exited;
    clearTimeout(terminate);
    clearTimeout(kill);
  }
  async kill() {
    this.process.kill("SIGKILL");
    await this.exited;
  }
  async #watch() {
    const closed = new Promise((resolve7) => this.process.once("close", resolve7));
    const ending = await new Promise((resolve7) => {
      this.process.on("error", (error) => resolve7(`pi could not be started: ${error.message}`));
      this.process.once(
        "exit",
        (code, signal) => resolve7(signal ? `pi was killed by ${signal}` : `pi exited with status ${code}`)
      );
    });
    this.#gone = true;
    this.#killGroup();
    await Promise.race([closed, delay2(250, void 0, { ref: false })]);
    for (const stream of this.process.stdio) stream?.destroy();
    const said = stripVTControlCharacters2(this.#stderr).trim();
    return said ? `${ending}:
${said}` : `${ending}.`;
  }
  #killGroup() {
    if (process.platform === "win32" || !this.process.pid) return;
    try {
      process.kill(-this.process.pid, "SIGKILL");
    } catch {
    }
  }
};

// src/pi/pool.ts
var MAX_IDLE = 8;
var IDLE_MS = 30 * 6e4;
var REPARK_MS = 400;
var Pool = class {
  #options;
  #children = /* @__PURE__ */ new Set();
  /** In the order of their last use. */
  #idle = /* @__PURE__ */ new Map();
  #install;
  #parked;
  #disposed = false;
  constructor(options) {
    this.#options = options;
  }
  /** A failure is not kept, so a prompt after the fix works. */
  install() {
    this.#install ??= locatePi({ ...this.#options, pluginDir: this.#options.bundleDir }).catch((error) => {
      this.#install = void 0;
      throw error;
    });
    return this.#install;
  }
  async park() {
    const [install, env] = await this.#prepare();
    if (install.packageDir && !this.#parked?.alive && !this.#disposed) this.#parked = this.#spawnLauncher(install, env);
  }
  /** `spare: false` leaves the parked process to a session. */
  async start({ cwd, args }, handlers, spare = true) {
    const [install, env] = await this.#prepare();
    if (this.#disposed) throw new Error("The pi plugin has been switched off.");
    const launch = { cwd, args: ["--mode", "rpc", "--extension", this.#bundled("companion.ts"), ...args] };
    let child = spare && this.#parked?.alive ? this.#parked : void 0;
    if (child) this.#parked = void 0;
    if (install.packageDir) {
      child ??= this.#spawnLauncher(install, env);
      child.pipe.write(`${JSON.stringify(launch)}
`);
    } else child = this.#spawn(install.command, [...install.args, ...launch.args], cwd, env);
    const { debug } = this.#options;
    const { pid } = child.process;
    debug?.(`pi ${pid} starts in ${cwd}`);
    const pi = new PiProcess(child, handlers, debug && ((line) => debug(`pi ${pid} ${line}`)));
    const repark = () => setTimeout(() => this.park().catch(() => {
    }), REPARK_MS).unref();
    pi.ready.then(repark, () => {
    });
    return pi;
  }
  /** Looks for pi afresh, and drops the parked process, which may hold an older one. */
  async reset() {
    const parked = this.#parked;
    this.#install = void 0;
    this.#parked = void 0;
    await parked?.kill();
  }
  /** Calls `evict` if this stays idle too long or is the oldest of too many. Gives the function that withdraws it. */
  idle(evict) {
    this.#idle.set(evict, setTimeout(() => this.#evict(evict), IDLE_MS).unref());
    const [oldest] = this.#idle.keys();
    if (oldest && this.#idle.size > MAX_IDLE) this.#evict(oldest);
    return () => this.#withdraw(evict);
  }
  async dispose() {
    this.#disposed = true;
    await this.reset();
    await Promise.all([...this.#children].map((child) => child.end()));
  }
  #evict(evict) {
    this.#withdraw(evict);
    evict();
  }
  #withdraw(evict) {
    clearTimeout(this.#idle.get(evict));
    this.#idle.delete(evict);
  }
  async #prepare() {
    const temp = this.#options.store.folder("tmp");
    return [await this.install(), { ...process.env, TMPDIR: temp, TEMP: temp, TMP: temp }];
  }
  #bundled(name) {
    return join7(this.#options.bundleDir, name);
  }
  #spawnLauncher({ command, packageDir = "" }, env) {
    return this.#spawn(command, [this.#bundled("park.js"), packageDir, this.#bundled("companion.ts")], homedir5(), env);
  }
  #spawn(command, args, cwd, env) {
    const child = new Child(command, args, { cwd, env });
    this.#children.add(child);
    void child.exited.then(() => this.#children.delete(child));
    return child;
  }
};

// src/tools/consent.ts
import { basename as basename4, dirname as dirname4, extname } from "node:path";
import { z as z14 } from "zod";
var [SESSION, ALWAYS, DENY] = ["Allow in this session", "Always allow", "Do not allow"];
function shortName({ kind, name }) {
  if (kind === "mcp") return name;
  if (name.startsWith("npm:")) return name.slice(4).replace(/(?<=.)@.*/, "");
  const file = basename4(name, extname(name));
  return file === "index" ? basename4(dirname4(name)) : file;
}
var Consent = class {
  #remembered;
  #trusted;
  /** The answers given in each live session. A subagent inherits its parent's. */
  #sessions = /* @__PURE__ */ new Map();
  constructor(store, trusted) {
    this.#remembered = new SettingsFile(store.path("settings", "trusted-tools.json"), z14.array(z14.string()));
    this.#trusted = trusted.map((name) => name.toLowerCase());
  }
  /** Gives the function that forgets the session. */
  open({ id: id2, session: { header } }) {
    this.#sessions.set(id2, {
      parent: header.origin === "subagent" ? header.parentSession : void 0,
      answers: /* @__PURE__ */ new Map()
    });
    return () => this.#sessions.delete(id2);
  }
  /** Throws, in words for the model, unless the call may run. */
  async require(call, { name, owner }) {
    const { agent, approvals, execution } = call;
    const { mode } = policyOf(agent);
    if (mode === "danger-full-access") return;
    const label = `${owner.kind === "mcp" ? "pi's MCP server" : "the pi extension"} "${shortName(owner)}"`;
    const what = `run ${name} of ${label} outside the sandbox`;
    const reason = `Run ${name} of ${label}, outside the sandbox, with ${excerpt(JSON.stringify(call.arguments), 2e3)}`;
    if (mode === "read-only") return approvals.require(execution, what, reason);
    if ([name, shortName(owner)].some((each) => this.#trusted.includes(each.toLowerCase()))) return;
    const key = `${owner.kind}:${owner.name}`;
    return approvals.inOrder(async () => {
      const known = this.#answer(agent.id, key) ?? ((await this.#remembered.read())?.includes(key) || void 0);
      const allowed = known ?? await this.#ask(call, key, label, reason);
      if (allowed === void 0) await approvals.requireNow(execution, what, reason);
      else if (!allowed) throw new Error(`The user does not allow the tools of ${label}. Do not work around that.`);
    });
  }
  #answer(sessionId, key) {
    const session = this.#sessions.get(sessionId ?? "");
    return session && (session.answers.get(key) ?? this.#answer(session.parent, key));
  }
  async #ask({ agent, execution }, key, label, reason) {
    const question = {
      header: "Outside the sandbox",
      question: `Allow the tools of ${label}? They can read and write anything that you can.`,
      detail: codeBlock(reason),
      options: [SESSION, ALWAYS, DENY].map((label2) => ({ label: label2 }))
    };
    const answer = await askUser(agent, question, execution.signal);
    if (answer.kind !== "answered") return answer.kind === "nobody" ? void 0 : false;
    const allowed = answer.text === SESSION || answer.text === ALWAYS;
    this.#sessions.get(agent.id)?.answers.set(key, allowed);
    if (answer.text === ALWAYS) await this.#remembered.update((keys = []) => [...keys, key]);
    return allowed;
  }
};

// src/plugin.ts
var AFTER_BOOT_MS = 3e3;
var SWEEP_MS = 24 * 60 * 6e4;
var say = (line) => console.error(`pi-agent: ${line}`);
async function start(ctx, raw) {
  const { config, problem } = readConfig(raw);
  if (problem) say(problem);
  const port = await openPort(ctx, inboxProjection);
  const home = resolveDshHome();
  const store = new Store(
    config.piSessionDir ? resolve6(home, expandHomePath2(config.piSessionDir)) : join8(home, "pi-sessions")
  );
  const pool = new Pool({
    store,
    bundleDir: dirname5(fileURLToPath2(import.meta.url)),
    piPath: config.piPath || void 0,
    profile: ctx.get("profileContext")?.name,
    debug: config.debug ? say : void 0
  });
  const runtime = {
    ctx,
    config,
    problem,
    port,
    pool,
    store,
    catalog: new Catalog(pool, store),
    media: attachmentMedia(ctx),
    consent: new Consent(store, config.trustedTools),
    trust: new ProjectTrust(store, pool)
  };
  const factory = new Factory(runtime);
  ctx.effect(() => async () => {
    await factory.dispose();
    await pool.dispose();
    port.dispose();
  });
  const booted = ctx.get("profileContext")?.name === "web" ? ctx.loader.await() : Promise.resolve();
  if (!problem) booted.finally(() => pool.park()).catch((error) => say(messageOf(error)));
  for (const name of ["provider", "model"]) {
    ctx.systemPrompt.variable(name, ({ modelSelection, agent }) => (modelSelection ?? agent?.options)?.[name]);
  }
  await offerModels(runtime, factory);
  const sweep = (delayMs) => later(ctx, delayMs, () => {
    sweep(SWEEP_MS);
    return store.sweep(async (id2) => Boolean(await ctx.get("sessionPersistence")?.stat(id2)));
  });
  sweep(AFTER_BOOT_MS);
  return factory;
}
async function offerModels({ ctx, config, problem, catalog, media, pool, store }, { agents }) {
  new PiAdapter({
    catalog,
    media,
    listed: ({ provider, id: id2 }) => config.catalog || config.model === `${provider}/${id2}`,
    async complete(request, { sessionId = "", signal }) {
      const ask = async (pi2) => {
        await pi2.ready;
        return reply.parse(await pi2.peer.call("complete", request, signal));
      };
      const link = agents.get(sessionIdOf(sessionId))?.link;
      const pi = link?.live?.pi;
      return pi ? link.inUse(() => ask(pi)) : errand(pool, store, ask, signal);
    }
  }).register(ctx);
  guardSideRequests(ctx, config, (id2) => agents.get(id2)?.link.exposure);
  await overlayDefaultModel(ctx, store, config.model);
  const restored = await catalog.restore();
  const profile = ctx.get("profileContext")?.name;
  if (problem || profile === "headless") return;
  if (restored) later(ctx, AFTER_BOOT_MS, () => catalog.refresh());
  else if (profile === "web") void catalog.refresh();
  else await catalog.refresh();
}
function later(ctx, delayMs, chore) {
  ctx.effect(() => {
    const timer = setTimeout(() => chore().catch(() => {
    }), delayMs).unref();
    return () => clearTimeout(timer);
  });
}
export {
  start
};
