import assert from "node:assert/strict";
import { test } from "node:test";
import { HeartbeatSchema } from "../src/gen/session_pb.js";
import { Id, encodeFrame } from "../src/wire/frame.js";
import { Blob, SERVER_TIME_MS, Script, encode } from "./rig/scripted.js";

const asking = encode(HeartbeatSchema, { timeUs: 77n, answer: true });
const timedOut = "resuming evenstep.timeout";

test("heartbeats measure the round trip and the server's time", async () => {
  const { client, link, clock } = await new Script().connect();
  assert.equal(client.serverTimeMs(), SERVER_TIME_MS);
  await clock.advance(5000);
  const ask = await link.read(Id.heartbeat, HeartbeatSchema);
  assert.ok(ask.answer);
  await clock.advance(50);
  const timeUs = BigInt((SERVER_TIME_MS + 5030) * 1000);
  link.control(Id.heartbeat, encode(HeartbeatSchema, { timeUs, echoUs: ask.timeUs, heldUs: 10_000n }));
  assert.deepEqual([client.rttMs, client.serverTimeMs(), await link.take()], [40, SERVER_TIME_MS + 5050, []]);
  await clock.advance(4950);
  const next = await link.read(Id.heartbeat, HeartbeatSchema);
  assert.deepEqual([next.echoUs, next.heldUs], [timeUs, 4_950_000n]);
  await clock.advance(5000);
  assert.equal((await link.read(Id.heartbeat, HeartbeatSchema)).echoUs, 0n, "a heartbeat is echoed once");
});

test("silence for the timeout starts a resume", async () => {
  const { clock, log, links } = await new Script().connect();
  await clock.advance(14_999);
  assert.deepEqual(log, []);
  await clock.advance(1);
  assert.deepEqual([links.length, ...log], [2, timedOut]);
});

test("a frame that takes several timeouts to arrive is not silence", async () => {
  const { clock, link, log } = await new Script().connect();
  for (const byte of encodeFrame({ id: Blob.id, sequence: 1, body: new Uint8Array(1) })) {
    await clock.advance(10_000);
    link.events.data(Uint8Array.of(byte));
  }
  assert.deepEqual(log, []);
});

test("a hidden tab answers heartbeats without any timer", async () => {
  const { clock, link, log } = await new Script().connect();
  for (let i = 0; i < 12; i++) {
    clock.skip(5000);
    link.control(Id.heartbeat, asking);
    const answer = await link.read(Id.heartbeat, HeartbeatSchema);
    assert.deepEqual([answer.echoUs, answer.answer], [77n, false]);
  }
  await clock.advance(0);
  assert.deepEqual(log, []);
});

test("a late timer that runs before the waiting bytes is no timeout", async () => {
  const { clock, link, log } = await new Script().connect();
  for (let freeze = 0; freeze < 2; freeze++) {
    clock.skip(60_000);
    await clock.advance(0);
    link.control(Id.heartbeat, asking);
    await clock.advance(10_000);
  }
  assert.deepEqual(log, []);
});

test("a dead link is noticed even when every timer is late", async () => {
  const { clock, log } = await new Script().connect();
  for (let minute = 0; minute < 2; minute++) {
    clock.skip(60_000);
    await clock.advance(0);
  }
  assert.deepEqual(log, [timedOut]);
});

test("waking probes once, and keeps a connection that answers", async () => {
  const { client, clock, link, log } = await new Script().connect();
  client.wake();
  assert.ok((await link.read(Id.heartbeat, HeartbeatSchema)).answer);
  client.wake();
  assert.deepEqual(await link.take(), []);
  link.control(Id.heartbeat, asking);
  await clock.advance(10_000);
  assert.deepEqual(log, []);
});

test("waking drops a silent connection within 3 s, also after a sleep", async () => {
  for (const sleptMs of [0, 60_000]) {
    const { client, clock, log } = await new Script().connect();
    clock.skip(sleptMs);
    client.wake();
    await clock.advance(2999);
    assert.deepEqual(log, []);
    await clock.advance(1);
    assert.deepEqual(log, [timedOut]);
  }
});

test("the wake signal ends a pause at once, and cuts short an attempt that hangs", async () => {
  const wakers: (() => void)[] = [];
  const script = await new Script({ wakeSignal: (wake) => (wakers.push(wake), () => undefined) }).connect();
  script.link.events.close();
  await script.clock.advance(0);
  script.link.events.close();
  wakers[0]?.();
  assert.equal(script.links.length, 3);
  await script.clock.advance(1000);
  wakers[0]?.();
  assert.equal(script.links.length, 3);
  await script.clock.advance(3000);
  assert.equal(script.links.length, 4);
});
