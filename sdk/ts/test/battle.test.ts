// Battles of internal/sumgame: against a Go server and Go clients at 60 Hz, and offline on a fake clock.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { Client, EvenstepError, type Seat } from "@evenstep/client";
import { Smoother, listen, offline, type Offer, type OfflineOptions } from "@evenstep/client/battle";
import { Simulation } from "@evenstep/client/sim";
import { readIdentity } from "../src/battle/offer.js";
import { States } from "../src/battle/states.js";
import type { Input } from "./gen/sum_evenstep.js";
import type { Played } from "./rig/battle-page.js";
import { launch, skip } from "./rig/chromium.js";
import { FakeClock } from "./rig/fake-clock.js";
import { Proxy } from "./rig/proxy.js";
import { ATTACK, CRASH, POTION, ULTIMATE, agree, arena, assertSettled, enter, fidget, once, reach, simulation, spy, type Sum } from "./rig/sum-player.js";

const PRESSING: Input = { stick: 0, aim: 0, buttons: 1 };

test("the command writes the readers that these tests use", () => {
  assert.equal(readFileSync(arena.readers, "utf8"), readFileSync(new URL("gen/sum_evenstep.ts", import.meta.url), "utf8"));
});

describe("on a server", { concurrency: true, timeout: 180_000 }, () => {
  test("WebSocket, the lane, a spectator and Go end on one hash, within the default limits", async (t) => {
    const all = await Promise.all([enter(t, "ws", {}, `ws://${arena.address}`), enter(t, "lane"), enter(t, "fan")]);
    const verdict = arena.host({ kind: "sum", ticks: 300, players: ["ws", "lane"], spectators: ["fan"], bots: 1 });
    const played = await Promise.all(all.map(async ({ match }) => fidget(await match)));
    agree(await verdict, ...played);
    const matches = await Promise.all(all.map(({ match }) => match));
    assert.deepEqual(matches.map((m) => [m.place, m.tickRate, m.setup.players]), [[0, 60, 3], [1, 60, 3], [-1, 60, 3]]);
    assert.deepEqual(all.map(({ client, errors }) => [client.state, client.quality.lane, errors]), [false, true, true].map((lane) => ["connected", lane, []]));
    const metrics = await (await fetch(`http://${arena.address}/metrics`)).text();
    assert.match(metrics, /evenstep_battle_ticks_total/);
    assert.doesNotMatch(metrics, /^evenstep_.*rate_limited.* [1-9]/m);
    for (const [place, { frames, events, notices }] of played.slice(0, 2).entries()) {
      assert.ok(frames.some(({ correction: c }) => c && c.corrected.sum !== c.mispredicted.sum));
      assert.ok(events.some((e) => e.status === "cancelled"));
      const seen = played[2]?.events.filter((e) => e.status === "confirmed" && e.kind === "Did" && e.value.player === place);
      const ran = notices.filter((n) => n.fate === "ran").map((n) => n.tick);
      assert.ok(ran.length > 0);
      assert.deepEqual(seen?.map((e) => e.id.tick), ran);
    }
  });

  test("a match lasts through a cut", async (t) => {
    const proxy = new Proxy(arena.address);
    t.after(() => proxy.close());
    const { client, match } = await enter(t, "cut", {}, `ws://${await proxy.listen()}`);
    let resumed = false;
    client.on("state", (state) => (resumed ||= state === "resuming"));
    const verdict = arena.host({ kind: "sum", ticks: 200, players: ["cut"], bots: 1 });
    const played = await fidget(await match, ({ tick }) => tick >= 30 && !resumed && proxy.cut());
    agree(await verdict, played);
    assert.ok(resumed);
  });

  for (const [kind, by] of [["sum", "history"], ["live", "a snapshot"]] as const) {
    test(`a new client of the same user catches up by ${by}`, async (t) => {
      const first = await enter(t, by);
      const verdict = arena.host({ kind, ticks: 0, players: [by], bots: 2, padding: 20_000 });
      await reach(await first.match, 160);
      const second = await (await enter(t, by)).match;
      const played = await fidget(second, once(() => second.stats.commandsRun > 0 && second.stats.hashTicks > 160, () => arena.abort(by)));
      await assert.rejects((await first.match).outcome, { key: "evenstep.replaced" });
      assert.deepEqual((await verdict).bots, Array(2).fill(String(played.stats.hash)));
      assert.ok(played.frames.some((f) => f.phase === "catching_up" && f.progress < 1));
      assert.equal(played.events.some((e) => e.id.tick < 128), by === "history");
    });
  }

  test("a match that ends while its module loads still has its outcome", async (t) => {
    const offers: Offer[] = [];
    const { client, match } = await enter(t, "slow", {
      async simulation(offer) {
        offers.push(offer);
        stop.abort();
        await new Promise((resolve) => client.on("left", resolve));
        return simulation;
      },
    });
    const stop = new AbortController();
    await assert.rejects(arena.host({ kind: "live", ticks: 0, players: ["slow"] }, stop.signal));
    assert.deepEqual(await (await match).outcome, { ending: "aborted", ticks: 0 });
    assert.deepEqual(offers.map(({ seat, identity }) => [seat.kind, identity]), [["live", simulation.identity]]);
  });

  test("another build is refused with what differs, and the server is told", async (t) => {
    const { client, match } = await enter(t, "old", { simulation: () => simulation });
    const left = new Promise<EvenstepError>((resolve) => client.on("left", (_, reason) => resolve(reason)));
    const verdict = arena.host({ kind: "newer", ticks: 9, players: ["old"] });
    await assert.rejects(match, { key: "evenstep.wrong_build", message: /over sixteen bytes/ });
    assert.deepEqual([(await left).key, (await verdict).ending], ["evenstep.wrong_build", "abandoned"]);
  });

  test("a trap cancels what was predicted, and ends the commands that wait", async (t) => {
    const own = await Simulation.load(readFileSync(arena.module), simulation.game);
    const module = spy(t, own);
    const { match: seated } = await enter(t, "trap", { simulation: own });
    const verdict = arena.host({ kind: "sum", ticks: 0, players: ["trap"] });
    const match = await seated;
    const { instance, exports } = await module();
    const frames: ReturnType<Sum["frame"]>[] = [];
    let id: number | undefined;
    const trap = once(({ events }) => events.at(-1)?.status === "predicted", () => {
      id = match.command(POTION).id;
      const unreachable = () => {
        throw new WebAssembly.RuntimeError("unreachable");
      };
      Reflect.set(instance, "exports", { ...exports, evenstep_player_receive: unreachable, evenstep_player_frame: unreachable });
    });
    match.setHeld(PRESSING);
    const outcome = match.play((frame) => {
      frames.push(frame);
      trap(frame);
    });
    await assert.rejects(outcome, { reason: "crashed" });
    assertSettled(frames.flatMap((frame) => frame.events));
    const last = frames.at(-1);
    assert.deepEqual([last?.phase, last?.events.at(-1)?.status, last?.notices], ["over", "cancelled", [{ id, kind: POTION, fate: "ended", tick: 0 }]]);
    assert.equal((await verdict).ending, "abandoned");
  });

  test("a failure to load gives the seat up, and other listeners pass the match over", async (t) => {
    const { client, match, errors } = await enter(t, "broken", { prepare: () => Promise.reject(new Error("no map")) });
    const taken: (Seat | undefined)[] = [];
    for (const options of [{ simulation, kind: "live" }, { simulation: () => undefined }]) listen(client, options, (m) => taken.push(m.seat));
    const verdict = arena.host({ kind: "sum", ticks: 9, players: ["broken"] });
    await assert.rejects(match, /no map/);
    assert.deepEqual([(await verdict).ending, taken, errors], ["abandoned", [], []]);
  });

  test("arriving messages keep a match going without frames or timers", async (t) => {
    const clock = { now: () => performance.now(), after: (ms: number, run: () => void) => (ms < 60 && hidden ? () => undefined : timer(ms, run)) };
    const timer = (ms: number, run: () => void) => clearTimeout.bind(undefined, setTimeout(run, ms));
    let hidden = false;
    const client = new Client({ url: `ws://${arena.address}`, token: "hidden", noLane: true, clock });
    t.after(() => client.close());
    const seated = new Promise<Sum>((resolve) => listen(client, { simulation }, resolve));
    await client.connect();
    const verdict = arena.host({ kind: "sum", ticks: 90, players: ["hidden"], bots: 1 });
    const match = await seated;
    match.poll = () => ((hidden = true), PRESSING);
    const { hash } = await match.outcome;
    assert.deepEqual([String(match.stats.hash), String(hash)], [(await verdict).hash, (await verdict).bots?.[0]]);
    const { events, phase, current } = match.frame();
    assert.deepEqual([hidden, phase, current.ticks, events.filter((e) => e.final && e.status === "confirmed").length], [true, "over", 90n, 1]);
  });

  test("Chromium ends on Go's hash, with no frames for a while", { skip }, async (t) => {
    const browser = await launch();
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(`http://${arena.address}`);
    await page.evaluate(`battle.enter(readers.game, "page", 40, [60, 180])`);
    const { hash, bots } = await arena.host({ kind: "sum", ticks: 240, players: ["page"], bots: 1 });
    const played = await page.evaluate<Played>("battle.played");
    assert.deepEqual([played.hash, bots, played.lastTick], [hash, [hash], 240]);
  });
});

