import assert from "node:assert/strict";
import { test } from "node:test";
import { CloseSchema, LoginReqSchema, ResumeReqSchema } from "../src/gen/session_pb.js";
import { Id, encodeFrame } from "../src/wire/frame.js";
import { settle } from "./rig/fake-clock.js";
import { Blob, Echo, Say, Script, type Link } from "./rig/scripted.js";

async function said(link: Link): Promise<string[]> {
  const frames = (await link.take()).filter((frame) => frame.id === Say.id);
  return frames.map((frame) => `${frame.sequence} ${Say.decode(frame.body)}`);
}

test("a resume sends what the server missed and what was queued meanwhile, and keeps calls", async () => {
  const script = await new Script().connect();
  const { client } = script;
  const call = client.call(Echo, "arrived");
  client.send(Say, "lost");
  script.link.push(Say.id, Say.encode("heard"));
  await settle();
  const link = await script.cut();
  client.send(Say, "queued");
  const resume = await link.read(Id.resumeReq, ResumeReqSchema);
  assert.deepEqual([resume.attempt, resume.epoch, resume.received], [1n, 0n, 1n]);
  link.resumed({ received: 1n });
  assert.deepEqual(await said(link), ["2 lost", "3 queued"]);
  link.sequence = 1;
  link.push(Echo.id + 1, Echo.encode("answer"), { call: 1 });
  assert.equal(await call, "answer");
  assert.deepEqual(script.log, ["resuming evenstep.disconnected", "connected"]);
});

test("each attempt counts higher, and a resume repeats the last ack", async () => {
  const script = await new Script().connect();
  script.link.push(Say.id, Say.encode("heard"));
  script.client.send(Say, "carries the ack");
  await settle();
  await script.cut();
  const link = await script.cut();
  assert.equal((await link.read(Id.resumeReq, ResumeReqSchema)).attempt, 2n);
  link.resumed({ received: 1n });
  assert.equal((await link.take())[0]?.ack, 1);
});

test("a message cut between its fragments is finished after a resume and dropped by a resync", async () => {
  const script = await new Script().connect();
  const lengths: number[] = [];
  script.client.on(Blob, (bytes) => lengths.push(bytes.length));
  script.link.push(Blob.id, new Uint8Array(2000), { fragment: true });
  let link = await script.cut();
  link.resumed();
  link.sequence = 1;
  link.push(Blob.id, new Uint8Array(1));
  link.push(Blob.id, new Uint8Array(2000), { fragment: true });
  link = await script.cut();
  link.resumed({ epoch: 1n });
  link.push(Blob.id, new Uint8Array(2));
  assert.deepEqual(lengths, [2001, 2]);
});

test("a resync drops the queue, fails calls, numbers from 1 and adopts the epoch", async () => {
  const script = await new Script().connect();
  const { client } = script;
  const call = client.call(Echo, "in flight");
  client.on("resync", () => client.send(Say, "afresh"));
  const link = await script.cut();
  client.send(Say, "dropped");
  link.resumed({ epoch: 2n ** 63n });
  await assert.rejects(call, { key: "evenstep.outcome_unknown" });
  assert.deepEqual(await said(link), ["1 afresh"]);
  assert.deepEqual(script.log.slice(1), ["connected", "resync"]);
  assert.equal((await (await script.cut()).read(Id.resumeReq, ResumeReqSchema)).epoch, 2n ** 63n);
});

test("a lost session is one resync, even if the login that follows is cut too", async () => {
  const script = await new Script().connect();
  const call = script.client.call(Echo, "in flight");
  (await script.cut()).sessionGone();
  const first = await script.link.read(Id.loginReq, LoginReqSchema);
  const second = await (await script.cut()).read(Id.loginReq, LoginReqSchema);
  assert.deepEqual([first.again, second], [true, first]);
  script.link.loggedIn();
  await assert.rejects(call, { key: "evenstep.outcome_unknown" });
  assert.deepEqual(script.log, ["resuming evenstep.disconnected", "connected", "resync"]);
});

test("late events of an old connection leave the new one alone", async () => {
  const script = await new Script().connect();
  const old = script.link;
  (await script.cut()).resumed();
  old.refuse("kicked", true);
  old.events.close();
  old.events.open();
  await script.clock.advance(1000);
  assert.deepEqual([script.client.state, script.links.length], ["connected", 2]);
});

const violations: Record<string, (link: Link) => void> = {
  sequence_gap: (link) => link.events.data(encodeFrame({ id: Say.id, sequence: 2, body: Say.encode("a") })),
  bad_checksum: (link) => link.events.data(encodeFrame({ id: Say.id, sequence: 1, body: Say.encode("a") }).fill(0, 20)),
  protocol: (link) => link.control(Id.ack, undefined, { ack: 1 }),
  bad_frame: (link) => link.control(Id.heartbeat, Uint8Array.of(0xff)),
};
for (const [name, violate] of Object.entries(violations)) {
  test(`${name} closes the connection with its reason and keeps the session`, async () => {
    const { link, log } = await new Script().connect();
    violate(link);
    const close = await link.read(Id.close, CloseSchema);
    assert.deepEqual([close.reason?.key, close.final, link.closed], [`evenstep.${name}`, false, true]);
    assert.deepEqual(log, [`resuming evenstep.${name}`]);
  });
}

test("a fault right after every resume backs off, until something gets through", async () => {
  const script = await new Script().connect();
  const delays: number[] = [];
  script.client.on("retry", (_, delayMs) => delays.push(delayMs));
  for (let i = 0; i < 4; i++) (await script.cut()).resumed();
  script.link.push(Say.id, Say.encode("progress"));
  await script.cut();
  assert.deepEqual([delays[0], (delays[3] ?? 0) >= 400, delays[4]], [0, true, 0]);
});

test("closing from the resuming event stops for good", async () => {
  const { client, link, clock, log } = await new Script().connect();
  client.on("state", () => client.close());
  link.events.close();
  assert.deepEqual([clock.pending, log.at(-1)], [0, "closed evenstep.logged_out"]);
});
