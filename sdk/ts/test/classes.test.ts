// The realtime, soft and notice classes over the control connection, on the fake clock.

import assert from "node:assert/strict";
import { test } from "node:test";
import { defineNotify, defineRequest, jsonCodec, rawCodec } from "../src/core.js";
import { RoomLeft } from "../src/gen/room_evenstep.js";
import { Filter } from "../src/latest/filter.js";
import { concat } from "../src/wire/bytes.js";
import { Class, Id, encodeFrame, encodeRecord, type Envelope, type Frame } from "../src/wire/frame.js";
import { Badge, Pose, Ready } from "./gen/classes_evenstep.js";
import { Say, Script, type Link } from "./rig/scripted.js";
import { pattern } from "./rig/seeded.js";

const Wave = defineNotify(0x06000403, jsonCodec<number>(), { class: "realtime", keyless: true });
const table = { number: 1n, roomId: "r1", kind: "table" };

const only = async (link: Link, type: { id: number }) => (await link.take()).filter(({ id }) => id === type.id);
const steps = (frames: Frame[]) => frames.map(({ body }) => Pose.decode(body).step);
const backUp = (link: Link, bufferedAmount: number) => Object.assign(link, { bufferedAmount });

function pushSoft(link: Link, stamp: number, envelope: Envelope = {}): void {
  link.control(Ready.id, Ready.encode({ step: stamp }), { class: Class.soft, key: 0n, stamp, ...envelope });
}

test("a key keeps all 64 bits, and a signed one is its two's complement", async () => {
  const { client, link } = await new Script().connect();
  for (const unitId of [-1n, 2n ** 62n, 2n ** 62n + 1n]) client.send(Pose, { unitId });
  client.send(Pose, {});
  client.send(Wave, 1);
  assert.deepEqual(
    (await link.take()).map(({ sequence, key, stamp }) => [sequence, key, stamp]),
    [2n ** 64n - 1n, 2n ** 62n, 2n ** 62n + 1n, 0n, undefined].map((key, i) => [0, key, i + 1]),
  );
});

test("options that contradict each other are refused", () => {
  assert.throws(() => defineRequest(0x06000101, rawCodec, rawCodec, { class: "soft" }), /only a notify/);
  assert.throws(() => defineNotify(0x06000103, rawCodec, { class: "soft", keyless: true }), /cannot be keyless/);
  assert.throws(() => defineNotify(0x06000103, rawCodec, { key: "length" }), /cannot have a key/);
});

test("while the socket is backed up, values replace each other or expire, and only control leaves", async () => {
  const { client, link, clock } = await new Script().connect();
  backUp(link, 100_000);
  client.send(Pose, { unitId: 9n, step: 99 });
  client.send(Badge, {});
  for (let step = 1; step <= 12; step++) {
    client.send(Pose, { unitId: 1n, step });
    await clock.advance(100);
  }
  client.send(Wave, 1);
  client.send(Wave, 2);
  client.send(Say, "control");
  assert.deepEqual((await link.take()).map(({ id }) => id), [Say.id]);
  backUp(link, 0);
  await clock.advance(10);
  const frames = await link.take();
  assert.deepEqual(frames.map(({ id }) => id), [Pose.id, Wave.id, Wave.id, Badge.id]);
  assert.deepEqual(steps(frames.slice(0, 1)), [12]);
  assert.deepEqual(client.dropped, { replaced: 11, expired: 1 });
});

test("over a cut, realtime is dropped and the last soft value arrives", async () => {
  const script = await new Script().connect();
  script.client.send(Ready, { team: 1, step: 1 });
  const link = await script.cut();
  script.client.send(Pose, {});
  script.client.send(Ready, { team: 2, step: 2 });
  script.client.send(Ready, { team: 2, step: 3 });
  await link.take();
  link.resumed();
  await script.clock.advance(50);
  assert.deepEqual(steps((await link.take()).filter(({ stamp }) => stamp)), [1, 3]);
  assert.equal(script.client.dropped.no_path, 1);
});

test("a soft value is sent again, unchanged and ever more slowly, until it is settled", async () => {
  const { client, link, clock } = await new Script().connect();
  client.send(Ready, { step: 7 });
  const sentAt = [];
  for (let ms = 0; ms < 2000; ms += 100) {
    for (const { stamp } of await only(link, Ready)) sentAt.push([ms, stamp]);
    await clock.advance(100);
  }
  assert.deepEqual(sentAt, [0, 200, 600, 1400].map((ms) => [ms, 1]));
  link.control(Id.settle, Uint8Array.of(1));
  await clock.advance(10_000);
  assert.deepEqual(await only(link, Ready), []);
});

test("soft values leave ten times less often once a heartbeat is overdue", async () => {
  const { client, link, clock } = await new Script().connect();
  const sentInASecond = async () => {
    for (let step = 0; step < 100; step++) {
      client.send(Ready, { step });
      await clock.advance(10);
    }
    return (await only(link, Ready)).length;
  };
  assert.deepEqual([client.quality.weak, await sentInASecond()], [false, 21]);
  link.control(Id.settle, Uint8Array.of(100));
  await clock.advance(6001);
  await link.take();
  assert.deepEqual([client.quality.weak, await sentInASecond()], [true, 3]);
});

