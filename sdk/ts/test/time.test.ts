import assert from "node:assert/strict";
import { test } from "node:test";
import { backoffMs } from "../src/session/backoff.js";
import { ServerClock } from "../src/session/server-clock.js";
import { seeded } from "./rig/seeded.js";

const MS = 1000;
const SECOND = 1000 * MS;
const OFFSET = 1.8e15;

/** An exchange that ends at `now`, with a server whose clock is `offset` ahead. */
function exchange(clock: ServerClock, now: number, up: number, down: number, offset = OFFSET): void {
  const held = 7 * MS;
  clock.sample(now, now - down + offset, now - down - held - up, held);
}

const offsetAt = (clock: ServerClock, now: number) => (clock.read(now) ?? NaN) - now - OFFSET;

test("the first sample sets the clock, and one with a negative round trip does not", () => {
  const clock = new ServerClock();
  exchange(clock, SECOND, -2 * MS, MS);
  assert.equal(clock.read(SECOND), undefined);
  exchange(clock, SECOND, 20 * MS, 20 * MS);
  assert.deepEqual([offsetAt(clock, SECOND), clock.roundTrip], [0, 40 * MS]);
});

test("the quickest of the last eight samples is trusted", () => {
  const clock = new ServerClock();
  exchange(clock, 0, 10 * MS, 10 * MS);
  for (let i = 1; i <= 7; i++) exchange(clock, i * SECOND, 210 * MS, 10 * MS);
  assert.equal(offsetAt(clock, 8 * SECOND), 0);
  exchange(clock, 8 * SECOND, 210 * MS, 10 * MS);
  assert.equal(offsetAt(clock, 9 * SECOND), 50 * MS, "it moves by 5% of the time that passes");
  assert.equal(offsetAt(clock, 60 * SECOND), 100 * MS);
});

test("a sample that is far off steps the clock and outvotes quicker, older ones", () => {
  const clock = new ServerClock();
  exchange(clock, 0, MS, MS);
  exchange(clock, SECOND, 50 * MS, 50 * MS, OFFSET + 600 * SECOND);
  assert.deepEqual([offsetAt(clock, SECOND), offsetAt(clock, 9 * SECOND)], [600 * SECOND, 600 * SECOND]);
});

test("jitter never makes the clock jump", () => {
  const random = seeded(7);
  const clock = new ServerClock();
  exchange(clock, 0, 900 * MS, MS);
  for (let now = SECOND; now < 500 * SECOND; now += SECOND) {
    const before = clock.read(now);
    exchange(clock, now, Math.floor(random() * 900) * MS, Math.floor(random() * 900) * MS);
    assert.equal(clock.read(now), before);
  }
});

test("the first retry is at once; later ones wait from 100 ms up to 5 s, with jitter", () => {
  const range = (retries: number) => [backoffMs(retries, 0), backoffMs(retries, 1)];
  assert.deepEqual([0, 1, 2, 6, 5000].flatMap(range), [0, 0, 100, 200, 200, 400, 2500, 5000, 2500, 5000]);
});
