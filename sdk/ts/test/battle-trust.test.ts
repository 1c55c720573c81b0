// Desyncs, uploads and hot updates, against a Go server.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, test, type TestContext } from "node:test";
import type { Client, Download, Seat } from "@evenstep/client";
import type { Offer } from "@evenstep/client/battle";
import { Playback, Replay } from "@evenstep/client/replay";
import { Simulation } from "@evenstep/client/sim";
import { Builds } from "../src/battle/builds.js";
import { download } from "../src/battle/download.js";
import { game } from "./gen/sum_evenstep.js";
import { evenstep } from "./rig/arena.js";
import { FakeClock } from "./rig/fake-clock.js";
import { agree, arena, enter, fidget, once, simulation, spy } from "./rig/sum-player.js";

await evenstep("build", "./sdk/ts/test/arena/next", "-o", join(arena.folder, "next.wasm"));
const next = readFileSync(join(arena.folder, "next.wasm"));
const nextSum = createHash("sha256").update(next).digest("hex");

/** Changes Padding[5] wherever the module has it, as a memory editor would, and plays until that is cured. */
async function cheat(t: TestContext, user: string, uploaded: (outcome: unknown[]) => unknown, noUpload = false) {
  const own = await Simulation.load(readFileSync(arena.module), game);
  const module = spy(t, own);
  const onUpload = (...outcome: unknown[]): unknown => uploaded([...outcome, client.seats]);
  const { client, match: seated, errors } = await enter(t, user, { onUpload, noUpload, simulation: own });
  const verdict = arena.host({ kind: "recorded", ticks: 0, players: [user], bots: 1, padding: 64 });
  const match = await seated;
  const { exports } = await module();
  const honest = match.frame().current.padding;
  const alter = once(() => match.stats.confirmed > 20, () => {
    const memory = Buffer.from((exports.memory as WebAssembly.Memory).buffer);
    for (let at; (at = memory.indexOf(honest)) >= 0; ) memory[at + 5] = ~(honest[5] ?? 0);
  });
  let curedAt = Infinity;
  const cured = once(() => match.stats.resyncs > 0, ({ tick }) => (curedAt = tick));
  const abort = once(() => match.stats.hashTicks > curedAt + 30, () => arena.abort(user));
  const played = await fidget(match, (frame) => [alter, cured, abort].forEach((act) => act(frame)));
  assert.deepEqual([played.stats.resyncs, (await verdict).bots, errors], [1, [String(played.stats.hash)], []]);
  const wrong = played.frames.filter((frame) => frame.current.padding[5] !== honest[5] || frame.previous.padding[5] !== honest[5]);
  assert.ok(wrong.length > 0 && wrong.every((frame) => frame.tick <= curedAt));
  return { match, id: match.seat?.roomId ?? "", field: `Padding[5]: ${255 - (honest[5] ?? 0)} vs ${honest[5] ?? 0}` };
}

