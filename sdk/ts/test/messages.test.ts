import assert from "node:assert/strict";
import { test } from "node:test";
import { EvenstepError, defineNotify, rawCodec } from "../src/core.js";
import { ErrorSchema } from "../src/gen/error_pb.js";
import { concat } from "../src/wire/bytes.js";
import { Id, encodeFrame } from "../src/wire/frame.js";
import { settle } from "./rig/fake-clock.js";
import { Blob, Echo, Say, Script, encode, reason } from "./rig/scripted.js";

const unknownOutcome = { key: "evenstep.outcome_unknown" };

test("responses find their calls in any order, and an unknown one is ignored", async () => {
  const { client, link, clock } = await new Script().connect();
  const calls = Promise.all([client.call(Echo, "a"), client.call(Echo, "b")]);
  for (const call of [9, 2, 1]) link.push(Echo.id + 1, Echo.encode(`answer ${call}`), { call });
  assert.deepEqual(await calls, ["answer 1", "answer 2"]);
  assert.equal(clock.pending, 1, "only the heartbeat's timer is left");
});

test("an error keeps its code, key and arguments", async () => {
  const { client, link } = await new Script().connect();
  const call = client.call(Echo, "a");
  const error = { code: 0x05020001, key: "shop.no_gold", args: { need: "5" } };
  link.push(Echo.id + 1, encode(ErrorSchema, error), { call: 1, error: true });
  await assert.rejects(call, { ...error, type: "logic", message: 'shop.no_gold (0x05020001) need="5"' });
});

test("a call's default deadline is 30 s, connected or not", async () => {
  const { client, clock } = await new Script().connect();
  const outcomes: unknown[] = [];
  client.call(Echo, "a").catch((error: unknown) => outcomes.push(error));
  await clock.advance(29_999);
  assert.equal(outcomes.length, 0);
  await clock.advance(1);
  assert.ok(outcomes[0] instanceof EvenstepError);
  assert.equal(outcomes[0].key, unknownOutcome.key);
});

test("an abort leaves the outcome unknown only if the call had been accepted", async () => {
  const { client, link } = await new Script().connect();
  const controller = new AbortController();
  const cause = new Error("bored");
  const accepted = client.call(Echo, "a", { signal: controller.signal });
  controller.abort(cause);
  await assert.rejects(accepted, { ...unknownOutcome, cause });
  await assert.rejects(client.call(Echo, "b", { signal: controller.signal }), cause);
  assert.equal((await link.take()).length, 1);
});

test("the end of the session fails calls in flight and is not retried", async () => {
  const { client, link, clock, log } = await new Script().connect();
  const call = client.call(Echo, "a");
  link.refuse("replaced", true);
  await assert.rejects(call, unknownOutcome);
  assert.deepEqual([clock.pending, ...log], [0, "closed evenstep.replaced"]);
});

test("sends of one task leave as one write, and no write is over 32 KiB", async () => {
  const { client, link } = await new Script().connect();
  link.writes.length = 0;
  for (let i = 0; i < 100; i++) client.send(Say, "hi");
  assert.deepEqual([(await link.take()).length, link.writes.length], [100, 1]);
  client.send(Blob, new Uint8Array(50_000));
  assert.equal((await link.take()).length, 4);
  assert.equal(Math.max(...link.writes.map((bytes) => bytes.length)), 32_768);
});

test("a send that is too large, does not fit or is in module 0 throws", async () => {
  const { client, link } = await new Script().connect();
  assert.throws(() => client.send(Blob, new Uint8Array(50_001)), { key: "evenstep.too_large" });
  assert.throws(() => client.send(defineNotify(Id.close, rawCodec), new Uint8Array(0)), /module 0/);
  client.send(Blob, new Uint8Array(50_000));
  assert.throws(() => client.send(Blob, new Uint8Array(50_000)), { key: "evenstep.queue_full" });
  await settle();
  link.control(Id.ack, undefined, { ack: 4 });
  client.send(Blob, new Uint8Array(50_000));
});

test("an ack rides on the next frame, and leaves alone once 16 KiB wait", async () => {
  const { client, link } = await new Script().connect();
  const acks = async () => (await link.take()).map((frame) => [frame.id, frame.ack]);
  link.push(Say.id, Say.encode("a"));
  assert.deepEqual(await acks(), []);
  client.send(Say, "b");
  client.send(Say, "c");
  assert.deepEqual(await acks(), [
    [Say.id, 1],
    [Say.id, 0],
  ]);
  link.push(Blob.id, new Uint8Array(16_000));
  assert.deepEqual(await acks(), []);
  link.push(Blob.id, new Uint8Array(370));
  assert.deepEqual(await acks(), [[Id.ack, 3]]);
});

test("a failing listener or body is reported, and the rest goes on", async () => {
  const { client, link, errors } = await new Script().connect();
  const heard: string[] = [];
  const offThrowing = client.on(Say, () => assert.fail(new Error("thrown")));
  const offRejecting = client.on(Say, () => Promise.reject(new Error("rejected")));
  client.on(Say, (text, seat) => heard.push(`${text} ${typeof seat}`));
  link.push(Say.id, Say.encode("a"));
  await settle();
  offThrowing();
  offRejecting();
  link.push(Say.id, Uint8Array.of(0x7b));
  link.push(0x09000103, new Uint8Array(1));
  link.control(0x7703);
  link.push(Say.id, Say.encode("b"));
  assert.deepEqual(heard, ["a undefined", "b undefined"]);
  assert.deepEqual(errors.map(String), [
    "Error: thrown",
    "Error: rejected",
    'EvenstepError: evenstep.bad_body (0x00010002) id="0x01000203"',
  ]);
});

test("an error listener takes the place of the log, unless it throws too", async () => {
  const { client, link, errors } = await new Script().connect();
  client.on(Say, () => assert.fail(new Error("first")));
  client.on("error", (error) => assert.fail(new Error(`after ${String(error)}`)));
  link.push(Say.id, Say.encode("a"));
  assert.deepEqual(errors.map(String), ["Error: after Error: first"]);
});

test("a refused notify is an event, not a message", async () => {
  const { client, link } = await new Script().connect();
  const seen: unknown[] = [];
  client.on(Say, (text) => seen.push(text));
  client.on("refused", (error, id) => seen.push(error.key, id));
  link.push(Say.id, encode(ErrorSchema, reason("unknown_message")), { error: true });
  assert.deepEqual(seen, ["evenstep.unknown_message", Say.id]);
});

test("nothing is delivered after a listener closes the client", async () => {
  const { client, link } = await new Script().connect();
  const heard: string[] = [];
  client.on(Say, (text) => {
    heard.push(text);
    client.close();
  });
  const frames = ["a", "b"].map((text, i) => encodeFrame({ id: Say.id, sequence: i + 1, body: Say.encode(text) }));
  link.events.data(concat(frames));
  assert.deepEqual(heard, ["a"]);
});
