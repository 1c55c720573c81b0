// Installs the packed package in an empty project, without a registry, and uses it as a game would.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const source = fileURLToPath(new URL("..", import.meta.url));
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
const modules = dirname(dirname(dirname(tsc)));
const project = mkdtempSync(join(tmpdir(), "evenstep-package-"));

function run(command: string, ...args: string[]): string {
  // Under `npm test` these would point npm back at the workspace.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name)));
  return execFileSync(command, args, { cwd: project, env, encoding: "utf8", stdio: "pipe" });
}

before(() => {
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  run("npm", "pack", source);
  const { dependencies } = JSON.parse(readFileSync(join(source, "package.json"), "utf8")) as { dependencies: object };
  run("npm", "pack", "--ignore-scripts", ...Object.keys(dependencies).map((name) => join(modules, name)));
  const tarballs = readdirSync(project).filter((name) => name.endsWith(".tgz"));
  run("npm", "install", "--offline", "--no-audit", ...tarballs.map((name) => `./${name}`));
});

after(() => rmSync(project, { recursive: true }));

test("in Node it dials TCP, and says what to install for WebSocket", () => {
  writeFileSync(
    join(project, "bot.js"),
    `import net from "node:net";
    import { Client } from "@evenstep/client";
    const server = net.createServer((socket) => socket.once("data", (bytes) => {
      console.log(bytes.toString("latin1", 0, 2));
      process.exit();
    }));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    const address = "://127.0.0.1:" + server.address().port;
    await new Client({ url: "ws" + address }).connect().catch((error) => console.log(error.message));
    await new Client({ url: "tcp" + address }).connect();`,
  );
  assert.match(run(process.execPath, "bot.js"), /npm install ws.*\nMG\n$/);
});

test("its types check a game without DOM or Node types", () => {
  writeFileSync(
    join(project, "game.ts"),
    `import { Client, defineRequest, jsonCodec } from "@evenstep/client";
    import "@evenstep/client/battle";
    import "@evenstep/client/core";
    import "@evenstep/client/replay";
    import "@evenstep/client/sealing";
    import "@evenstep/client/sim";
    import "@evenstep/client/snappy";
    import "@evenstep/client/wechat";
    import "@evenstep/client/world";
    import "@evenstep/client/zstd";
    const Length = defineRequest(0x01000101, jsonCodec<string>(), jsonCodec<number>());
    const client = new Client({ url: "ws://game.test" });
    export const length: Promise<number> = client.call(Length, "a");
    // @ts-expect-error The request is a string.
    client.call(Length, 1);
    // @ts-expect-error A request needs call.
    client.send(Length, "a");
    // @ts-expect-error The response is a number.
    export const text: Promise<string> = client.call(Length, "a");
    // @ts-expect-error What is marked as internal is left out.
    client.report(0);`,
  );
  const flags = "--strict --noEmit --lib es2020,es2022.error --target es2020 --module esnext --moduleResolution bundler";
  run(process.execPath, tsc, ...flags.split(" "), "game.ts");
});

test("a bundler finds the browser and WeChat builds, and keeps the UTF-8 fallback", () => {
  const bundle = (name: string) => {
    const stdin = { contents: `export { Client } from "${name}"`, resolveDir: project };
    return buildSync({ stdin, bundle: true, write: false, format: "esm" }).outputFiles[0]?.text ?? "";
  };
  assert.match(bundle("@evenstep/client"), /new WebSocket/);
  assert.doesNotMatch(bundle("@evenstep/client"), /@noble\/curves|fzstd|@stablelib/);
  assert.match(bundle("@evenstep/client/wechat"), /configureTextEncoding\(\{/);
});
