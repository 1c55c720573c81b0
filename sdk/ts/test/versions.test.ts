import assert from "node:assert/strict";
import { test } from "node:test";
import { defineNotify, rawCodec } from "../src/core.js";
import { ErrorSchema } from "../src/gen/error_pb.js";
import { Poster, Rumour, StayReq } from "./gen/versions_evenstep.js";
import { settle } from "./rig/fake-clock.js";
import { Echo, Script, encode, reason } from "./rig/scripted.js";

/** Answers each request with `internal`, until `failures` are used up or ten seconds are over. Returns the times of the tries. */
async function failCalls({ link, clock }: Script, failures: number): Promise<number[]> {
  const tries: number[] = [];
  for (let waited = 0; waited < 10_000; waited += 50) {
    for (const frame of await link.take()) {
      for (const { id, call } of frame.records ?? [frame]) {
        if (!call) continue;
        if (tries.push(waited) > failures) link.push(id + 1, new Uint8Array(0), { call });
        else link.push(id + 1, encode(ErrorSchema, reason("internal")), { call, error: true });
      }
    }
    await clock.advance(50);
  }
  return tries;
}

test("unknown fields, enum values and pushes leave a client running", async () => {
  const { client, link, errors, log } = await new Script().connect();
  const heard: unknown[] = [];
  client.on(Rumour, ({ text, mood }) => heard.push(text, mood));
  client.on(Poster, ({ text, mood }) => heard.push(text, mood));
  link.push(0x63000103, Uint8Array.of(1, 2, 3));
  link.push(0x63000109, Uint8Array.of(1, 2, 3));
  link.push(Rumour.id, Uint8Array.of(0x0a, 1, 0x61, 0x10, 99, 0x7a, 1, 0));
  link.push(Poster.id, new TextEncoder().encode('{"text": "b", "mood": "MOOD_NEW", "new": [1]}'));
  await settle();
  assert.deepEqual([heard, errors, log], [["a", 99, "b", 0], [], []]);
  assert.deepEqual([client.serverVersion, client.supports(Rumour), client.supports(Poster)], [0, false, true]);
});

test("a notify travels only in its direction", async () => {
  const { client, link, errors } = await new Script().connect();
  assert.throws(() => client.send(Rumour, {}), { key: "evenstep.wrong_direction" });
  const Input = defineNotify(0x01000903, rawCodec, { direction: "toServer" });
  client.on(Input, () => assert.fail("delivered"));
  link.push(Input.id, new Uint8Array(0));
  assert.match(String(errors), /^EvenstepError: evenstep.wrong_direction/);
});

test("only an idempotent request is retried, with growing pauses and five times at most", async () => {
  const script = await new Script().connect();
  script.client.on("showError", () => script.log.push("shown"));
  const [, tries] = await Promise.all([script.client.call(StayReq, {}), failCalls(script, 3)]);
  const [first = 0, second = 0, third = 0, fourth = 0] = tries;
  assert.ok(tries.length === 4 && fourth - third > second - first, String(tries));

  for (const [call, count] of [
    [() => script.client.call(StayReq, {}), 5],
    [() => script.client.call(StayReq, {}, { timeoutMs: 90 }), 1],
    [() => script.client.call(Echo, ""), 1],
  ] as const) {
    const [, tried] = await Promise.all([assert.rejects(call(), { key: "evenstep.internal" }), failCalls(script, 9)]);
    assert.equal(tried.length, count);
  }
  assert.deepEqual(script.log, []);
});

test("closing ends the pause before a retry", async () => {
  const { client, link, clock } = await new Script().connect();
  const refused = assert.rejects(client.call(StayReq, {}), { key: "evenstep.internal" });
  link.push(StayReq.id + 1, encode(ErrorSchema, reason("internal")), { call: 1, error: true });
  await settle();
  client.close();
  await refused;
  assert.equal(clock.pending, 0);
});
