// A module that `evenstep build` makes of internal/zoo, against the same game in Go.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { SERVER, Simulation, decodeEvent, decodeState, encodeInput, isOpen } from "@evenstep/client/sim";
import { buildSync } from "esbuild";
import { Reader } from "../src/sim/reader.js";
import { Writer } from "../src/sim/writer.js";
import { game, type GameEvent, type Input, type Zoo } from "./gen/zoo_evenstep.js";
import { launch, skip } from "./rig/chromium.js";
import { held, setup, tick, trace } from "./rig/sim-page.js";

const [EXIT, PANIC, RECURSE, PEEK, END] = [102, 103, 104, 106, 107];
const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const go = (...args: string[]) => execFileSync("go", args, { cwd: path("../../.."), encoding: "utf8" });
const command = (kind: number) => ({ ...tick(0), commands: [{ player: SERVER, kind }] });

const folder = mkdtempSync(join(tmpdir(), "evenstep-sim-"));
let bytes: Buffer;
let said: string;
let native: string[];
let simulation: Simulation<Zoo, Input, GameEvent>;
let origin: string;
const site = http.createServer((request, response) => {
  if (request.url === "/zoo.wasm") response.end(bytes);
  else response.writeHead(request.url === "/" ? 200 : 404, { "content-type": "text/html" }).end("<!doctype html>");
});

before(async () => {
  said = go("run", "./cmd/evenstep", "build", "./internal/zoo", "-o", join(folder, "new", "zoo.wasm"), "--ts-out", join(folder, "zoo.ts"));
  bytes = readFileSync(join(folder, "new", "zoo.wasm"));
  native = JSON.parse(go("run", "./internal/zoo/trace")) as string[];
  simulation = await Simulation.load(bytes, game);
  await once(site.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
});

after(() => {
  site.close();
  site.closeAllConnections();
  rmSync(folder, { recursive: true });
});

test("the command writes the readers that these tests use, and prints the module's hash", async () => {
  assert.equal(readFileSync(join(folder, "zoo.ts"), "utf8"), readFileSync(path("gen/zoo_evenstep.ts"), "utf8"));
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  assert.match(said, new RegExp(`"zoo" version "1".* ${sha256}`));
  const { identity } = await Simulation.load(bytes, game, { sha256 });
  assert.deepEqual([identity.name, identity.version], ["zoo", "1"]);
});

test("every hash and event is that of native Go, through rollbacks", async () => {
  assert.deepEqual(await trace(new URL("/zoo.wasm", origin)), native);
});

test("they are in Chromium too", { skip }, async (t) => {
  const entryPoints = [path("rig/sim-page.ts")];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, write: false, globalName: "zoo", conditions: ["evenstep-source"] });
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(origin);
  await page.addScriptTag({ content: outputFiles[0]?.text ?? "" });
  assert.deepEqual(await page.evaluate(`zoo.trace("zoo.wasm")`), native);
});

test("the state holds what Go put there", async () => {
  const z = (await simulation.open(setup)).state();
  assert.deepEqual(z.extremes, { i8: -128, i16: -32768, i32: -(2 ** 31), i64: -(2n ** 63n), u16: 65535, u32: 2 ** 32 - 1, u64: 2n ** 64n - 1n });
  assert.deepEqual([z.name, z.hp, z.hp2, z.gold, z.facing, z.rows, z.cooldown], ["动物园", -300, 7, -1.5, -Math.PI / 2, [[], [1, -2]], 5]);
  assert.deepEqual(z.darts, new Map([[z.last, { x: 0.5, y: -0.25 }]]));
  assert.deepEqual([...z.scores].flat(), ["b", 0, "a", 2]);
  assert.deepEqual(z.visited, [[{ x: 1, y: 2 }, {}]]);
  assert.deepEqual(z.chores, [
    { id: 2n, left: 4, period: 0, value: 2 },
    { id: 1n, left: 9, period: 0, value: 1 },
  ]);
  assert.deepEqual(z.move, { playing: true, from: 0, frame: 2, length: 10 });
  assert.deepEqual(z.world.bodies.get(1n)?.position, { x: 2, y: 0, z: 0 });
  assert.deepEqual([isOpen(z.ground, 8, 0), isOpen(z.ground, 8, 1), isOpen(z.ground, 7, 1), isOpen(z.ground, 9, 0)], [true, false, true, false]);
});

