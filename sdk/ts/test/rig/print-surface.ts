// Prints the facts of every entry point in package.json, for .ci/check-api.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { surface } from "./surface.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as {
  exports: Record<string, { "evenstep-source": string | Record<string, string> }>;
};

// First, so that what the others pass on from them is named after them.
const entries = new Map([["core", ""], ["browser", ""]]);
for (const [path, { "evenstep-source": source }] of Object.entries(exports)) {
  if (typeof source === "string") entries.set(path.slice(2), join(root, source));
  else for (const [condition, file] of Object.entries(source)) entries.set(path.slice(2) + condition, join(root, file));
}

const config: unknown = ts.readConfigFile(join(root, "tsconfig.build.json"), (name) => ts.sys.readFile(name)).config;
const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
console.log([...surface(ts.createProgram([...entries.values()], options), entries)].join("\n"));