test("a stale or repeated message is dropped, yet settled; one for an unknown seat is not settled", async () => {
  const { client, link } = await new Script().connect();
  const seen: number[] = [];
  client.on(Ready, ({ step }) => seen.push(step));
  for (const stamp of [5, 3, 5, 6]) pushSoft(link, stamp);
  pushSoft(link, 2, { key: 1n });
  pushSoft(link, 9, { seat: 4 });
  assert.deepEqual(seen, [5, 6, 2]);
  assert.deepEqual([...((await only(link, { id: Id.settle }))[0]?.body ?? [])], [5, 3, 5, 6, 2]);
  assert.deepEqual(client.dropped, { stale: 2, no_seat: 1 });
});

test("an unnumbered batch is delivered, and control inside one closes the connection", async () => {
  const { client, link } = await new Script().connect();
  const batch = (...envelopes: Envelope[]) => {
    const body = concat(envelopes.map((envelope) => encodeRecord({ id: Wave.id, body: Wave.encode(1), ...envelope })));
    const bytes = encodeFrame({ id: Id.batch, sequence: 0, body });
    bytes[3] = 0x20;
    link.events.data(bytes);
  };
  let waves = 0;
  client.on(Wave, () => waves++);
  batch(...[2000, 1999, 2000, 976, 977].map((stamp) => ({ class: Class.realtime, stamp })));
  assert.equal(waves, 3);
  batch({ stamp: 3000 });
  assert.equal(client.reason?.key, "evenstep.bad_frame");
});

test("a receiver's slots are bounded", () => {
  const filter = new Filter();
  const pass = (kind: number, key: number, stamp: number) =>
    filter.pass({ id: Pose.id, class: kind, key: BigInt(key), stamp, body: pattern(0) });
  for (let key = 1; key <= 8192; key++) for (const kind of [Class.realtime, Class.soft]) pass(kind, key, 10 + key);
  assert.equal(pass(Class.soft, 0, 9000), "too_many_keys");
  assert.equal(pass(Class.realtime, 0, 9000), undefined);
  assert.equal(pass(Class.realtime, 1, 12), "stale");
  assert.equal(pass(Class.realtime, 1, 9001), undefined);
});

test("sends over a limit are refused, and a seat's soft slots end with it", async () => {
  const { client, link, clock } = await new Script().connect({ seats: [table] });
  assert.throws(() => client.send(Pose, { padding: pattern(32 * 1024) }), { key: "evenstep.too_large" });
  for (let team = 0; team < 4096; team++) client.seats[0]?.send(Ready, { team });
  assert.throws(() => client.send(Ready, {}), { key: "evenstep.too_many_keys" });
  link.push(RoomLeft.id, RoomLeft.encode({ seat: 1n }));
  client.send(Ready, {});
  await clock.advance(100);
  assert.deepEqual((await only(link, Ready)).map(({ seat }) => seat), [0]);
  backUp(link, 100_000);
  for (const unitId of [1n, 2n, 3n]) client.send(Pose, { unitId, padding: pattern(30_000) });
  assert.throws(() => client.send(Pose, { padding: pattern(30_000) }), { key: "evenstep.queue_full" });
});

test("a notice leaves a window at a time, so control overtakes it, and closing sends the rest", async () => {
  const { client, link } = await new Script().connect();
  const sent = async () => (await link.take()).filter(({ sequence }) => sequence).map(({ id }) => id);
  for (let number = 0; number < 9; number++) client.send(Badge, { padding: pattern(11_000) });
  assert.throws(() => client.send(Badge, { padding: pattern(11_000) }), { key: "evenstep.queue_full" });
  assert.deepEqual(await sent(), [Badge.id, Badge.id, Badge.id]);
  client.send(Say, "now");
  assert.deepEqual(await sent(), [Say.id]);
  link.control(Id.ack, undefined, { ack: 2 });
  assert.deepEqual(await sent(), [Badge.id, Badge.id]);
  client.close();
  assert.equal((await sent()).length, 4);
});

test("control may come between the pieces of a notice", async () => {
  const { client, link } = await new Script().connect();
  const seen: unknown[] = [];
  client.on(Badge, ({ padding }) => seen.push(padding));
  client.on(Say, (text) => seen.push(text));
  const body = Badge.encode({ padding: pattern(3000) });
  link.push(Badge.id, body.subarray(0, 2000), { class: Class.notice, fragment: true });
  link.push(Say.id, Say.encode("between"));
  link.push(Badge.id, body.subarray(2000), { class: Class.notice });
  assert.deepEqual(seen, ["between", pattern(3000)]);
});

test("stamps outlast a resync but not a login, where a seat's number in another room is another seat", async () => {
  const script = await new Script().connect({ seats: [table] });
  const seen: number[] = [];
  script.client.on(Ready, ({ step }) => seen.push(step));
  pushSoft(script.link, 5);
  (await script.cut()).resumed({ epoch: 1n, seats: [table] });
  pushSoft(script.link, 4);
  (await script.cut()).sessionGone();
  await script.link.take();
  script.link.loggedIn({ seats: [{ ...table, roomId: "r2" }] });
  pushSoft(script.link, 1);
  assert.deepEqual(seen, [5, 1]);
  assert.deepEqual(script.log.slice(-2), ["left 1 evenstep.expired", "joined 1"]);
  assert.equal(script.client.seats[0]?.roomId, "r2");
});