describe("offline", () => {
  async function practise(ticks: number, options: OfflineOptions = {}) {
    const clock = new FakeClock();
    const match = await offline(simulation, { seed: 7n, players: 2, data: Uint8Array.of(ticks, 0) }, { tickRate: 50, clock, ...options });
    const frameAfter = (ms: number) => (clock.skip(ms), match.frame());
    return { clock, match, frameAfter };
  }

  test("frames blend, share their states, and end with the result", async () => {
    const { clock, match, frameAfter } = await practise(3);
    const [first, between, next] = [frameAfter(0), frameAfter(5), frameAfter(15)];
    assert.deepEqual([between.phase, between.tick, between.blend, next.tick], ["playing", 1, 0.25, 2]);
    assert.ok(between.current === first.current && next.previous === first.current);
    const last = frameAfter(20);
    assert.deepEqual(await match.outcome, { ending: "finished", ticks: 3, hash: match.stats.hash, result: { kind: "Result", value: { sum: last.current.sum } } });
    assert.deepEqual(frameAfter(20), { ...last, phase: "over", events: [] });
    assert.deepEqual([clock.pending, match.command(POTION)], [0, { refusal: "not_playing" }]);
  });

  test("commands are refused or get a notice", async () => {
    const { match, frameAfter } = await practise(0);
    const given = [ATTACK, ULTIMATE, POTION, POTION, POTION, POTION].map((kind) => match.command(kind, -(2n ** 60n)));
    assert.deepEqual(given.map((g) => g.id ?? g.refusal), [1, "excluded", 2, 3, 4, "too_many"]);
    assert.throws(() => match.command(POTION, 1, 2, 3, 4, 5), RangeError);
    assert.throws(() => match.setHeld({ ...PRESSING, aim: 256 }), RangeError);
    const { notices, events } = frameAfter(0);
    assert.deepEqual([notices.length, notices[0]], [4, { id: 1, kind: ATTACK, fate: "ran", tick: 0 }]);
    assert.deepEqual(events[0]?.value, { player: 0, kind: ATTACK, arg: -(2n ** 60n) });
  });

  test("poll is asked once for each tick, and may throw", async () => {
    const [asked, errors]: [number[], unknown[]] = [[], []];
    const { match, frameAfter } = await practise(0, { onError: (error) => errors.push(error) });
    match.poll = (tick) => {
      asked.push(tick);
      if (tick === 1) match.frame();
      return { ...PRESSING, buttons: tick === 2 ? 1 : 0 };
    };
    frameAfter(0);
    assert.deepEqual(frameAfter(60).events.map((e) => [e.kind, e.id.tick, e.status]), [["Pressed", 2, "predicted"], ["Pressed", 2, "confirmed"]]);
    assert.deepEqual(asked, [0, 1, 2, 3]);
    assert.match(errors.join(), /cannot be called from poll/);
  });

  test("without frames it goes on until its backlog is full, and loses nothing", async () => {
    const { clock, match } = await practise(100, { maxBacklog: 120 });
    match.setHeld(PRESSING);
    await clock.advance(10_000);
    assert.equal(match.stats.displayed, 60);
    const { events } = match.frame();
    await clock.advance(10_000);
    assert.equal((await match.outcome).ticks, 100);
    const pressed = [...events, ...match.frame().events].filter((e) => e.kind === "Pressed" && e.status === "confirmed");
    assert.deepEqual(pressed.map((e) => e.id.tick), [...Array(100).keys()]);
  });

  test("the end frees the instance", async (t) => {
    const module = spy(t, simulation);
    const { clock } = await practise(3);
    const { instance } = await module();
    assert.ok(instance.has("evenstep_player_frame"));
    await clock.advance(100);
    assert.throws(() => instance.call("evenstep_player_stats"), { reason: "closed" });
  });

  test("a panic or leaving ends the match", async () => {
    const [crashing, leaving] = [await practise(0), await practise(0)];
    crashing.match.command(CRASH);
    leaving.match.leave();
    assert.deepEqual([crashing.frameAfter(0).phase, leaving.frameAfter(0).phase, crashing.clock.pending], ["over", "over", 0]);
    await assert.rejects(crashing.match.outcome, { reason: "refused", message: /panicked: crash/ });
    await assert.rejects(leaving.match.outcome, { key: "evenstep.left" });
    await assert.rejects(practise(0, { maxDelay: 61 }), /MaxDelay/);
  });
});

