// The world's arithmetic against the answers of the Go client.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { mapHash } from "../src/world/atlas.js";
import { WorldClock } from "../src/world/avatar/clock.js";
import { View, type News, type Terms } from "../src/world/avatar/view.js";
import { GridMap } from "../src/world/grid/map.js";
import { item } from "../src/world/lists.js";
import { facingOf, round } from "../src/world/motion/space.js";
import { packInput, type Input } from "../src/world/pack/input.js";
import { readUpdate, type Update } from "../src/world/pack/update.js";

type Ends = [number, number, number, number];
interface Step {
  at: number;
  skew?: number;
  do: string;
  with?: number[];
  packed?: string;
  want: object;
}
interface Session {
  name: string;
  map: string;
  terms: Terms & { entity: number };
  steps: Step[];
}
interface Vectors {
  maps: { name: string; packed: string; hash: string; lines: { ends: Ends; clear: boolean }[]; routes: { ends: Ends; points?: number[] }[] }[];
  badMaps: string[];
  inputs: (Input & { packed: string })[];
  updates: { packed: string; update?: object }[];
  sessions: Session[];
}

const { WORLD_VECTORS = new URL("../../../testdata/world-vectors.json", import.meta.url) } = process.env;
const vectors = JSON.parse(readFileSync(WORLD_VECTORS, "utf8")) as Vectors;
const bytes = (text: string) => Buffer.from(text, "hex");
const hex = (data: Uint8Array | undefined) => (data?.length ? Buffer.from(data).toString("hex") : undefined);
const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value));
const places = ([ax, ay, bx, by]: Ends) => [{ x: ax, y: ay }, { x: bx, y: by }] as const;

for (const { name, packed, hash, lines, routes } of vectors.maps) {
  test(`the map "${name}" has the same bytes, lines and routes as in Go`, () => {
    const map = GridMap.unpack(bytes(packed));
    assert.equal(hex(map.pack()), packed);
    assert.equal(mapHash(bytes(packed)), hash);
    for (const { ends, clear } of lines) {
      const [a, b] = places(ends);
      assert.deepEqual([map.clear(a, b), map.clear(b, a)], [clear, clear], ends.join());
    }
    for (const { ends, points } of routes) {
      assert.deepEqual(map.route(...places(ends))?.flatMap(({ x, y }) => [x, y]), points, ends.join());
    }
  });
}

test("bad maps are refused", () => {
  for (const packed of vectors.badMaps) assert.throws(() => GridMap.unpack(bytes(packed)), RangeError, packed);
});

test("inputs pack as in Go", () => {
  for (const input of vectors.inputs) assert.equal(hex(packInput(input)), input.packed);
});

function asInVectors({ own, changes, ...head }: Update): unknown {
  return plain({
    ...head,
    own: own && {
      epoch: own.epoch,
      cause: own.cause,
      floor: own.body.floor,
      pace: own.body.pace.map(({ time, speed, reading }) => [time, speed, reading]),
      track: own.body.track.map(({ spot, facing, reading }) => [...spot, facing, reading]),
    },
    changes: changes.map(({ id, flags, leg, state }) => ({
      id,
      flags,
      leg: leg && { speed: leg.speed, figure: { ...leg, speed: undefined } },
      state: hex(state),
    })),
  });
}

test("updates are read, or refused, as in Go", () => {
  for (const { packed, update } of vectors.updates) {
    if (update) assert.deepEqual(asInVectors(readUpdate(bytes(packed))), update, packed);
    else assert.throws(() => readUpdate(bytes(packed)), RangeError, packed);
  }
});

function describe(news: News): string {
  if (news.kind === "displaced") return `displaced ${news.cause}`;
  const { id, busy, distant, state } = news.replica;
  return news.kind === "leave" ? `leave ${id}` : [news.kind, id, busy, distant, hex(state)].join(" ");
}

class Player {
  private readonly clock = new WorldClock();
  private readonly view: View;
  private map: GridMap;

  constructor(private readonly session: Session) {
    this.map = GridMap.unpack(bytes(session.map));
    this.view = new View(session.terms, { clear: (a, b) => this.map.clear(a, b), route: (a, b) => this.map.route(a, b) });
  }

  play(step: Step): unknown {
    const { view } = this;
    const read = (atLeast = 0) => this.clock.read(step.at, step.at + (step.skew ?? 0), atLeast);
    const some = <T>(list: T[]) => (list.length > 0 ? list : undefined);
    const events = step.packed ? view.receive(bytes(step.packed), read).map(describe) : [];
    const refused = !this.order(step.do, step.with ?? [], read());
    const poses = step.do === "look" ? this.look(read() + (step.with?.[0] ?? 0)) : [];
    const { packed, next } = view.flush(read());
    return plain({
      refused: refused || undefined,
      events: some(events),
      sent: hex(packed),
      next: next < Infinity ? next : undefined,
      stalls: some(view.stalls.splice(0)),
      pullBacks: some(view.pullBacks.splice(0)),
      poses: some(poses),
    });
  }

  private order(what: string, values: number[], now: number): boolean {
    const { walker } = this.view;
    const point = (i: number) => ({ x: item(values, 3 * i), y: item(values, 3 * i + 1), z: item(values, 3 * i + 2) });
    if (what === "walkTo") return walker.ask({ goal: round(point(0)) }, now);
    if (what === "walk") return walker.ask({ spots: Array.from({ length: values.length / 3 }, (_, i) => round(point(i))) }, now);
    if (what === "face") return walker.ask({ facing: facingOf(item(values, 0)) }, now);
    if (what === "steer") walker.steer(item(values, 0), item(values, 1), now);
    if (what === "place") walker.place({ ...point(0), facing: item(values, 3), moving: true }, now);
    if (what === "block" || what === "open") {
      this.map = what === "block" ? this.map.changed(values, []) : this.map.changed([], values);
      walker.obstructed(now);
    }
    return true;
  }

  private look(t: number): number[][] {
    return this.view.sorted.map((replica) => {
      const mover = replica.id === this.session.terms.entity ? this.view.walker : replica;
      const { x, y, z, facing, moving } = mover.pose(t);
      return [replica.id, x, y, z, facing, Number(moving), mover.speed, replica.sight(t)];
    });
  }
}

/** `got`, with each number that differs only by the file's rounding replaced by the one wanted. */
function forgiven(got: unknown, want: unknown): unknown {
  if (typeof got === "number" && typeof want === "number") return Math.abs(got - want) <= 2e-5 ? want : got;
  if (typeof got !== "object" || typeof want !== "object" || !got || !want) return got;
  const entries = Object.entries(got).map(([key, value]) => [key, forgiven(value, (want as Record<string, unknown>)[key])] as const);
  return Array.isArray(got) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

for (const session of vectors.sessions) {
  test(`the session "${session.name}" goes as in Go`, () => {
    const player = new Player(session);
    for (const { want, ...step } of session.steps) {
      const got = forgiven(player.play({ ...step, want }), want);
      assert.deepEqual({ step, outcome: got }, { step, outcome: want });
    }
  });
}
