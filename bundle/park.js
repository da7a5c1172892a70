// Generated from src/ by "npm run build". Do not edit.

// src/companion/park.ts
import { enableCompileCache } from "node:module";
import { Socket } from "node:net";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

// src/protocol/companion-api.ts
var PIPE_KEY = /* @__PURE__ */ Symbol.for("dsh-inline-pi-agent.pipe");
var PARKED_KEY = /* @__PURE__ */ Symbol.for("dsh-inline-pi-agent.parked");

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

// src/companion/park.ts
var [packageDir = "", companion = ""] = process.argv.slice(2);
var bundled = (name) => join(packageDir, "dist", "bundle", name);
var parked = { folder: dirname(companion), awaited: false };
var pipe = new Socket({ fd: 3 });
var quit = () => process.exit(0);
var launched = new Promise((resolve) => {
  const feed = splitLines((line) => {
    pipe.off("data", feed).off("close", quit).pause();
    parked.awaited = true;
    resolve(JSON.parse(line));
  });
  pipe.on("data", feed).on("close", quit).on("error", quit);
});
enableCompileCache();
var pi = await import(pathToFileURL(bundled("index.js")).href);
Object.assign(globalThis, { [PARKED_KEY]: parked });
await pi.discoverAndLoadExtensions([companion], parked.folder, parked.folder);
Reflect.deleteProperty(globalThis, PARKED_KEY);
var { cwd, args } = await launched;
Object.assign(globalThis, { [PIPE_KEY]: pipe });
process.chdir(cwd);
process.argv = [process.execPath, bundled("cli.js"), ...args];
await import(pathToFileURL(bundled("cli.js")).href);
