// The world's shell on a fake clock, with a server played by the test.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { ErrorSchema } from "../src/gen/error_pb.js";
import { RoomLeft } from "../src/gen/room_evenstep.js";
import * as gen from "../src/gen/world_evenstep.js";
import { varint } from "../src/wire/bytes.js";
import { mapHash } from "../src/world/atlas.js";
import { View } from "../src/world/avatar/view.js";
import { GridMap } from "../src/world/grid/map.js";
import { watchWorld, type WorldOptions } from "../src/world/index.js";
import { zigzag } from "../src/world/pack/numbers.js";
import { CreatureSchema } from "./gen/meadow_evenstep.js";
import { loadBundle } from "./rig/bundle.js";
import { settle } from "./rig/fake-clock.js";
import { packMap } from "./rig/maps.js";
import { SERVER_TIME_MS, Script, encode, reason } from "./rig/scripted.js";
import { seeded } from "./rig/seeded.js";

const packed = packMap(40, 8, (x, y) => x === 20 && y > 0);
const terms = { generation: 1, tickMs: 66, tierMs: [66], intervalMs: 100, bodyLength: 64 };
const SPEED = varint(5 * 64);
const SPOT = [...zigzag(64), ...zigzag(64)];
/** Standing at (1, 1) since time 0. */
const OWN = [1, 0, 0, 1, 0, ...SPEED, 0, 1, ...SPOT, 0, 0, 0];
const entering = (id: number, state = [0x10, 100]) => [id, 0x0d, 0, ...SPEED, 1, ...SPOT, state.length + 1, 0, ...state];
const first = (...changes: number[]) => [1, 1, 0, 1, ...OWN, ...entering(1), ...changes];

async function welcomed(options: WorldOptions, welcome: object = {}) {
  const script = new Script();
  const world = watchWorld(script.client, CreatureSchema, options);
  const log: string[] = [];
  world.on("world", () => log.push("world"));
  for (const event of ["enter", "change", "leave"] as const) world.on(event, (...[{ id }]) => log.push(`${event} ${id}`));
  await script.connect({ seats: [{ number: 1n, roomId: "a", kind: "meadow" }] });
  const { link } = script;
  const map = { mapHash: Buffer.from(mapHash(packed), "hex"), mapBytes: packed.length };
  const greet = (more: object) =>
    link.push(gen.WorldWelcome.id, gen.WorldWelcome.encode({ ...terms, ...map, entity: 1n, originMs: BigInt(SERVER_TIME_MS), ...more }), { seat: 1 });
  greet(welcome);
  const update = (bytes: number[]) => link.push(gen.WorldUpdate.id, gen.WorldUpdate.encode({ packed: Uint8Array.from(bytes) }), { seat: 1 });
  const serve = async (piece: Uint8Array, call: number) => {
    const { offset } = await link.read(gen.WorldMapReq.id, gen.WorldMapReqSchema);
    link.push(gen.WorldMapReq.id + 1, encode(gen.WorldMapRspSchema, { piece }), { call });
    await settle();
    return offset;
  };
  return { script, world, log, link, greet, update, serve, errors: () => script.errors.map(String).join() };
}

test("a shipped map needs no download, and the walk is predicted for any frame's time", async () => {
  const { script, world, update, link, log } = await welcomed({ maps: [packed] });
  assert.deepEqual([world.walkTo({ x: 2, y: 1 }), world.steer(1, 0), world.seat, world.route], [false, false, undefined, []]);
  assert.ok((await link.take()).every(({ id }) => id !== gen.WorldMapReq.id));
  update(first());
  assert.deepEqual(log, ["world", "enter 1"]);
  assert.equal(world.walkTo({ x: 11, y: 1 }), true);
  await script.clock.advance(1000);
  assert.deepEqual(world.self?.pose(), { x: 6, y: 1, z: 0, facing: 0, moving: true });
  assert.equal(world.self.pose(script.client.clock.now() - 100).x, 5.5);
  assert.deepEqual(world.route.map(({ x }) => x), [6, 11]);
  assert.throws(() => world.place({ x: NaN, y: 1 }), RangeError);
  script.client.close();
  assert.deepEqual([log.at(-1), script.clock.pending, script.errors], ["leave 1", 0, []]);
});

test("a download outlasts a rate limit, takes in the doors that moved meanwhile, and is kept", async () => {
  const mapCache = new Map([[mapHash(packed), packed.subarray(1)]]);
  const { script, world, link, serve, update, greet, log } = await welcomed({ mapCache }, { blocked: [20, 21] });
  link.push(gen.WorldCells.id, gen.WorldCells.encode({ opened: [21] }), { seat: 1 });
  assert.equal(await serve(packed.subarray(0, 5), 1), 0);
  link.push(gen.WorldMapReq.id + 1, encode(ErrorSchema, reason("rate_limited")), { call: 2, error: true });
  await script.clock.advance(200);
  assert.equal(await serve(packed.subarray(5), 3), 5);
  update(first());
  assert.deepEqual([world.map?.open(20, 0), world.map?.open(21, 0), [...mapCache.values()]], [false, true, [packed]]);
  greet({ generation: 2 });
  update(first());
  assert.equal(world.self, undefined, "an update of the old generation");
  update([2, ...first().slice(1)]);
  assert.deepEqual([world.map?.open(20, 0), log, script.errors], [true, ["world", "enter 1", "leave 1", "world", "enter 1"], []]);
});