test("inputs and commands arrive, and events come back typed", async () => {
  const machine = await simulation.open(setup);
  const echoes = machine.step(tick(1)).flatMap((event) => (event.kind === "Echo" ? [event.value] : []));
  assert.deepEqual(echoes, [{ player: SERVER, slot: 2, kind: 7, args: [-1n, 2n ** 60n, 0n, 0n] }]);
  const state = decodeState(game, machine.encode());
  assert.deepEqual([state.held[0], state.seen], [held(1), [0, 11]]);
  assert.deepEqual(Reader.whole(encodeInput(game, held(1)), game.readInput), held(1));
  const result = machine.step(command(END)).at(-1);
  assert.deepEqual([result?.kind, result?.value, result?.final], ["Map", { class: 3 }, true]);
  assert.deepEqual(decodeEvent(game, 1, Uint8Array.of(3)), { kind: "Map", value: { class: 3 } });
});

test("the kit's types can be inputs", () => {
  const w = new Writer();
  const move = { playing: true, from: 1, frame: 2, length: 9 };
  w.masked(() => w.int16(-2));
  w.handle((7n << 32n) | 3n);
  w.timeline(move);
  assert.deepEqual(
    Reader.whole(w.written(), (r) => [r.unmask().int16(), r.handle(), r.timeline()]),
    [-2, (7n << 32n) | 3n, move],
  );
});

test("an input that does not fit is refused before the tick runs", async () => {
  const machine = await simulation.open(setup);
  const hash = machine.hash();
  for (const bad of [{ stick: [128, 0] }, { stick: [0.5, 0] }, { stick: [0] }, { speed: NaN }, { bet: { amount: -1 } }]) {
    assert.throws(() => machine.step({ number: 0, players: [{ held: { ...held(0), ...bad } }, {}] }), RangeError);
  }
  assert.throws(() => machine.step({ number: 0, players: [] }), { reason: "refused", message: /not those of 2 players/ });
  assert.throws(() => machine.decode(new Uint8Array(9 << 20)), { reason: "refused", message: /version 0/ });
  assert.equal(machine.hash(), hash);
});

test("stale readers are refused", async () => {
  const stale = { reason: "stale", message: /evenstep build --ts-out/ };
  await assert.rejects(Simulation.load(bytes, { ...game, layout: 1n }), stale);
  await assert.rejects(Simulation.load(bytes, { ...game, name: "duel" }), stale);
  const encoded = (await simulation.open(setup)).encode();
  assert.throws(() => decodeState({ ...game, stateLayout: 1n }, encoded), stale);
  assert.throws(() => decodeEvent(game, 4, encoded), stale);
  for (let size = 0; size < encoded.length; size++) {
    assert.throws(() => decodeState(game, encoded.subarray(0, size)), { reason: "malformed" });
  }
});

test("what is not the module is refused", async () => {
  await assert.rejects(Simulation.load(`${origin}/gone.wasm`, game), { reason: "load", message: /status 404/ });
  await assert.rejects(Simulation.load(origin, game), { reason: "load" });
  await assert.rejects(Simulation.load(bytes.subarray(0, 8), game), { reason: "load", message: /does not come from/ });
  await assert.rejects(Simulation.load(bytes, game, { sha256: "00" }), { reason: "load", message: /SHA-256/ });
});

test("a crash ends its own machine only, which sees no real clock or files", async () => {
  const other = await simulation.open(setup);
  for (const [kind, reason, message] of [
    [EXIT, "crashed", /status 3; it printed: goodbye/],
    [RECURSE, "crashed", /evenstep_step/],
    [PANIC, "refused", /Step panicked: oops/],
  ] as const) {
    const machine = await simulation.open(setup);
    assert.throws(() => machine.step(command(kind)), { reason, message });
    if (reason === "crashed") assert.throws(() => machine.hash(), { reason, message });
  }
  other.step(command(PEEK));
  assert.deepEqual(other.state().glimpse, [1970n, 0n, 0n]);
  other.close();
  assert.throws(() => other.hash(), { reason: "closed" });
});
