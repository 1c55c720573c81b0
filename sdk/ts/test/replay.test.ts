// Replays that Go wrote: its golden file, and fresh ones of internal/sumgame.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { crc32, deflateRawSync } from "node:zlib";
import { Playback, Replay, ReplayError, type PlaybackOptions } from "@evenstep/client/replay";
import { Simulation } from "@evenstep/client/sim";
import { unpack } from "../src/replay/records.js";
import { Reader } from "../src/sim/reader.js";
import { game } from "./gen/sum_evenstep.js";
import { FakeClock } from "./rig/fake-clock.js";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "evenstep-replays-"));
after(() => rmSync(folder, { recursive: true }));
execFileSync("go", ["run", "./cmd/evenstep", "build", "./internal/sumgame", "-o", join(folder, "sum.wasm")], { cwd: root });
execFileSync("go", ["run", "./sdk/ts/test/replays", folder], { cwd: root });
const simulation = await Simulation.load(readFileSync(join(folder, "sum.wasm")), game);
const sums = (JSON.parse(readFileSync(join(folder, "sums.json"), "utf8")) as string[]).map(BigInt);
const golden = Buffer.from(readFileSync(join(root, "replay/testdata/v1.hex"), "utf8").replace(/\s/g, ""), "hex");
const file = (name: string) => readFileSync(join(folder, `${name}.replay`));

async function open(bytes: Uint8Array | Replay, options: PlaybackOptions = {}) {
  const clock = new FakeClock();
  const playback = await Playback.open(bytes, simulation, { clock, ...options });
  const frameAfter = (ms: number) => (clock.skip(ms), playback.frame());
  const playOut = () => {
    const frames = [frameAfter(0)];
    while (frames.at(-1)?.phase !== "over") frames.push(frameAfter(45));
    return frames;
  };
  return { playback, frameAfter, playOut };
}

function flawOf(bytes: Uint8Array): ReplayError | undefined {
  try {
    return Replay.read(bytes).flaw;
  } catch (error) {
    assert.ok(error instanceof ReplayError, String(error));
    return error;
  }
}

test("the golden file reads as Go wrote it", () => {
  const { header, places, end, flaw, ticks, track, hashes, keyFrames } = Replay.read(golden);
  assert.deepEqual(header, {
    identity: { name: "duel", version: "1", kit: 1, layout: 0x8d8151cad34dd156n, assets: 0n },
    ...{ module: undefined, match: "m1", kind: "ranked", recordedBy: "server", startMs: Date.UTC(2026, 4, 4, 3, 2, 1), tickRate: 30, firstTick: 0 },
    setup: { seed: 2n ** 63n + 1n, players: 3, data: Uint8Array.of(10) },
    roster: ["ann", "bo", ""],
  });
  assert.deepEqual([flaw, ticks, places], [undefined, 100, [{ tick: 50, player: 2, userId: 'cy\n"<b>' }]]);
  assert.deepEqual([end?.hash, end?.result?.kind, end?.abort, end?.established], [0x8af16bff6978b8e0n, 1, "", "vote"]);
  assert.deepEqual([hashes.size, [...keyFrames].map(([tick, frame]) => [tick, unpack(tick, frame).length])], [10, [[39, 49], [79, 49]]]);
  for (let tick = 0; tick < ticks; tick++) {
    const inputs = Reader.whole(track.at(tick), (r) => [
      r.uint64(),
      [...r.bytes(r.count()), ...r.bytes(r.count())],
      r.array(r.count(), () => [r.int32(), r.uint8(), r.uint16(), ...r.array(4, () => r.int64())]),
    ]);
    const commands = tick % 9 === 4 ? [[(tick % 3) - 1, tick, 2, BigInt(tick) << 50n, -1n, 0n, 0n]] : [];
    assert.deepEqual(inputs, [BigInt(tick), [Math.floor(tick / 7), 0, 0xff, Math.floor(tick / 20) % 2, 0, 0, 0, 0, 2], commands]);
  }
});

test("any cut is told from any changed byte", () => {
  for (let at = 0; at < golden.length; at++) {
    assert.equal(flawOf(golden.subarray(0, at))?.reason, "cut_short", `cut at ${at}`);
    assert.equal(flawOf(golden.map((byte, i) => (i === at ? byte ^ (1 << at % 8) : byte)))?.reason, at === 7 ? "version" : "damaged", `byte ${at}`);
  }
  assert.match(String(flawOf(Buffer.concat([golden, golden]))), /bytes follow its end/);
});

test("a forger who mends the checksums gets a replay or a ReplayError", () => {
  const said = new Set<string>();
  for (let at = 8; at < golden.length; at++) {
    const forged = Buffer.from(golden.map((byte, i) => (i === at ? byte ^ (at * 37 || 1) : byte)));
    for (let start = 8, sum = crc32(forged.subarray(0, 8)); start < golden.length; ) {
      const end = start + 6 + golden.readUInt32LE(start + 1);
      start = forged.writeUInt32LE((sum = crc32(forged.subarray(start, end), sum)), end);
    }
    said.add(String(flawOf(forged)));
  }
  for (const flaw of [/inputs do not decode/, /whose inputs are not recorded/, /is outside 0 to/]) assert.match([...said].join(), flaw);
});