test("a cached map needs no download, and a cache that fails costs only one", async () => {
  const cached = await welcomed({ mapCache: { get: () => Promise.resolve(packed), set: () => assert.fail() } });
  await settle();
  cached.update(first());
  assert.equal(cached.world.map?.width, 40);
  const broken = await welcomed({ mapCache: { get: () => Promise.reject(new Error("locked")), set: () => Promise.reject(new Error("full")) } });
  await broken.serve(packed, 1);
  broken.update(first());
  assert.deepEqual([broken.world.map?.width, broken.errors()], [40, "Error: locked,Error: full"]);
});

test("a map that does not match its hash is an error", async () => {
  const { serve, errors } = await welcomed({});
  await serve(packed.map((byte) => byte ^ 1), 1);
  assert.match(errors(), /"meadow" does not match its hash/);
});

test("a world without a grid takes a navigator, or says that it needs one", async () => {
  const gridless = { mapHash: new Uint8Array(0) };
  const without = await welcomed({}, gridless);
  await settle();
  assert.match(without.errors(), /needs a navigator/);
  const { world, update } = await welcomed({ navigator: () => ({ clear: () => true, route: (a, b) => [a, { x: 1, y: -9 }, b] }) }, gridless);
  update(first());
  world.walkTo({ x: -3, y: -9, z: 1 });
  assert.deepEqual([world.map, world.route.slice(1)], [undefined, [{ x: 1, y: -9, z: 0 }, { x: -3, y: -9, z: 1 }]]);
});

test("a malformed update changes nothing, and a state of another type is empty", async () => {
  const { world, update, errors, log } = await welcomed({ maps: [packed] });
  update(first());
  update([1, 2, 0, 0, ...entering(2), 9, 0]);
  assert.deepEqual([log, errors()], [["world", "enter 1"], "Error: an update of the world is malformed"]);
  update([1, 2, 0, 0, ...entering(2, [0x10, 5, 0x0a, 1, 0xff])]);
  assert.equal(world.entity(2n)?.state.health, 0);
  assert.match(errors(), /entity 2 is no tsfixture.Creature/);
});

test("every enter gets its leave, also if a listener throws or closes the client", async () => {
  const { script, world, update, log, errors } = await welcomed({ maps: [packed] });
  world.on("enter", ({ id }) => {
    if (id === 1) script.client.close();
    else throw new Error("no sprite");
  });
  update(first(...entering(2)));
  assert.deepEqual([log, errors(), script.clock.pending], [["world", "enter 1", "enter 2", "leave 1", "leave 2"], "Error: no sprite", 0]);
});

test("the seat's end and close each end the view", async () => {
  for (const how of ["seat", "close"]) {
    const { world, update, link, log } = await welcomed({ maps: [packed] });
    update(first());
    if (how === "seat") link.push(RoomLeft.id, RoomLeft.encode({ seat: 1n }));
    else world.close();
    update([1, 2, 0, 0, ...entering(2)]);
    assert.deepEqual([log, world.entities(), world.stop()], [["world", "enter 1", "leave 1"], [], false]);
  }
});

test("a stall and a pull-back are reported to the server", async () => {
  const { script, world, update, link } = await welcomed({ maps: [packed] });
  update(first());
  world.walkTo({ x: 11, y: 1 });
  await script.clock.advance(1000);
  update([1, 2, ...varint(1000), 1, 2, 1, ...OWN.slice(2)]);
  const { stallMs, pullBack } = await link.read(gen.WorldReport.id, gen.WorldReportSchema);
  assert.deepEqual([stallMs, pullBack], [[1000], [5 * 64]]);
});

test("a damaged update is refused whole, or leaves a view that works", () => {
  const random = seeded(3);
  const map = GridMap.unpack(packed);
  const outcomes = new Set<string>();
  for (let round = 0; round < 3000; round++) {
    const view = new View(terms, map);
    const damaged = Uint8Array.from(first(...entering(2)), (byte) => (random() < 0.04 ? random() * 256 : byte));
    try {
      view.receive(damaged, (atLeast) => atLeast);
      outcomes.add("taken");
    } catch {
      outcomes.add("refused");
      assert.deepEqual([view.placed, view.replicas.size], [false, 0], `round ${round}`);
    }
    view.walker.steer(1, 1, 100);
    assert.ok(view.flush(200).next > 200, `round ${round}`);
    for (const mover of [view.walker, ...view.sorted]) assert.ok(Number.isFinite(mover.pose(300).x), `round ${round}`);
  }
  assert.equal(outcomes.size, 2);
});

test("it loads without DOM or Node, and is in no bundle that does not import it", () => {
  assert.deepEqual(Object.keys(loadBundle("world/index.ts", { TextEncoder, TextDecoder }) as object), ["watchWorld"]);
  const bundle = loadBundle("world/grid/map.ts", { TextEncoder, TextDecoder }) as { GridMap: typeof GridMap };
  assert.equal(bundle.GridMap.unpack(packed).route({ x: 1, y: 5 }, { x: 30, y: 5 })?.length, 3);
  for (const entry of ["browser.ts", "wechat.ts"]) {
    const entryPoints = [fileURLToPath(new URL(`../src/${entry}`, import.meta.url))];
    const { metafile } = buildSync({ entryPoints, bundle: true, write: false, metafile: true });
    assert.deepEqual(Object.keys(metafile.inputs).filter((name) => /src\/(gen\/)?world/.test(name)), []);
  }
});
