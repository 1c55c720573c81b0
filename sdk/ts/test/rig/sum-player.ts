// Clients that play internal/sumgame in an arena.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, type TestContext } from "node:test";
import { Client } from "@evenstep/client";
import { listen, type Frame, type ListenOptions, type Match } from "@evenstep/client/battle";
import { Simulation } from "@evenstep/client/sim";
import { nodeDial } from "../../src/platform/node-dial.js";
import { nodeDialDatagrams } from "../../src/platform/node-udp.js";
import { game, type GameEvent, type Input, type State } from "../gen/sum_evenstep.js";
import { startArena, type Verdict } from "./arena.js";
import { delayed, delayedDatagrams } from "./delay.js";

export type Sum = Match<State, Input, GameEvent>;
type Options = Partial<ListenOptions<State, Input, GameEvent>>;

export const [ATTACK, ULTIMATE, POTION, CRASH] = [0, 1, 2, 3];

export const arena = await startArena("./internal/sumgame");
after(() => arena.stop());
export const simulation = await Simulation.load(readFileSync(arena.module), game);

export async function enter(t: TestContext, token: string, options: Options = {}, url = `tcp://${arena.address}`) {
  const client = new Client({ url, token, dial: delayed(nodeDial(undefined), 40), dialDatagrams: delayedDatagrams(nodeDialDatagrams(), 40), noLane: !url.startsWith("tcp") });
  t.after(() => client.close());
  const errors: unknown[] = [];
  client.on("error", (error) => errors.push(error));
  client.on("refused", (error) => errors.push(error));
  const match = new Promise<Sum>((resolve, onError) => listen(client, { simulation, onError, ...options }, resolve));
  match.catch(() => undefined);
  await client.connect();
  await client.listRooms("sum"); // after which the server knows the client's build
  return { client, match, errors };
}

/** Each prediction ends once, before the event is predicted again. */
export function assertSettled(events: Frame<State, GameEvent>["events"]) {
  const open = new Set<string>();
  for (const { key, status } of events) {
    assert.equal(open.delete(key), status !== "predicted", `${key} is ${status}`);
    if (status === "predicted") open.add(key);
  }
  assert.deepEqual([...open], []);
}

/** Plays to the end, and checks what holds for every client. */
export async function fidget(match: Sum, onFrame?: (frame: Frame<State, GameEvent>) => void) {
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
  assertSettled(events);
  const notices = frames.flatMap((frame) => frame.notices);
  assert.deepEqual(new Set(notices.map((n) => n.id)), new Set(given));
  assert.equal(notices.length, given.length);
  for (const { tick, current, previous, correction } of frames) {
    assert.equal(Number(current.ticks), tick);
    assert.ok([0n, 1n].includes(current.ticks - previous.ticks));
    assert.equal(correction?.corrected.ticks, correction?.mispredicted.ticks);
  }
  if (outcome.ending !== "aborted") assert.deepEqual(outcome.result, { kind: "Result", value: { sum: frames.at(-1)?.current.sum } });
  assert.equal(match.stats.malformed, 0);
  return { frames, events, notices, outcome, stats: match.stats };
}

export function agree({ ending, hash, bots }: Verdict, ...played: Awaited<ReturnType<typeof fidget>>[]) {
  assert.equal(ending, "finished");
  const hashes = [...(bots ?? []), ...played.flatMap(({ stats, outcome }) => [String(stats.hash), String(outcome.hash)])];
  assert.deepEqual(new Set(hashes), new Set([hash]));
}

export const reach = (match: Sum, tick: number) => new Promise((resolve) => void match.play((frame) => frame.tick >= tick && resolve(frame)));

/** Runs `act` on the first frame that meets a condition. */
export function once(condition: (frame: Frame<State, GameEvent>) => boolean, act: (frame: Frame<State, GameEvent>) => unknown) {
  let done = false;
  return (frame: Frame<State, GameEvent>) => {
    if (!done && (done = condition(frame))) act(frame);
  };
}

/** Gives access to the module of the next match that `from` starts. */
export function spy(t: TestContext, from: typeof simulation) {
  const instantiate = t.mock.method(from, "instantiate");
  return async () => {
    const instance = await instantiate.mock.calls[0]?.result;
    assert.ok(instance);
    return { instance, exports: Reflect.get(instance, "exports") as WebAssembly.Exports };
  };
}
