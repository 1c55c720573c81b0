// Battles of internal/sumgame: against a Go server and Go clients at 60 Hz, and offline on a fake clock.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, describe, test, type TestContext } from "node:test";
import { Client, EvenstepError, type Seat } from "@evenstep/client";
import { Smoother, listen, offline, type Frame, type ListenOptions, type Match, type Offer, type OfflineOptions } from "@evenstep/client/battle";
import { Simulation } from "@evenstep/client/sim";
import { readIdentity } from "../src/battle/offer.js";
import { States } from "../src/battle/states.js";
import { nodeDial } from "../src/platform/node-dial.js";
import { nodeDialDatagrams } from "../src/platform/node-udp.js";
import { game, type GameEvent, type Input, type State } from "./gen/sum_evenstep.js";
import { startArena, type Verdict } from "./rig/arena.js";
import type { Played } from "./rig/battle-page.js";
import { launch, skip } from "./rig/chromium.js";
import { delayed, delayedDatagrams } from "./rig/delay.js";
import { FakeClock } from "./rig/fake-clock.js";
import { Proxy } from "./rig/proxy.js";

type Sum = Match<State, Input, GameEvent>;
type Options = Partial<ListenOptions<State, Input, GameEvent>>;

const [ATTACK, ULTIMATE, POTION, CRASH] = [0, 1, 2, 3];
const PRESSING: Input = { stick: 0, aim: 0, buttons: 1 };

const arena = await startArena("./internal/sumgame");
after(() => arena.stop());
const simulation = await Simulation.load(readFileSync(arena.module), game);

async function enter(t: TestContext, token: string, options: Options = {}, url = `tcp://${arena.address}`) {
  const client = new Client({ url, token, dial: delayed(nodeDial(undefined), 40), dialDatagrams: delayedDatagrams(nodeDialDatagrams(), 40), lane: url.startsWith("tcp") });
  t.after(() => client.close());
  const errors: unknown[] = [];
  client.on("error", (error) => errors.push(error));
  client.on("refused", (error) => errors.push(error));
  const match = new Promise<Sum>((resolve, onError) => listen(client, { simulation, onError, ...options }, resolve));
  match.catch(() => undefined);
  await client.connect();
  return { client, match, errors };
}

/** Plays to the end, and checks what holds for every client. */
async function fidget(match: Sum, onFrame?: (frame: Frame<State, GameEvent>) => void) {
  const given: number[] = [];
  const frames: Frame<State, GameEvent>[] = [];
  match.poll = (tick) => {
    const { id } = tick % 7 === 0 ? match.command(POTION, tick) : {};
    if (id) given.push(id);
    return { stick: tick % 256, aim: match.place, buttons: (tick >> 3) & 1 };
  };
  const outcome = await match.play((frame) => {
    frames.push(frame);
    onFrame?.(frame);
  });
  const events = frames.flatMap((frame) => frame.events);
  const keys = (predicted: boolean) => events.filter((e) => (e.status === "predicted") === predicted).map((e) => e.key);
  assert.deepEqual(keys(false).sort(), [...new Set(keys(true))].sort());
  const notices = frames.flatMap((frame) => frame.notices);
  assert.deepEqual(new Set(notices.map((n) => n.id)), new Set(given));
  assert.equal(notices.length, given.length);
  for (const { tick, current, previous, correction } of frames) {
    assert.equal(Number(current.ticks), tick);
    assert.ok([0n, 1n].includes(current.ticks - previous.ticks));
    assert.equal(correction?.corrected.ticks, correction?.mispredicted.ticks);
  }
  assert.deepEqual(outcome.result, { kind: "Result", value: { sum: frames.at(-1)?.current.sum } });
  assert.equal(match.stats.malformed, 0);
  return { frames, events, notices, outcome, stats: match.stats };
}

function agree({ ending, hash, bots }: Verdict, ...played: Awaited<ReturnType<typeof fidget>>[]) {
  assert.equal(ending, "finished");
  const hashes = [...(bots ?? []), ...played.flatMap(({ stats, outcome }) => [String(stats.hash), String(outcome.hash)])];
  assert.deepEqual(new Set(hashes), new Set([hash]));
}

const reach = (match: Sum, tick: number) => new Promise((resolve) => void match.play((frame) => frame.tick >= tick && resolve(frame)));

test("the command writes the readers that these tests use", () => {
  assert.equal(readFileSync(arena.readers, "utf8"), readFileSync(new URL("gen/sum_evenstep.ts", import.meta.url), "utf8"));
});

describe("on a server", { concurrency: 3, timeout: 180_000 }, () => {
  test("WebSocket, the lane, a spectator and Go end on one hash, within the default limits", async (t) => {
    const all = await Promise.all([enter(t, "ws", {}, `ws://${arena.address}`), enter(t, "lane"), enter(t, "fan")]);
    const verdict = arena.host({ kind: "sum", ticks: 400, players: ["ws", "lane"], spectators: ["fan"], bots: 1 });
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
      const verdict = arena.host({ kind, ticks: 480, players: [by], bots: 2, padding: 20_000 });
      await reach(await first.match, 160);
      const played = await fidget(await (await enter(t, by)).match);
      await assert.rejects((await first.match).outcome, { key: "evenstep.replaced" });
      agree(await verdict, played);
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
    const { client, match } = await enter(t, "old");
    const left = new Promise<EvenstepError>((resolve) => client.on("left", (_, reason) => resolve(reason)));
    const verdict = arena.host({ kind: "newer", ticks: 9, players: ["old"] });
    await assert.rejects(match, { key: "evenstep.wrong_build", message: /over sixteen bytes/ });
    assert.deepEqual([(await left).key, (await verdict).ending], ["evenstep.wrong_build", "abandoned"]);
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
    const client = new Client({ url: `ws://${arena.address}`, token: "hidden", lane: false, clock });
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
    assert.deepEqual([clock.pending, match.command(POTION)], [0, { refused: "not_playing" }]);
  });

  test("commands are refused or get a notice", async () => {
    const { match, frameAfter } = await practise(0);
    const given = [ATTACK, ULTIMATE, POTION, POTION, POTION, POTION].map((kind) => match.command(kind, -(2n ** 60n)));
    assert.deepEqual(given.map((g) => g.id ?? g.refused), [1, "excluded", 2, 3, 4, "too_many"]);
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
    const instantiate = t.mock.method(simulation, "instantiate");
    const { clock } = await practise(3);
    const instance = await instantiate.mock.calls[0]?.result;
    assert.ok(instance?.has("evenstep_player_frame"));
    await clock.advance(100);
    assert.throws(() => instance?.call("evenstep_player_stats"), { reason: "closed" });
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