test("a state is decoded once, and a correction is of what was last seen", () => {
  let decoded = 0;
  const core = { position: { tick: 0, rollbacks: 0 }, state: (moment: number) => (decoded++, `${core.position.tick}:${moment}`) };
  const states = new States(core);
  const show = (tick: number, rollbacks: number, from = core.position) => {
    [core.position, decoded] = [{ tick, rollbacks }, 0];
    return [states.show(from).correction, decoded];
  };
  assert.deepEqual([show(1, 0), show(1, 0)], [[undefined, 1], [undefined, 0]]);
  assert.deepEqual(show(2, 1), [{ mispredicted: "1:0", corrected: "2:1" }, 2]);
  assert.deepEqual(show(5, 2), [{ mispredicted: "2:0", corrected: "5:3" }, 3]);
  assert.deepEqual(show(9, 3, { tick: 8, rollbacks: 2 }), [undefined, 2]);
});

test("the head of a start is read as the protocol's example says, and any part of it is refused", () => {
  const head = Buffer.from("05096475656c03310100000002000000000000000300000000000000", "hex");
  assert.deepEqual(readIdentity(head), { name: "duel", version: "1", kit: 1, layout: 2n, assets: 3n });
  for (let size = 0; size < head.length; size++) assert.throws(() => readIdentity(head.subarray(0, size)), { reason: "malformed" });
  assert.throws(() => readIdentity(Uint8Array.of(9)), /version 2 of the battle protocol/);
});

test("a smoother fades a jump out, and shows a large one", () => {
  const smoother = new Smoother({ halfLife: 0.5, snap: 10 });
  smoother.correct(5, 1);
  assert.deepEqual([smoother.offset(0), smoother.offset(1)], [4, 1]);
  smoother.correct(20, 0);
  assert.equal(smoother.offset(0), 0);
});