describe("trust", { concurrency: true, timeout: 180_000 }, () => {
  test("a client with altered memory is named and cured, and only a wanted replay is uploaded", async (t) => {
    const uploads: unknown[] = [];
    const onUpload = (outcome: unknown) => uploads.push(outcome);
    const clean = await enter(t, "clean", { onUpload });
    const verdict = arena.host({ kind: "recorded", ticks: 40, players: ["clean"], bots: 1 });
    const played = clean.match.then(fidget);

    let uploaded: (outcome: unknown[]) => void = () => undefined;
    const upload = new Promise((resolve) => (uploaded = resolve));
    const [{ match, id, field }, shy] = await Promise.all([cheat(t, "cheat", uploaded), cheat(t, "shy", onUpload, true)]);
    const reports = [await arena.ask("desync"), await arena.ask("desync")].sort();
    assert.match(reports.join(), /^"cheat" vs the server.*"shy" vs the server/s);
    assert.ok(reports[0]?.includes(field), reports[0]);
    assert.deepEqual(await upload, [id, undefined, []]);

    const [stored, recorded] = [join(arena.folder, "uploads", `${id}-0.replay`), join(arena.folder, "replays", `${id}.replay`)];
    assert.deepEqual(new Uint8Array(readFileSync(stored)), match.replay());
    const { header, flaw } = Replay.read(readFileSync(stored));
    assert.deepEqual([header.match, header.kind, header.recordedBy, flaw], [id, "recorded", "cheat", undefined]);
    await assert.rejects(evenstep("replay", "diff", stored, recorded), ({ stdout }: { stdout: string }) => stdout.includes(field));

    const mismatches = [stored, recorded].map(async (file) => {
      const playback = await Playback.open(readFileSync(file), simulation);
      playback.speed = 1e6;
      while (playback.frame().phase !== "over");
      return playback.mismatch?.what;
    });
    assert.deepEqual(await Promise.all(mismatches), ["hash", undefined]);
    agree(await verdict, await played);
    assert.deepEqual([(await clean.match).replay(), uploads, readdirSync(join(arena.folder, "uploads")).filter((f) => f.endsWith(".replay"))], [undefined, [], [`${id}-0.replay`]]);
    assert.equal(Replay.read(shy.match.replay() ?? new Uint8Array()).header.recordedBy, "shy");
  });

  test("a match starts on a published module while another finishes on the old", async (t) => {
    const located: string[] = [];
    const at = (route: (sum: string) => string) => (sum: string) => (located.push(sum), `http://${arena.address}/${route(sum)}`);
    const offers: Offer[] = [];
    const choose = async (offer: Offer) => (offers.push(offer), Simulation.load(await offer.download(), game));
    const [running, pinned, ...updating] = await Promise.all([
      enter(t, "running", { hotUpdate: true }),
      enter(t, "pinned"),
      enter(t, "session", { hotUpdate: true }),
      enter(t, "cdn", { hotUpdate: true, fetch: at((sum) => `modules/${sum}.wasm`) }),
      enter(t, "stale cache", { hotUpdate: true, fetch: at(() => "game.wasm") }),
      enter(t, "chooser", { simulation: choose }),
    ]);
    const cdn = t.mock.method(updating[1].client, "onBulk");
    const before = arena.host({ kind: "updated", ticks: 180, players: ["running"], bots: 1 });
    const old = fidget(await running.match);
    await arena.ask("publish", { method: "POST", body: next });
    const beside = arena.host({ kind: "updated", ticks: 40, players: ["pinned"] });
    const after = arena.host({ kind: "updated", ticks: 60, players: ["session", "cdn", "stale cache", "chooser"] });
    const [first, ...played] = await Promise.all([pinned, ...updating].map(async ({ match }) => fidget(await match)));
    assert.ok(first);
    agree(await before, await old);
    agree(await beside, first);
    agree(await after, ...played);
    assert.deepEqual((await Promise.all([before, beside, after])).map((v) => v.version), ["1", "1", "2"]);
    assert.deepEqual([located, offers.map((o) => o.module), cdn.mock.callCount()], [[nextSum, nextSum], [nextSum], 0]);
    assert.deepEqual(updating.flatMap(({ errors }) => errors), []);
  });

  test("the server starts no match that a client cannot run", async (t) => {
    await enter(t, "behind", { hotUpdate: true });
    await assert.rejects(arena.host({ kind: "newer", ticks: 9, players: ["behind"] }), /"behind" cannot run version "2, with/);
  });

  test("a download from a server without the module fails, as does one whose seat has ended", async (t) => {
    const { client, match } = await enter(t, "bare", { simulation: async (offer) => Simulation.load(await offer.download(), game) });
    const left = new Promise<Seat>((resolve) => client.on("left", resolve));
    const verdict = arena.host({ kind: "sum", ticks: 9, players: ["bare"] });
    await assert.rejects(match, { key: "evenstep.wrong_build", message: /has no module/ });
    assert.equal((await verdict).ending, "abandoned");
    await assert.rejects(download(client, await left, nextSum), { key: "evenstep.no_seat" });
  });
});

test("a module is fetched once, and never for another layout", async () => {
  let fetched = 0;
  const builds = new Builds(simulation, { hotUpdate: true });
  const offer = (layout: bigint, bytes: Uint8Array, module = nextSum) =>
    ({ identity: { ...simulation.identity, version: "2", layout }, module, download: () => (fetched++, Promise.resolve(bytes)) }) as Offer;
  assert.equal(await builds.choose(offer(1n, next)), simulation);
  const chosen = await builds.choose(offer(game.layout, next));
  assert.deepEqual([chosen.identity.version, chosen === (await builds.choose(offer(game.layout, next))), fetched], ["2", true, 1]);
  await assert.rejects(builds.choose(offer(game.layout, next.subarray(0, 100), "00")), { key: "evenstep.wrong_build", message: /could not be loaded/ });
});

test("a download is asked for again, and refused if it is another module or too large", async () => {
  for (const [size, message] of [[1, /another SHA-256/], [2 ** 26 + 1, /size is not from/]] as const) {
    const clock = new FakeClock();
    let asked = 0;
    let receive: ((message: { sha256: Uint8Array }, body: Download) => Promise<void>) | undefined;
    const client = { clock, on: () => () => undefined, onBulk: (_: unknown, handler: typeof receive) => (receive = handler) };
    const seat = { call: () => Promise.resolve(asked++) };
    const refused = assert.rejects(download(client as unknown as Client, seat as unknown as Seat, nextSum), { key: "evenstep.wrong_build", message });
    await clock.advance(11_000);
    const body = Object.assign(Readable.from([Uint8Array.of(7)]), { size, offset: 1 }) as unknown as Download;
    await assert.rejects(async () => receive?.({ sha256: Buffer.from(nextSum, "hex") }, body), { key: "evenstep.transfer_cancelled" });
    await refused;
    assert.deepEqual([asked, clock.pending], [3, 0]);
  }
});
