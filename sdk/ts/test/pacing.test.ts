// Two ends' transfers over a modelled link, on a fake clock.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Exchange, isTransferFrame } from "../src/bulk/exchange.js";
import { upload } from "../src/bulk/upload.js";
import type { Args } from "../src/core.js";
import { FakeClock } from "./rig/fake-clock.js";

const description = { id: 0x01000103, body: new Uint8Array(0) };

/** One end, and the link from it. */
class End {
  peer: End | undefined;
  connected = true;
  /** How long each frame waited in the link's queue. */
  readonly waits: number[] = [];
  readonly exchange: Exchange;
  private freeAt = 0;
  private waking = false;

  constructor(
    private readonly clock: FakeClock,
    private readonly bytesPerMs: number,
    private readonly delayMs: number,
  ) {
    this.exchange = new Exchange({
      clock,
      connected: () => this.connected,
      queue: (message) => this.carry(message),
      wake: () => this.wake(),
      handle: () => undefined,
      report: (error) => assert.ifError(error),
    });
  }

  private wake(): void {
    if (this.waking) return;
    this.waking = true;
    queueMicrotask(() => {
      this.waking = false;
      const { frames, more } = this.exchange.take(false);
      for (const frame of frames) this.carry(frame);
      if (more) this.wake();
    });
  }

  private carry(message: Args): void {
    const now = this.clock.now();
    this.waits.push(Math.max(this.freeAt - now, 0));
    this.freeAt = Math.max(this.freeAt, now) + (message.body.length + 60) / this.bytesPerMs;
    this.clock.after(this.freeAt + this.delayMs - now, () => {
      if (isTransferFrame(message.id)) this.peer?.exchange.receiveFrame(message);
      else this.peer?.exchange.receiveMessage(message);
    });
  }
}

for (const [megabits, rtt] of [[2, 100], [0.5, 200], [8, 30]] as const) {
  test(`at ${megabits} Mbit/s and ${rtt} ms a transfer takes 70% of the link and queues under 30 ms`, async (t) => {
    const clock = new FakeClock();
    const rate = megabits * 125;
    const [sender, receiver] = [new End(clock, rate, rtt / 2), new End(clock, rate, rtt / 2)];
    [sender.peer, receiver.peer] = [receiver, sender];
    const [began, size] = [clock.now(), rate * 20_000];
    let took = Infinity;
    void upload(sender.exchange, description, new Uint8Array(size), {}).then(() => (took = clock.now() - began));
    await clock.advance(30_000);
    const share = size / took / rate;
    const p99 = sender.waits.sort((a, b) => a - b)[Math.floor(sender.waits.length * 0.99)] ?? Infinity;
    t.diagnostic(`share ${share.toFixed(2)}, p99 of the queue ${p99.toFixed(1)} ms`);
    assert.ok(share >= 0.7 && p99 < 30);
    assert.equal(clock.pending, 0);
  });
}

test("a transfer stalls after a minute of silence, but not while disconnected", async () => {
  const clock = new FakeClock();
  const sender = new End(clock, 1, 1);
  let outcome: unknown;
  upload(sender.exchange, description, new Uint8Array(9), {}).catch((error: unknown) => (outcome = error));
  sender.connected = false;
  await clock.advance(200_000);
  sender.connected = true;
  sender.exchange.connect();
  await clock.advance(59_999);
  assert.equal(outcome, undefined);
  await clock.advance(1);
  assert.match(String(outcome), /transfer_stalled/);
});
