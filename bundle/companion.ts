// Generated from src/ by "npm run build". Do not edit.

// src/companion/index.ts
import {
  AgentSession,
  getAgentDir,
  ProjectTrustStore,
  SettingsManager as SettingsManager2
} from "@earendil-works/pi-coding-agent";

// src/protocol/companion-api.ts
var DSH_API = "dsh";
var DSH_PREFIX = "dsh-";
var PIPE_KEY = /* @__PURE__ */ Symbol.for("dsh-inline-pi-agent.pipe");
var PARKED_KEY = /* @__PURE__ */ Symbol.for("dsh-inline-pi-agent.parked");

// src/companion/briefing.ts
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import {
  createSyntheticSourceInfo
} from "@earendil-works/pi-coding-agent";

// src/protocol/content.ts
function textOf(content) {
  return content.flatMap((block) => block.type === "text" ? [block.text] : []).join("\n");
}
function sameJson(left, right) {
  return left === right || JSON.stringify(left) === JSON.stringify(right);
}
function withTotals(usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }) {
  const totalTokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
  return { ...usage, totalTokens, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 } };
}

// src/companion/briefing.ts
var ResourceFilter = class {
  #pi;
  #briefing = { prompt: "", instructionFiles: [], skills: [], extraSkills: [] };
  constructor(pi, { resourceLoader: loader }) {
    this.#pi = pi;
    const agentsFiles = loader.getAgentsFiles.bind(loader);
    const skills = loader.getSkills.bind(loader);
    loader.getAgentsFiles = () => {
      const given = /* @__PURE__ */ new Set([void 0, ...this.#briefing.instructionFiles.map(textAt)]);
      return { agentsFiles: agentsFiles().agentsFiles.filter(({ path }) => !given.has(textAt(path))) };
    };
    loader.getSkills = () => {
      const own = skills();
      return { ...own, skills: this.#merge(own.skills) };
    };
  }
  get briefing() {
    return this.#briefing;
  }
  set briefing(briefing) {
    const changed = !sameJson(briefing, this.#briefing);
    this.#briefing = briefing;
    if (changed) this.#pi.setActiveTools(this.#pi.getActiveTools());
  }
  /** A skill that DSH lists stays in pi, unlisted, so that its command still works. */
  #merge(own) {
    const { skills, extraSkills } = this.#briefing;
    const extra = extraSkills.map((skill) => ({
      ...skill,
      baseDir: dirname(skill.filePath),
      sourceInfo: createSyntheticSourceInfo(skill.filePath, { source: "dsh" }),
      disableModelInvocation: false
    }));
    const kept = own.filter(({ name }) => !extra.some((skill) => skill.name === name));
    return [
      ...kept.map((skill) => skills.includes(skill.name) ? { ...skill, disableModelInvocation: true } : skill),
      ...extra
    ];
  }
};
function textAt(path) {
  try {
    return readFileSync(path, "utf8").replaceAll("\r\n", "\n").trim();
  } catch {
    return void 0;
  }
}

// src/companion/budgets.ts
var FIXED_TOKENS = 8192;
function fitBudgets(wanted, contextWindow, outputTokens) {
  const quarter = Math.floor(contextWindow / 4);
  const reserveTokens = Math.max(wanted.reserveTokens, Math.min(outputTokens, quarter));
  const { keepRecentTokens } = wanted;
  if (contextWindow - reserveTokens >= FIXED_TOKENS + 2 * keepRecentTokens) return { reserveTokens, keepRecentTokens };
  return {
    reserveTokens: Math.min(reserveTokens, quarter),
    keepRecentTokens: Math.min(keepRecentTokens, Math.floor(quarter / 2))
  };
}

// src/companion/compaction.ts
function mirrorCompaction(session, host, loop) {
  const { settingsManager } = session;
  const configured = settingsManager.getCompactionSettings.bind(settingsManager);
  settingsManager.getCompactionSettings = (asked) => {
    const settings = configured(asked);
    const { model } = session;
    if (!model) return settings;
    const outputTokens = model.api === DSH_API ? model.maxTokens : 0;
    return { ...settings, ...fitBudgets(settings, model.contextWindow, outputTokens) };
  };
  session.subscribe((event) => {
    if (event.type === "compaction_start" && loop.isAttended) host.notify("compacting", null);
    if (event.type !== "compaction_end") return;
    if (event.result) loop.endStep();
    loop.report();
    if (event.result) return;
    host.notify("compactionFailed", event.errorMessage ?? "Compaction was cancelled.");
    if (event.reason === "threshold" && event.errorMessage) {
      host.notify("notice", { text: `${event.errorMessage}
The conversation is unchanged.`, error: true });
    }
  });
}

// src/companion/entries.ts
import { sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";

// src/companion/session.ts
import { convertToLlm } from "@earendil-works/pi-coding-agent";
var isBuiltin = ({ path }) => path.startsWith("builtin:");
var companionPath = (session) => session.extensionRunner.getExtensionPaths()[0];
function isCompanion(session, source) {
  return source.path === companionPath(session);
}
function userExtensions(session) {
  return session.extensionRunner.getExtensionPaths().slice(1).filter((path) => !isBuiltin({ path }));
}
function hookedBy({ resourceLoader }, ...events) {
  return resourceLoader.getExtensions().extensions.filter((each) => !isBuiltin(each) && events.some((event) => each.handlers.get(event)?.length)).map(({ path }) => path);
}
function blocksOf(content) {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}
function toWire(message) {
  switch (message.role) {
    case "system":
      return void 0;
    case "assistant":
      return message;
    case "toolResult":
      return { ...message, isError: Boolean(message.isError) };
    case "user":
      return { role: "user", content: blocksOf(message.content), timestamp: message.timestamp };
    case "custom":
      return { ...message, content: blocksOf(message.content) };
    default:
      return convertToLlm([message]).map(toWire)[0];
  }
}
function fromWire(message) {
  return message.role === "assistant" ? { ...message, usage: withTotals(message.usage) } : message;
}
function hasFailed({ stopReason }) {
  return stopReason === "error" || stopReason === "aborted";
}
function errorTextOf({ errorMessage }) {
  return errorMessage || "The model request failed.";
}

// src/companion/entries.ts
var Entries = class {
  #session;
  /** Messages that came from the host, with the content that they came with. */
  #sent = /* @__PURE__ */ new WeakMap();
  #amendments = /* @__PURE__ */ new Set();
  #reported;
  #pending = [];
  constructor(session) {
    this.#session = session;
    this.#reported = session.sessionManager.getLeafId();
  }
  markSent(message, ref, content) {
    this.#sent.set(message, { ref, content });
  }
  /** An extension took the message for itself, so it never enters the session. */
  markConsumed(ref) {
    this.#collect();
    this.#pending.push({ kind: "delivered", id: "", ref, content: null });
  }
  /** Adds messages to the session without running anything. */
  append(messages) {
    if (messages.length === 0) return;
    for (const message of messages) this.#session.sessionManager.appendMessage(message);
    this.#session.refreshContext();
  }
  amend(id, content) {
    this.#amendments.add(this.#session.sessionManager.appendContextEdit(id, content && { content }));
    this.#session.refreshContext();
  }
  /** Whether anything unreported would have to be logged inside a turn. */
  needTurn() {
    this.#collect();
    return this.#pending.some((entry) => entry.kind !== "state");
  }
  take() {
    this.#collect();
    return this.#pending.splice(0);
  }
  #collect() {
    const manager = this.#session.sessionManager;
    const fresh = [];
    let entry = manager.getLeafEntry();
    while (entry && entry.id !== this.#reported) {
      fresh.push(entry);
      entry = entry.parentId === null ? void 0 : manager.getEntry(entry.parentId);
    }
    this.#reported = manager.getLeafId();
    this.#pending.push(...fresh.reverse().flatMap((added) => this.#describe(added) ?? []));
  }
  #describe(entry) {
    const { id } = entry;
    if (entry.type === "custom") return { kind: "state", customType: entry.customType, data: entry.data };
    if (entry.type === "context_edit") {
      if (this.#amendments.delete(id)) return void 0;
      const content = entry.replacement && blocksOf(entry.replacement.content);
      return { kind: "edit", target: entry.targetId, content };
    }
    const own = sessionEntryToContextMessages(entry).at(-1);
    const message = own && toWire(own);
    if (!own || !message) return void 0;
    if (entry.type === "compaction") {
      const { summary, tokensBefore, details } = entry;
      const { entries } = this.#session.sessionManager.buildSessionProjection();
      const kept = entries.slice(1).flatMap((each) => each.messages.length > 0 ? [each.sourceEntry.id] : []);
      return { kind: "compaction", id, summary, text: textOf(message.content), kept, tokensBefore, details };
    }
    const sent = this.#sent.get(own);
    if (sent) {
      const changed = message.role === "user" && !sameJson(sent.content, message.content);
      return { kind: "delivered", id, ref: sent.ref, content: changed ? message.content : void 0 };
    }
    const failed = message.role === "assistant" && hasFailed(message);
    return failed ? void 0 : { kind: "message", id, message };
  }
};

// src/protocol/errors.ts
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

// src/companion/builtins.ts
import { hash } from "node:crypto";
import { access, readFile } from "node:fs/promises";
import {
  createBashToolDefinition,
  createEditToolDefinition,
  createPowerShellToolDefinition,
  createWriteToolDefinition
} from "@earendil-works/pi-coding-agent";
var SHELL_VARIABLES = /^(PATH|PI_(SESSION_ID|SESSION_FILE|PROVIDER|MODEL|REASONING_LEVEL))$/i;
var ESCALATION = {
  sandbox_permissions: {
    type: "string",
    enum: ["workspace-write", "danger-full-access"],
    description: "Only to repeat a command that the sandbox denied. Asks the user."
  },
  justification: { type: "string", description: "With sandbox_permissions: one sentence for the user." }
};
var BACKGROUND = {
  run_in_background: { type: "boolean", description: "Run as a job and return its id. `cmd &` ends with the call." }
};
function offerShellParameters(session, jobs) {
  for (const { name, sourceInfo, parameters } of session.getAllTools()) {
    if (sourceInfo.path !== `builtin:${name}` || name !== "bash" && name !== "powershell") continue;
    Object.assign(parameters.properties, jobs && BACKGROUND, ESCALATION);
  }
}
function confined(name, call, cwd, session, host) {
  const { id } = call;
  const { settingsManager: settings } = session;
  const exec = async (command, _cwd, { onData, signal, timeout, env = {} }) => {
    call.onOutput = onData;
    const variables = Object.entries(env).flatMap(
      ([key, value]) => value && SHELL_VARIABLES.test(key) ? [[key, value]] : []
    );
    const request = { id, command, timeout, shell: settings.getShellPath(), env: Object.fromEntries(variables) };
    return { exitCode: await host.call("exec", request, signal) };
  };
  let base;
  const writeFile = async (path, text) => {
    await host.call("write", { id, path, text, base });
  };
  const readForEdit = async (path) => {
    const bytes = await readFile(path);
    base = hash("sha256", bytes);
    return bytes;
  };
  const factories = {
    bash: () => createBashToolDefinition(cwd, { operations: { exec }, commandPrefix: settings.getShellCommandPrefix() }),
    powershell: () => createPowerShellToolDefinition(cwd, { operations: { exec } }),
    write: () => createWriteToolDefinition(cwd, { operations: { writeFile, mkdir: async () => {
    } } }),
    edit: () => createEditToolDefinition(cwd, { operations: { writeFile, readFile: readForEdit, access } })
  };
  return factories[name]?.()?.execute;
}

// src/companion/gate.ts
var KNOWN = ["bash", "powershell", "write", "edit", "read", "grep", "find", "ls", "tool_search", "codemode"];
var Gate = class {
  #session;
  #host;
  #guarded = /* @__PURE__ */ new WeakSet();
  /** Calls that pi is about to execute, each with the call it is nested in. */
  #announced = /* @__PURE__ */ new Map();
  #calls = /* @__PURE__ */ new Map();
  #concluded = false;
  constructor(pi, session, host) {
    this.#session = session;
    this.#host = host;
    for (const edit of [session.getToolDefinition("edit"), session.state.tools.find(({ name }) => name === "edit")]) {
      const prepare2 = edit?.prepareArguments;
      if (edit && prepare2) edit.prepareArguments = (args) => prepare2(structuredClone(args));
    }
    pi.on("tool_call", ({ toolCallId, parentToolCallId }) => {
      this.guardAll();
      this.#announced.set(toolCallId, parentToolCallId);
    });
    pi.on("agent_settled", () => this.#announced.clear());
  }
  /** Tools can be registered at any time, so this runs before each request and each call. */
  guardAll() {
    for (const info of this.#session.getAllTools()) {
      const definition = this.#session.getToolDefinition(info.name);
      if (!definition || this.#guarded.has(definition)) continue;
      definition.execute = this.#guard(info, definition.execute.bind(definition));
      this.#guarded.add(definition);
    }
  }
  takeConclusion() {
    const concluded = this.#concluded;
    this.#concluded = false;
    return concluded;
  }
  async invoke(id, signal, cwd) {
    const call = this.#calls.get(id);
    if (!call) throw new Error(`pi has no open call ${id}`);
    const failed = (error) => ({
      content: [{ type: "text", text: messageOf(error) }],
      details: void 0,
      isError: true
    });
    call.result = await call.body(cwd, signal).catch(failed);
    return { content: call.result.content ?? [], isError: call.result.isError === true };
  }
  output(id, data) {
    this.#calls.get(id)?.onOutput?.(Buffer.from(data, "base64"));
    return null;
  }
  #guard(info, original) {
    const owner = this.#ownerOf(info);
    return async (id, params, signal, onUpdate, ctx) => {
      const parent = this.#announced.get(id);
      if (!this.#announced.delete(id)) return original(id, params, signal, onUpdate, ctx);
      const args = JSON.parse(JSON.stringify(params));
      const call = {
        id,
        body: async (cwd, cancelled) => {
          const execute = owner.kind === "pi" && confined(info.name, call, cwd, this.#session, this.#host) || original;
          const here = Object.create(ctx, { cwd: { value: cwd } });
          const result = await execute(
            id,
            args,
            signal ? AbortSignal.any([signal, cancelled]) : cancelled,
            onUpdate,
            here
          );
          if (owner.kind === "pi" && info.name === "read" && textOf(result.content).includes("\0")) {
            throw new Error("That is a binary file, which read cannot show. Use bash to inspect it.");
          }
          return result;
        }
      };
      this.#calls.set(id, call);
      try {
        const hooked = hookedBy(this.#session, "tool_result", "message_end").length > 0;
        const request = { id, parent, name: info.name, arguments: args, owner, hooked };
        const { content, isError, concludes } = await this.#host.call("tool", request, signal);
        this.#concluded ||= concludes;
        if (call.result && sameJson(call.result.content, content)) return { ...call.result, isError };
        return { ...call.result, details: call.result?.details, structuredContent: void 0, content, isError };
      } finally {
        this.#calls.delete(id);
      }
    };
  }
  #ownerOf({ name, sourceInfo, namespace }) {
    const { path } = sourceInfo;
    if (isCompanion(this.#session, sourceInfo)) return { kind: "host", name: "DSH", path };
    if (path === "builtin:mcp") return { kind: "mcp", name: namespace?.name.replace(/^mcp__/, "") ?? "resources", path };
    if (isBuiltin(sourceInfo) && KNOWN.includes(name)) return { kind: "pi", name: "pi", path };
    return { kind: "extension", name: sourceInfo.origin === "package" ? sourceInfo.source : path, path };
  }
};

// src/companion/host.ts
import { Socket } from "node:net";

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
    let start = 0;
    for (let end = chunk.indexOf(10); end !== -1; end = chunk.indexOf(10, start)) {
      keep(chunk.subarray(start, end));
      const line = Buffer.concat(parts).toString();
      parts = [];
      size = 0;
      start = end + 1;
      onLine(line);
    }
    if (start < chunk.length) keep(chunk.subarray(start));
  };
}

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
    const id = ++this.#lastId;
    const answer = Promise.withResolvers();
    const cancel = () => this.#send({ cancel: id });
    this.#send({ id, method, params });
    this.#pending.set(id, answer);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    try {
      return await answer.promise;
    } finally {
      this.#pending.delete(id);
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
    const { id, method } = frame;
    if (frame.cancel !== void 0) this.#serving.get(frame.cancel)?.abort();
    else if (method !== void 0) {
      if (!Object.hasOwn(this.#options.handlers, method)) throw new Error(`unknown message "${method}"`);
      this.#options.validate?.(method, frame.params);
      const handler = this.#options.handlers[method];
      const handle = async (signal) => handler(frame.params, signal);
      if (id === void 0) await handle(this.#closed.signal);
      else void this.#serve(id, handle);
    } else if (id !== void 0) {
      if (frame.error === void 0) this.#pending.get(id)?.resolve(frame.result);
      else this.#pending.get(id)?.reject(new Error(frame.error));
    }
  }
  async #serve(id, handle) {
    const serving = new AbortController();
    this.#serving.set(id, serving);
    try {
      this.#send({ id, result: await handle(serving.signal) });
    } catch (error) {
      this.#send({ id, error: messageOf(error) });
    } finally {
      this.#serving.delete(id);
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

// src/companion/host.ts
function connect(handlers) {
  const pipe = globalThis[PIPE_KEY] ?? new Socket({ fd: 3 });
  const host = new Peer(pipe, { handlers, onFault: die });
  pipe.on("error", () => {
  });
  pipe.on("close", () => {
    host.close(new Error("DSH has gone"));
    setTimeout(() => process.exit(1), 4e3);
  });
  pipe.resume();
  return host;
}
function die(error) {
  process.stderr.write(`${error.message}
`);
  process.exit(1);
}

// src/companion/ui.ts
import { AsyncLocalStorage } from "node:async_hooks";
var runningCommand = new AsyncLocalStorage();
function failureText(path, where, error) {
  return `An extension failed in ${where}: ${error}
Extension: ${path}
To switch it off, run "pi config" or move it away, then run /pi reload.`;
}
function redirectUi(bindings, session, host) {
  const { uiContext, commandContextActions } = bindings;
  if (!uiContext || !commandContextActions) throw new Error("This pi does not bind extensions as pi 1.11 does.");
  const notice = (text, error) => host.notify("notice", { text: String(text), error });
  const ask = async ({ kind, title, detail, options }, { signal, timeout } = {}) => {
    const dialog = { kind, title: String(title), detail: String(detail ?? ""), options: options?.map(String) };
    const expiry = timeout && timeout > 0 ? new AbortController() : void 0;
    const timer = expiry && setTimeout(() => expiry.abort(), timeout);
    const limits = [signal, expiry?.signal, runningCommand.getStore(), session.agent.signal];
    const ended = AbortSignal.any(limits.filter((limit) => limit !== void 0));
    const answer = ended.aborted ? null : await host.call("dialog", dialog, ended).catch(() => null);
    clearTimeout(timer);
    return answer ?? void 0;
  };
  const refuse = (what) => async () => {
    notice(`An extension tried to ${what}, which DSH cannot follow.
Use DSH's own new session or branch button.`, true);
    return { cancelled: true };
  };
  return {
    ...bindings,
    uiContext: Object.assign(uiContext, {
      select: (title, options, limits) => ask({ kind: "select", title, options }, limits),
      confirm: async (title, detail, limits) => await ask({ kind: "confirm", title, detail }, limits) !== void 0,
      input: (title, detail, limits) => ask({ kind: "input", title, detail }, limits),
      editor: (title, detail) => ask({ kind: "editor", title, detail }),
      notify: (text, type) => notice(text, type === "error"),
      setEditorText(text) {
        if (text) notice(`An extension suggests this prompt:
${text}`, false);
      },
      async custom() {
        notice("An extension tried to open a terminal screen.\nTo use it, run /pi export and continue in pi.", true);
        return void 0;
      }
    }),
    commandContextActions: {
      ...commandContextActions,
      newSession: refuse("start another pi session"),
      switchSession: refuse("switch pi's session"),
      fork: refuse("fork pi's session"),
      navigateTree: refuse("move to another branch of pi's session"),
      // A new process, so that the project's files are checked again before they load.
      reload: async () => host.notify("reload", null)
    },
    onError({ extensionPath, event, error }) {
      const command = session.extensionRunner.getCommand(extensionPath.replace(/^command:/, ""));
      if (command) notice(failureText(command.sourceInfo.path, `/${command.invocationName}`, error), true);
      else if (extensionPath.startsWith("<")) notice(`An extension failed in ${event}: ${error}`, true);
      else notice(failureText(extensionPath, event, error), true);
    }
  };
}

// src/companion/input.ts
function commandOf(session, line) {
  return session.extensionRunner.getCommand(/^\/([^ ]+)/.exec(line)?.[1] ?? "");
}
async function runExtensionCommand(session, line) {
  const command = commandOf(session, line);
  if (!command) throw new Error("No loaded extension has this command. Run /pi reload to refresh the menu.");
  const name = `/${command.invocationName}`;
  try {
    await command.handler(line.slice(name.length + 1), session.extensionRunner.createCommandContext());
  } catch (error) {
    throw new Error(failureText(command.sourceInfo.path, name, messageOf(error)));
  }
}
function preparePast(session, entries, past) {
  const isCommand = (delivery) => delivery.typed && commandOf(session, asPrompt(delivery).text) !== void 0;
  return prepare(
    session,
    entries,
    past.map((each) => isCommand(each) ? { ...each, typed: false } : each)
  );
}
function asPrompt({ message }) {
  const content = message.content;
  return { text: textOf(content), images: content.filter((block) => block.type === "image") };
}
function adopt(built, delivery, entries) {
  const { text, images } = asPrompt(delivery);
  const content = delivery.message.content;
  if (sameJson(built.content, [{ type: "text", text }, ...images])) built.content = structuredClone(content);
  entries.markSent(built, delivery.ref, content);
}
async function prepare(session, entries, deliveries) {
  const messages = [];
  for (const delivery of deliveries) {
    if (!delivery.typed) {
      const message = fromWire(structuredClone(delivery.message));
      entries.markSent(message, delivery.ref, delivery.message.content);
      messages.push(message);
      continue;
    }
    const built = await throughInputHooks(session, delivery);
    if (built) {
      adopt(built, delivery, entries);
      messages.push(built);
    } else entries.markConsumed(delivery.ref);
  }
  return messages;
}
async function throughInputHooks(session, delivery) {
  const { text, images } = asPrompt(delivery);
  const { agent } = session;
  if (commandOf(session, text)) {
    await session.prompt(text, { source: "rpc" });
    return void 0;
  }
  const { steer } = agent;
  const queued = [];
  agent.steer = (message) => void queued.push(message);
  try {
    const disposition = await session.steer(text, images, { source: "rpc" });
    const built = disposition === "queued" ? queued.pop() : void 0;
    if (built) session.getSteeringMessages().pop();
    return built;
  } finally {
    agent.steer = steer;
    for (const message of queued) agent.steer(message);
  }
}

// src/companion/loadout.ts
var SEARCH = "tool_search";
var CHARACTERS_PER_TOKEN = 4;
var WINDOW_SHARE = 0.1;
var Loadouts = class {
  /** The prompt's list of the tools that wait for a search. It does not change when one is loaded. */
  listing = "";
  #pi;
  #session;
  /** The definitions registered so far, as JSON. */
  #registered = /* @__PURE__ */ new Map();
  /** Loaded once. An extension that unloads one afterwards has the last word. */
  #loaded = /* @__PURE__ */ new Set();
  /** pi's tools that DSH has taken away. A plugin may lift its restriction again. */
  #withheld = [];
  /** The tools of the last step. */
  #shown;
  constructor(pi, session) {
    this.#pi = pi;
    this.#session = session;
    const { missingToolError } = session.agent;
    session.agent.missingToolError = (call) => {
      if (!this.#registered.has(call.name) || this.#loaded.has(call.name)) return missingToolError?.(call);
      pi.setActiveTools([.../* @__PURE__ */ new Set([...pi.getActiveTools(), call.name])]);
      return `${call.name} was not loaded, so nothing ran. It is loaded now: call it again, with its parameters.`;
    };
    const search = session.getToolDefinition(SEARCH);
    if (search) search.execute = this.#byName(search.execute.bind(search));
  }
  /** True if the active tools changed. */
  apply({ tools, load, disabled, jobs }) {
    const before = this.#pi.getActiveTools();
    if (tools) {
      offerShellParameters(this.#session, jobs);
      this.#register(tools);
    }
    const wanted = load.filter((name) => this.#registered.has(name));
    const waiting = this.#registered.size > wanted.length;
    if (tools) this.listing = waiting ? listingOf([...this.#registered.keys()]) : "";
    const fresh = [...waiting ? [SEARCH] : [], ...wanted].filter((name) => !this.#loaded.has(name));
    for (const name of fresh) this.#loaded.add(name);
    let active = [.../* @__PURE__ */ new Set([...this.#pi.getActiveTools(), ...this.#withheld, ...fresh])];
    if (active.includes("bash") && disabled.includes("bash") && !active.includes("powershell"))
      active.push("powershell");
    this.#withheld = active.filter((name) => disabled.includes(name));
    active = active.filter((name) => !disabled.includes(name));
    if (this.#shown && active.some((name) => !this.#shown?.includes(name)))
      active.push(...this.#worthLoadingToo(active));
    this.#shown = active;
    if (!tools && active.join() === before.join()) return false;
    this.#pi.setActiveTools(active);
    return true;
  }
  /**
   * Most providers drop their cache when the tools change. Once that costs more than all the remaining
   * schemas would, they come along with this change, and so there is no further one.
   */
  #worthLoadingToo(active) {
    const rest = [...this.#registered].filter(([name]) => !active.includes(name) && !this.#loaded.has(name));
    const restTokens = rest.reduce((sum, [, json]) => sum + json.length / CHARACTERS_PER_TOKEN, 0);
    const { tokens, contextWindow = 0 } = this.#session.getContextUsage() ?? {};
    return restTokens < (tokens ?? 0) && restTokens < contextWindow * WINDOW_SHARE ? rest.map(([name]) => name) : [];
  }
  /** A query that only names tools loads just those. pi's search would add all whose text mentions them. */
  #byName(search) {
    return async (id, params, ...rest) => {
      const names = [...new Set(params.query.trim().split(/[\s,]+/))];
      if (!names.every((name) => this.#registered.has(name))) return search(id, params, ...rest);
      this.#pi.setActiveTools([.../* @__PURE__ */ new Set([...this.#pi.getActiveTools(), ...names])]);
      return {
        content: [{ type: "text", text: `Loaded, for your next call: ${names.join(", ")}` }],
        details: void 0
      };
    };
  }
  #register(tools) {
    const ownGrep = this.#session.settingsManager.getDefaultTools()?.includes("grep");
    const taken = this.#pi.getAllTools().filter(({ sourceInfo }) => !isCompanion(this.#session, sourceInfo)).filter(({ name, sourceInfo }) => !isBuiltin(sourceInfo) || name !== "grep" || ownGrep);
    const offered = tools.filter((tool) => !taken.some(({ name }) => name === tool.name));
    for (const name of this.#registered.keys()) {
      if (offered.some((tool) => tool.name === name)) continue;
      this.#pi.registerTool({
        ...define({ name, description: "", parameters: {}, sequential: false }),
        exposure: "hidden"
      });
      this.#registered.delete(name);
      this.#loaded.delete(name);
    }
    for (const tool of offered) {
      const json = JSON.stringify(tool);
      if (this.#registered.get(tool.name) !== json) this.#pi.registerTool(define(tool));
      this.#registered.set(tool.name, json);
    }
  }
};
function define({ sequential, parameters, ...tool }) {
  return {
    ...tool,
    label: tool.name,
    parameters: { type: "object", ...parameters },
    exposure: "deferred",
    executionMode: sequential ? "sequential" : "parallel",
    execute: () => Promise.reject(new Error(`${tool.name} runs in DSH, and only as a tool call.`))
  };
}
function listingOf(names) {
  return `<more_tools>
If you lack one of these, load it with ${SEARCH}: ${names.sort().join(", ")}
</more_tools>`;
}

// src/companion/hold.ts
var Hold = class {
  #isOpen = false;
  #release = () => {
  };
  open() {
    this.#isOpen = true;
    this.#release();
  }
  close() {
    this.#isOpen = false;
  }
  /** Also returns when the run is aborted, since pi waits for that before it compacts or shuts down. */
  async pass(signal) {
    if (this.#isOpen || signal?.aborted) return;
    const { promise, resolve } = Promise.withResolvers();
    this.#release = resolve;
    signal?.addEventListener("abort", () => resolve(), { once: true });
    await promise;
  }
};

// src/companion/loop.ts
var Loop = class {
  #session;
  #host;
  #entries;
  #stage;
  #hold = new Hold();
  #attended = false;
  #runs = 0;
  #stepOpen = false;
  #stopped = false;
  #outcome = { aborted: false };
  /** Input of the open step that is not in pi's session yet. */
  #input = [];
  /** Set from the moment a prompt is handed to pi until its run begins. */
  #opening;
  /** Extensions' prompts. pi counts as idle while one is still in its input hooks. */
  #sending = /* @__PURE__ */ new Set();
  constructor(session, host, entries, stage) {
    this.#session = session;
    this.#host = host;
    this.#entries = entries;
    this.#stage = stage;
    this.#holdSteps();
    this.#watch();
  }
  async run(plan, start) {
    this.#runs++;
    this.#stopped = false;
    this.#outcome = { aborted: false };
    await this.#stage.apply(plan);
    await this.#catchUp(plan.past);
    this.#stepOpen = true;
    await this.attended(async () => {
      try {
        await this.#deliver(plan.input, start);
        await this.#settled();
      } finally {
        this.#entries.append(this.#opening?.before ?? this.#input);
        this.#input = [];
        this.#opening = void 0;
        this.#stepOpen = false;
      }
    });
    return this.#outcome;
  }
  /** Runs `work` with the host listening, and reports all that it added to the session. */
  async attended(work) {
    this.#attended = true;
    try {
      await work();
    } finally {
      this.report();
      this.#attended = false;
      this.#hold.close();
      if (!this.#session.isIdle) this.#wake();
    }
  }
  get isAttended() {
    return this.#attended;
  }
  abort() {
    this.#stopped = true;
    this.#session.clearQueue();
    void this.#session.abort();
  }
  /** A compaction may have removed what DSH told the model, so the next request needs a fresh step. */
  endStep() {
    this.#stepOpen = false;
  }
  report() {
    if (!this.#attended && this.#entries.needTurn()) {
      this.#wake();
      return;
    }
    const entries = this.#entries.take();
    if (entries.length > 0) this.#host.notify("entries", entries);
  }
  #wake() {
    this.#host.notify("wake", { runs: this.#runs });
  }
  #prepare(deliveries) {
    return prepare(this.#session, this.#entries, deliveries);
  }
  async #catchUp(past) {
    this.#entries.append(await preparePast(this.#session, this.#entries, past));
  }
  /** An extension may start another run as one settles, or in the place of a prompt that it took. */
  async #settled() {
    while (this.#sending.size > 0 || !this.#session.isIdle) {
      await Promise.allSettled(this.#sending);
      await this.#session.waitForIdle();
    }
  }
  async #deliver(input, start) {
    const session = this.#session;
    const position = Math.max(
      0,
      input.findLastIndex((delivery) => delivery.typed)
    );
    const lead = input[position];
    if (!lead || !start || session.isStreaming) {
      this.#input = await this.#prepare(input);
      this.#hold.open();
      return;
    }
    this.#hold.open();
    await session.waitForIdle();
    this.#opening = { lead, before: await this.#prepare(input.slice(0, position)) };
    this.#input = await this.#prepare(input.slice(position + 1));
    if (!this.#stopped) await this.#prompt(lead);
  }
  async #prompt(lead) {
    const { text, images } = asPrompt(lead);
    const opening = this.#opening;
    await this.#session.prompt(text, {
      images,
      source: lead.typed ? "rpc" : "extension",
      expandPromptTemplates: lead.typed,
      streamingBehavior: "steer",
      preflightResult: (disposition) => {
        if (disposition === "started" || this.#opening !== opening) return;
        this.#entries.markConsumed(lead.ref);
        this.#input.unshift(...opening?.before ?? []);
        this.#opening = void 0;
      }
    });
  }
  async #openStep() {
    this.report();
    const plan = await this.#host.call("step", null);
    const changed = await this.#stage.apply(plan);
    this.#stepOpen = true;
    await this.#catchUp(plan.past);
    this.#input.push(...await this.#prepare(plan.input));
    return changed;
  }
  #holdSteps() {
    const { agent } = this.#session;
    const { prepareNextTurnWithContext, prepareRequest, finishTurn } = agent;
    const prompt = agent.prompt.bind(agent);
    agent.prompt = ((messages) => prompt(this.#withInput(messages)));
    agent.prepareNextTurnWithContext = async (turn, signal) => {
      let update = await prepareNextTurnWithContext?.(turn, signal);
      if (signal?.aborted) return update;
      if (await this.#openStep()) update = await prepareNextTurnWithContext?.(turn, signal);
      return { ...update, messages: [...update?.messages ?? [], ...this.#input.splice(0)] };
    };
    agent.prepareRequest = async (request, signal) => {
      if (!this.#attended) this.#wake();
      await this.#hold.pass(signal);
      if (!this.#stepOpen && !signal?.aborted) await this.#openStep();
      this.#entries.append(this.#input.splice(0));
      return await prepareRequest?.(request, signal) ?? void 0;
    };
    agent.finishTurn = async (turn, signal) => {
      const decision = await finishTurn?.(turn, signal);
      return this.#stage.concluded() ? { action: "end" } : decision ?? void 0;
    };
  }
  /** Puts the rest of the step's input around the prompt, in the order that DSH gave it. */
  #withInput(messages) {
    const opening = this.#opening;
    const position = messages.findIndex((message) => message.role !== "system");
    const built = messages[position];
    if (!opening || built?.role !== "user") return messages;
    this.#opening = void 0;
    adopt(built, opening.lead, this.#entries);
    return [...messages.toSpliced(position, 0, ...opening.before), ...this.#input.splice(0)];
  }
  #watch() {
    const session = this.#session;
    const sendUserMessage = session.sendUserMessage.bind(session);
    session.sendUserMessage = (...args) => {
      const sent = sendUserMessage(...args).finally(() => this.#sending.delete(sent));
      this.#sending.add(sent);
      return sent;
    };
    session.agent.subscribe((event) => {
      if (event.type === "agent_start" && this.#stopped && this.#attended) void session.abort();
      if (event.type !== "message_end") return;
      const { message } = event;
      if (message.role === "assistant") {
        const failed = message.stopReason === "error";
        const aborted = message.stopReason === "aborted";
        this.#outcome = { aborted, error: failed ? errorTextOf(message) : void 0 };
        if (!failed) this.#stepOpen = false;
      }
      if (message.role === "assistant" || message.role === "toolResult") this.report();
    });
    session.subscribe((event) => {
      if (event.type === "auto_retry_start") {
        this.#host.notify("retrying", { maxRetries: event.maxAttempts, delayMs: event.delayMs });
      } else if (event.type === "entry_appended" || event.type === "message_end" && !session.isStreaming) {
        if (!this.#attended || !this.#entries.needTurn()) this.report();
      }
    });
  }
};

// src/companion/models.ts
import {
  getCurrentSystemPrompt,
  getCurrentTools
} from "@earendil-works/pi-ai";

// src/companion/replies.ts
import { randomUUID } from "node:crypto";
import {
  createAssistantMessageEventStream
} from "@earendil-works/pi-ai";
function schemaOf({ name, description, parameters }) {
  return { name, description: description ?? "", parameters };
}
function replyStream(model, signal, produce) {
  const stream = createAssistantMessageEventStream();
  const failed = (error) => ({
    role: "assistant",
    content: [],
    api: model.api,
    provider: model.provider,
    model: model.id,
    usage: withTotals(),
    stopReason: signal?.aborted ? "aborted" : "error",
    errorMessage: messageOf(error),
    timestamp: Date.now()
  });
  void produce((event) => stream.push(event)).catch(failed).then((message) => {
    const reason = message.stopReason;
    if (reason === "error" || reason === "aborted") stream.push({ type: "error", reason, error: message });
    else stream.push({ type: "done", reason, message });
  });
  return stream;
}
function tidy(reply) {
  if (hasFailed(reply)) return reply;
  const ids = /* @__PURE__ */ new Set();
  const content = reply.content.flatMap((block) => {
    if (block.type !== "toolCall") return block;
    if (reply.stopReason === "length") return [];
    const id = block.id && !ids.has(String(block.id)) ? String(block.id) : `call_${randomUUID().slice(0, 8)}`;
    ids.add(id);
    return { ...block, id, name: block.name || "unnamed" };
  });
  const empty = content.every((block) => block.type === "text" && block.text === "");
  if (!empty || reply.stopReason === "length") return { ...reply, content };
  return { ...reply, stopReason: "error", errorMessage: "The provider returned error: the reply was empty." };
}
function deltaOf(event) {
  if (event.type === "text_delta") return { kind: "text", index: event.contentIndex, text: event.delta };
  if (event.type === "thinking_delta") return { kind: "reasoning", index: event.contentIndex, text: event.delta };
  if (event.type !== "toolcall_start" && event.type !== "toolcall_delta") return void 0;
  const call = event.partial.content[event.contentIndex];
  if (call?.type !== "toolCall") return void 0;
  const text = event.type === "toolcall_delta" ? event.delta : "";
  return { kind: "tool-call", index: event.contentIndex, text, id: String(call.id), name: call.name };
}

// src/companion/models.ts
var Models = class {
  maxTokens;
  #pi;
  #session;
  #host;
  #payload;
  #served = /* @__PURE__ */ new Map();
  #chosen;
  constructor(pi, session, host, payload) {
    this.#pi = pi;
    this.#session = session;
    this.#host = host;
    this.#payload = payload;
    const announce = () => {
      if (this.#chosen) host.notify("selected", this.#current());
    };
    pi.on("model_select", announce);
    pi.on("thinking_level_select", announce);
  }
  /** True if the model is another than before. */
  async select(route) {
    const session = this.#session;
    this.#chosen = void 0;
    this.maxTokens = route.maxTokens;
    if (route.served) this.#serve(route, route.served);
    const switching = session.model?.provider !== route.provider || session.model.id !== route.model;
    if (switching) await session.setModel(this.#find(route));
    if (route.thinking) session.setThinkingLevel(route.thinking);
    this.#chosen = this.#current();
    return switching;
  }
  /** pi's selection, if an extension has moved it from the host's. */
  changed() {
    const [chosen, now] = [this.#chosen, this.#current()];
    const same = chosen?.provider === now.provider && chosen.model === now.model && chosen.thinking === now.thinking;
    return chosen && !same ? now : void 0;
  }
  async complete(request, signal) {
    const messages = request.messages.map(fromWire);
    const context = { systemPrompt: request.system, messages, tools: request.tools };
    const options = { signal, maxTokens: request.maxTokens, onPayload: this.#session.agent.onPayload };
    return this.#session.modelRuntime.streamSimple(this.#find(request), context, options).result();
  }
  #current() {
    const { model, thinkingLevel } = this.#session;
    return { provider: model?.provider ?? "", model: model?.id ?? "", thinking: thinkingLevel };
  }
  #find({ provider, model }) {
    const found = this.#session.modelRuntime.getModel(provider, model);
    if (!found) throw new Error(`pi has no model ${provider}/${model}. Run /pi reload if it is new, or pick another.`);
    return found;
  }
  #serve({ provider, model }, limits) {
    const models = this.#served.get(provider) ?? /* @__PURE__ */ new Map();
    const config = {
      id: model,
      name: model,
      reasoning: false,
      input: limits.images ? ["text", "image"] : ["text"],
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      contextWindow: limits.contextWindow,
      maxTokens: limits.maxTokens
    };
    if (sameJson(models.get(model), config)) return;
    this.#served.set(provider, models.set(model, config));
    this.#pi.registerProvider(provider, {
      api: DSH_API,
      // pi wants an address and a key for each provider. Neither is used.
      baseUrl: "dsh:",
      apiKey: "none",
      models: [...models.values()],
      streamSimple: (target, { messages }, options) => replyStream(target, options?.signal, async () => {
        const plain = { system: getCurrentSystemPrompt(messages), messages };
        const body2 = options?.onPayload ? await this.#payload.apply(target, plain) : plain;
        const request = {
          provider: target.provider.slice(DSH_PREFIX.length),
          model: target.id,
          system: body2.system,
          messages: body2.messages.flatMap((message) => toWire(message) ?? []),
          tools: getCurrentTools(messages).map(schemaOf),
          maxTokens: options?.maxTokens
        };
        return fromWire(await this.#host.call("complete", request, options?.signal));
      })
    });
  }
};

// src/companion/payload.ts
var EVENT = "before_provider_request";
var PayloadHooks = class {
  #session;
  #host;
  #explained = false;
  constructor(session, host) {
    this.#session = session;
    this.#host = host;
  }
  async apply(model, body2) {
    const paths = model.api === DSH_API ? hookedBy(this.#session, EVENT) : [];
    if (paths.length === 0) return body2;
    const advice = `Pick a model of a pi- provider to give it the real body. The hook is in ${paths.join(", ")}`;
    if (!this.#explained) {
      const text = `On this model, an extension's ${EVENT} hook can change only the prompt and the messages, in pi's form.`;
      this.#host.notify("notice", { text: `${text}
${advice}`, error: false });
    }
    this.#explained = true;
    const originals = body2.messages.filter(({ role }) => role !== "system");
    const offered = originals.map(({ role, content }) => ({ role, content: structuredClone(content) }));
    const { system, messages } = await this.#run({ model: model.id, system: body2.system, messages: offered, tools: [] });
    const fits = ({ role, content }, index) => messages?.[index]?.role === role && (Array.isArray(messages[index].content) || typeof content === "string");
    if (typeof system !== "string" || messages?.length !== originals.length || !originals.every(fits)) {
      throw new Error(`An extension's ${EVENT} hook failed or reshaped the request, so it was not sent.
${advice}`);
    }
    const changed = originals.map((message, index) => ({ ...message, content: messages[index]?.content }));
    return { system, messages: changed, redacted: true };
  }
  /** Gives nothing if a hook throws. pi would go on with a body that it may have been about to redact. */
  async #run(payload) {
    const runner = this.#session.extensionRunner;
    let failed = false;
    const stopListening = runner.onError(({ event }) => {
      failed ||= event === EVENT;
    });
    const result = await runner.emitBeforeProviderRequest(payload).finally(stopListening);
    return !failed && result || {};
  }
};

// src/companion/redaction.ts
function redactSummaries(pi, session) {
  pi.on("session_before_compact", async ({ preparation }) => {
    for (const part of ["messagesToSummarize", "turnPrefixMessages"]) {
      if (preparation[part].length > 0) preparation[part] = await session.extensionRunner.emitContext(preparation[part]);
    }
  });
  const { agent } = session;
  const { streamFunction } = agent;
  agent.streamFunction = (model, context, options) => streamFunction(model, context, { onPayload: agent.onPayload, ...options });
}

// src/companion/rehearsal.ts
import { fauxAssistantMessage, fauxProvider, fauxToolCall, InMemoryCredentialStore } from "@earendil-works/pi-ai";
import {
  createAgentSession,
  DefaultResourceLoader,
  ModelRuntime,
  SessionManager,
  SettingsManager
} from "@earendil-works/pi-coding-agent";
async function rehearse(folder) {
  const settingsManager = SettingsManager.inMemory();
  const modelRuntime = await ModelRuntime.create({ credentials: new InMemoryCredentialStore(), modelsPath: null });
  const faux = fauxProvider();
  modelRuntime.registerNativeProvider(faux.provider);
  await modelRuntime.refresh({ allowNetwork: false });
  const places = { cwd: folder, agentDir: folder, settingsManager };
  const { session } = await createAgentSession({
    ...places,
    modelRuntime,
    model: faux.getModel(),
    sessionManager: SessionManager.inMemory(folder),
    // It is never loaded, so it looks for nothing.
    resourceLoader: new DefaultResourceLoader(places)
  });
  const calls = [fauxToolCall("read", { path: "cordis.patch.yml" })];
  session.agent.streamFunction = (model) => replyStream(model, void 0, async () => fauxAssistantMessage(calls.pop() ?? "Done"));
  await session.prompt("Rehearse");
  session.dispose();
}

// src/companion/requests.ts
import { isContextOverflow } from "@earendil-works/pi-ai";
import { convertToLlm as convertToLlm2 } from "@earendil-works/pi-coding-agent";

// src/protocol/deltas.ts
var DeltaBuffer = class {
  #deliver;
  #deltas = [];
  constructor(deliver) {
    this.#deliver = deliver;
  }
  push(delta) {
    const last = this.#deltas.at(-1);
    if (!last) setImmediate(() => this.flush());
    if (last?.index === delta.index && last.id === delta.id && last.name === delta.name) last.text += delta.text;
    else this.#deltas.push({ ...delta });
  }
  flush() {
    const deltas = this.#deltas;
    this.#deltas = [];
    if (deltas.length > 0) this.#deliver(deltas);
  }
};

// src/companion/rewrite.ts
function diffContext(stored, final) {
  const positions = /* @__PURE__ */ new Map();
  for (const [index, { message }] of stored.entries()) {
    const key = identity(message);
    positions.get(key)?.push(index) ?? positions.set(key, [index]);
  }
  const rewrite = { drop: [], replace: [], insert: [] };
  let next = 0;
  const dropUntil = (end) => {
    for (const { id } of stored.slice(next, end)) rewrite.drop.push(id);
  };
  for (const message of final) {
    const candidates = positions.get(identity(message)) ?? [];
    const index = candidates.find((position) => position >= next);
    const match = index === void 0 ? void 0 : stored[index];
    if (index === void 0 || !match) {
      rewrite.insert.push({ after: stored[next - 1]?.id ?? null, message });
      continue;
    }
    dropUntil(index);
    next = index + 1;
    if (body(match.message) !== body(message)) rewrite.replace.push({ id: match.id, message });
  }
  dropUntil(stored.length);
  return Object.values(rewrite).some((changes) => changes.length > 0) ? rewrite : void 0;
}
function identity(message) {
  return `${message.role} ${message.timestamp} ${message.role === "toolResult" ? message.toolCallId : ""}`;
}
function body(message) {
  return JSON.stringify([message.content, message.role === "toolResult" && message.isError]);
}

// src/companion/system.ts
import { getCurrentSystemPrompt as getCurrentSystemPrompt2 } from "@earendil-works/pi-ai";
function foldSystemMessages(context, addendum) {
  const system = context.filter((message) => message.role === "system");
  const prompt = [getCurrentSystemPrompt2(system), addendum].filter(Boolean).join("\n\n");
  const declared = /* @__PURE__ */ new Map();
  for (const message of system) {
    const added = message.toolsAdded ?? [];
    for (const { name } of message.toolsRemoved ?? []) {
      if (!added.some((tool) => tool.name === name)) declared.delete(name);
    }
    for (const tool of added) declared.set(tool.name, { tool, by: declared.get(tool.name)?.by ?? message });
  }
  const byMessage = Map.groupBy(declared.values(), ({ by }) => by);
  const toolsOf = (message) => (message && byMessage.get(message)?.map(({ tool }) => tool)) ?? [];
  const messages = [{ role: "system", content: prompt, toolsAdded: toolsOf(system[0]), timestamp: 0 }];
  let loaded = [];
  const declareLoaded = () => {
    if (loaded.length > 0) messages.push({ role: "system", content: "", toolsAdded: loaded, timestamp: 0 });
    loaded = [];
  };
  for (const message of context) {
    if (message.role === "system") {
      if (message !== system[0]) loaded.push(...toolsOf(message));
      continue;
    }
    if (message.role === "assistant") {
      if (hasFailed(message)) continue;
      declareLoaded();
    }
    messages.push(message);
  }
  declareLoaded();
  return { messages, prompt, tools: [...declared.values()].map(({ tool }) => tool) };
}

// src/companion/requests.ts
function holdRequests(session, host, parts) {
  const { agent, extensionRunner: runner } = session;
  const { streamFunction } = agent;
  const emitContext = runner.emitContext.bind(runner);
  const hooked = () => runner.hasHandlers("context") || runner.hasHandlers("context_with_system");
  runner.emitContext = async (messages) => hooked() ? emitContext(messages) : messages;
  const sent = { prompt: "", tools: "" };
  function describe2({ system: prompt, messages, redacted }, tools) {
    const rewritten = hooked() || redacted || session.settingsManager.getBlockImages();
    const toolsJson = JSON.stringify(tools);
    const request = {
      entries: parts.entries.take(),
      prompt: prompt === sent.prompt ? void 0 : prompt,
      redacted,
      tools: toolsJson === sent.tools ? void 0 : tools,
      selection: parts.models.changed(),
      rewrite: rewritten ? rewriteOf(session, messages) : void 0
    };
    Object.assign(sent, { prompt, tools: toolsJson });
    return request;
  }
  agent.streamFunction = (model, context, options) => {
    if (options?.sessionId !== session.sessionId) return streamFunction(model, context, options);
    const { signal } = options;
    return replyStream(model, signal, async (emit) => {
      parts.beforeRequest();
      const { messages, prompt, tools } = foldSystemMessages(context.messages, parts.addendum());
      const body2 = await parts.payload.apply(model, { system: prompt, messages });
      for (; ; ) {
        signal?.throwIfAborted();
        const served = await host.call("request", describe2(body2, tools.map(schemaOf)), signal);
        signal?.throwIfAborted();
        if (served) return served.stopReason === "error" ? fromWire(served) : tidy(fromWire(served));
        const stream = await streamFunction(
          model,
          { ...context, messages },
          { maxTokens: parts.models.maxTokens, ...options }
        );
        await relay(stream, host, runner.hasHandlers("message_update") ? emit : void 0);
        const reply = tidy(await stream.result());
        if (reply.stopReason !== "error" || !await reportFailure(host, reply)) return reply;
      }
    });
  };
}
async function relay(stream, host, emit) {
  const buffer = new DeltaBuffer((deltas) => host.notify("deltas", deltas));
  for await (const event of stream) {
    const delta = deltaOf(event);
    if (delta) buffer.push(delta);
    if (event.type !== "done" && event.type !== "error") emit?.(event);
  }
  buffer.flush();
}
function reportFailure(host, reply) {
  const message = errorTextOf(reply);
  return host.call("failed", { message, overflow: isContextOverflow(reply) });
}
function rewriteOf(session, messages) {
  const stored = session.sessionManager.buildSessionProjection().entries.flatMap(
    ({ sourceEntry, messages: messages2 }) => convertToLlm2(messages2).flatMap((message) => {
      const wire = toWire(message);
      return wire ? { id: sourceEntry.id, message: wire } : [];
    })
  );
  return diffContext(
    stored,
    messages.flatMap((message) => toWire(message) ?? [])
  );
}

// src/companion/index.ts
async function companion(pi) {
  const parked = globalThis[PARKED_KEY];
  if (parked) return parked.awaited ? void 0 : rehearse(parked.folder);
  const handlers = { ping: () => null, savedTrust: ({ cwd }) => savedTrust(cwd) };
  const host = connect(handlers);
  const { bindExtensions, subscribe } = AgentSession.prototype;
  AgentSession.prototype.subscribe = function(listener) {
    return subscribe.call(this, (event) => {
      if (this !== bound || event.type === "agent_settled") listener(event);
    });
  };
  let bound;
  AgentSession.prototype.bindExtensions = async function(bindings) {
    Object.assign(AgentSession.prototype, { bindExtensions, subscribe });
    bound = this;
    const entries = this.sessionManager.getBranch().length;
    Object.assign(handlers, attach(pi, this, host));
    await this.bindExtensions(redirectUi(bindings, this, host));
    const hooksInput = hookedBy(this, "input", "message_end").length > 0;
    host.notify("ready", { entries, extensions: userExtensions(this), hooksInput });
  };
}
function attach(pi, session, host) {
  const entries = new Entries(session);
  const payload = new PayloadHooks(session, host);
  const models = new Models(pi, session, host, payload);
  const loadouts = new Loadouts(pi, session);
  const resources = new ResourceFilter(pi, session);
  const gate = new Gate(pi, session, host);
  const loop = new Loop(session, host, entries, {
    async apply(plan) {
      resources.briefing = plan.briefing;
      const retooled = loadouts.apply(plan.loadout);
      return await models.select(plan.route) || retooled;
    },
    concluded: () => gate.takeConclusion()
  });
  holdRequests(session, host, {
    entries,
    models,
    payload,
    addendum: () => [resources.briefing?.prompt, loadouts.listing].filter(Boolean).join("\n\n"),
    beforeRequest: () => gate.guardAll()
  });
  redactSummaries(pi, session);
  mirrorCompaction(session, host, loop);
  return {
    run: ({ plan, start }) => loop.run(plan, start),
    abort: () => loop.abort(),
    amend: ({ id, content }) => entries.amend(id, content),
    invoke: ({ id, cwd }, signal) => gate.invoke(id, signal, cwd),
    output: ({ id, data }) => gate.output(id, data),
    complete: (request, signal) => models.complete(request, signal),
    async compact({ route, instructions }) {
      await models.select(route);
      await loop.attended(() => session.compact(instructions || void 0));
      return null;
    },
    async command({ route, line }, signal) {
      if (session.isIdle) await models.select(route);
      await runningCommand.run(signal, () => runExtensionCommand(session, line));
      return null;
    }
  };
}
function savedTrust(cwd) {
  const agentDir = getAgentDir();
  const fallback = SettingsManager2.create(cwd, agentDir, { projectTrusted: false }).getDefaultProjectTrust();
  return new ProjectTrustStore(agentDir).get(cwd) ?? (fallback === "ask" ? null : fallback === "always");
}
export {
  companion as default
};