test("inputs and key frames unpack only so far", () => {
  const { flaw, ticks } = Replay.read(file("whole"), { maxMemory: 10_000 });
  assert.match(String(flaw), /more than the maxMemory of 10000 bytes/);
  assert.ok(ticks > 100 && ticks < 250);
  const packed = deflateRawSync(new Uint8Array(1 << 22));
  for (const size of [10, (1 << 22) + 1]) assert.throws(() => unpack(3, { size, packed }), { reason: "damaged" });
});

for (const [name, first] of [["whole", 0], ["bare", 0], ["late", 450]] as const) {
  test(`the ${name} replay plays and seeks through Go's states`, async () => {
    const { playback, frameAfter, playOut } = await open(file(name), { maxSteps: 1000 });
    const seek = (...ticks: number[]) => {
      for (const tick of ticks) {
        playback.seek(tick);
        const { current, blend, events, phase } = frameAfter(100);
        const reached = Math.min(Math.max(tick, first), 1000);
        assert.deepEqual([current.sum, blend, events, phase], [sums[reached], 1, [], reached === 1000 ? "over" : "playing"], `tick ${tick}`);
      }
    };
    seek(777, 600, 599, 601, Infinity, -5);
    const frames = playOut();
    for (const { tick, previous, current } of frames.slice(1)) assert.deepEqual([previous.sum, current.sum], sums.slice(tick - 1, tick + 1));
    const [predicted, confirmed] = ["predicted", "confirmed"].map((status) => frames.flatMap((f) => f.events).filter((e) => e.status === status));
    assert.deepEqual(predicted?.map((e) => e.key), [...new Set(confirmed?.map((e) => e.key))]);
    assert.deepEqual([confirmed?.at(-1)?.value, playback.result], [{ sum: sums[1000] }, { kind: "Result", value: { sum: sums[1000] } }]);
    seek(...Array.from({ length: 40 }, (_, i) => (i * 617) % 1001));
    assert.deepEqual([playback.mismatch, playback.replay.flaw], [undefined, undefined]);
  });
}

test("it blends, pauses, changes speed and sleeps with its tab", async () => {
  const { playback, frameAfter } = await open(file("whole"));
  const at = (ms: number) => (({ tick, blend }) => [tick, blend])(frameAfter(ms));
  assert.deepEqual([at(0), at(5), at(5)], [[0, 1], [1, 0.25], [1, 0.5]]);
  playback.paused = true;
  assert.deepEqual(at(100), [1, 0.5]);
  assert.equal(frameAfter(1).current, frameAfter(1).current);
  [playback.paused, playback.speed] = [false, 4];
  assert.deepEqual([at(20), at(60_000)], [[5, 0.5], [55, 0.5]]);
  assert.throws(() => (playback.speed = -1), RangeError);
  playback.close();
  assert.throws(() => frameAfter(20), { reason: "closed" });
});

test("a long seek is spread over frames, unless a key frame or a snapshot is near", async () => {
  const seek = ({ playback, frameAfter }: Awaited<ReturnType<typeof open>>, tick: number) => {
    playback.seek(tick);
    const frames = [frameAfter(16)];
    while (frames.at(-1)?.phase === "catching_up") frames.push(frameAfter(16));
    return frames.map((f) => [f.tick, f.progress]);
  };
  const [bare, whole] = [await open(file("bare")), await open(file("whole"))];
  assert.deepEqual(seek(bare, 640), [[256, 0.4], [512, 0.8], [640, 1]]);
  assert.deepEqual([seek(bare, 500), seek(whole, 640)], [[[500, 1]], [[640, 1]]]);
});

test("a file that is cut short plays as far as it goes", async () => {
  const whole = file("whole");
  const { playback, playOut } = await open(whole.subarray(0, whole.length >> 1));
  const { flaw, ticks, end } = playback.replay;
  assert.deepEqual([flaw?.reason, end, playback.result, playOut().at(-1)?.current.sum], ["cut_short", undefined, undefined, sums[ticks]]);
  assert.ok(ticks > 200 && ticks < 800);
});

test("a key frame that is wrong, or no state at all, is a mismatch and not the end", async () => {
  for (const packed of [Uint8Array.of(0xff), deflateRawSync(new Uint8Array(9))]) {
    const replay = Replay.read(file("whole"));
    replay.keyFrames.set(149, { size: 9, packed });
    const [played, sought] = [await open(replay), await open(replay)];
    sought.playback.seek(160);
    assert.deepEqual([played.playOut().at(-1)?.current.sum, sought.frameAfter(0).current.sum], [sums[1000], sums[160]]);
    for (const { playback } of [played, sought]) assert.deepEqual(playback.mismatch, { what: "key_frame", tick: 149 });
  }
});

test("a wrong hash or result is found, and another build refused", async () => {
  const [altered, forged] = [await open(file("altered")), await open(file("forged"))];
  for (const { playOut } of [altered, forged]) assert.equal(playOut().at(-1)?.current.sum, sums[1000]);
  assert.deepEqual([altered.playback.mismatch, forged.playback.mismatch], [{ what: "hash", tick: 119 }, { what: "result", tick: 999 }]);
  altered.playback.seek(155);
  assert.equal(altered.frameAfter(0).current.sum, sums[155]);
  await assert.rejects(open(file("newer")), { reason: "wrong_build", message: /of "sum" version "2".* is "sum" version "1".*ab0{62}\.wasm/ });
});
