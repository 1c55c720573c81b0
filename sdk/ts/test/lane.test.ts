// The lane on the fake clock, with the server's end played by the test.

import assert from "node:assert/strict";
import { test } from "node:test";
import { LaneRspSchema } from "../src/gen/session_pb.js";
import { laneAddress } from "../src/lane/carrier.js";
import { cut } from "../src/lane/fragments.js";
import { Gauge } from "../src/lane/gauge.js";
import { decrypt, encodeContents, encrypt, parseContents, parseHeader, type Contents } from "../src/lane/packet.js";
import { concat } from "../src/wire/bytes.js";
import { Class, Id, encodeRecord, parseRecords } from "../src/wire/frame.js";
import { Pose, Ready } from "./gen/classes_evenstep.js";
import { settle } from "./rig/fake-clock.js";
import { Script, encode } from "./rig/scripted.js";
import { pattern, seeded } from "./rig/seeded.js";

const keys = { laneId: 0xfeedbeef, clientKey: pattern(16, 1), serverKey: pattern(16, 2) };
const empty = new Uint8Array(0);

function pose(stamp: number, bytes = 0): Uint8Array {
  const body = Pose.encode({ step: stamp, padding: pattern(bytes) });
  return encodeRecord({ id: Pose.id, class: Class.realtime, key: 0n, stamp, body });
}

/** Logs in and hands out a lane, which is not up yet. */
async function withLane() {
  const sockets: { closed: boolean; receive: (packet: Uint8Array) => void }[] = [];
  const sent: (Contents & { number: number; bytes: number })[] = [];
  const script = new Script({
    url: "wss://game.test:443/play",
    dialDatagrams(host, port, receive) {
      assert.deepEqual([host, port], ["game.test", 7470]);
      const socket = { closed: false, receive };
      sockets.push(socket);
      return {
        close: () => (socket.closed = true),
        send(packet) {
          const contents = parseContents(decrypt(keys.clientKey, packet) ?? assert.fail("a packet does not open"));
          sent.push({ ...contents, number: parseHeader(packet)?.number ?? 0, bytes: packet.length });
        },
      };
    },
  });
  const { client, clock } = script;
  void client.connect();
  await script.link.hello({ lanePort: 7470 });
  script.link.loggedIn();
  await script.link.read(Id.laneReq, LaneRspSchema);
  script.link.control(Id.laneRsp, encode(LaneRspSchema, keys));
  await settle();

  const seen: number[] = [];
  client.on(Pose, ({ step }) => seen.push(step));
  let number = 0;
  const seal = (plaintext: Uint8Array) => encrypt(keys.serverKey, { laneId: keys.laneId, number: ++number }, plaintext);
  const inject = (packet: Uint8Array) => sockets.at(-1)?.receive(packet);
  const push = async (contents: Partial<Contents>) => {
    inject(seal(encodeContents({ asks: false, payload: empty, ...contents })));
    await settle();
  };
  const acknowledge = () => push({ ack: { highest: sent.at(-1)?.number ?? 0, below: 0xffffffff, delayMs: 0 } });
  return { script, client, clock, sockets, sent, seen, seal, inject, push, acknowledge };
}

test("the lane answers a challenge, comes up, goes down when unanswered and comes back", async () => {
  const { script, client, clock, sent, push, acknowledge } = await withLane();
  assert.deepEqual([sent.length, sent[0]?.asks, client.quality.lane], [1, true, false]);
  await push({ asks: true, challenge: pattern(8) });
  assert.deepEqual(sent[1]?.response, pattern(8));
  await clock.advance(40);
  await acknowledge();
  assert.deepEqual(client.quality, { rttMs: 40, loss: 0, lane: true, weak: false });

  client.send(Ready, { step: 1 });
  await clock.advance(1079);
  assert.equal(parseRecords(sent[2]?.payload ?? empty)[0]?.id, Ready.id);
  assert.deepEqual([client.quality.lane, await script.link.take()], [true, []]);
  await clock.advance(51);
  assert.deepEqual([client.quality.lane, (await script.link.take())[0]?.id], [false, Ready.id]);
  await acknowledge();
  assert.equal(client.quality.lane, true);
});

test("a blocked lane is probed ever less, on new sockets, and closing leaves nothing behind", async () => {
  const { client, clock, sent, sockets } = await withLane();
  await clock.advance(14_500);
  assert.equal(sockets.length, 4);
  assert.ok(sent.length > 20 && sent.length < 60, `${sent.length} probes`);
  client.close();
  await settle();
  assert.deepEqual([clock.pending, sockets.every(({ closed }) => closed)], [0, true]);
});

test("messages go on over the lane while the control connection is lost", async () => {
  const { script, client, clock, sent, seen, push, acknowledge } = await withLane();
  await acknowledge();
  script.link.events.close();
  await clock.advance(500);
  assert.equal(sent.length, 2, "a keep-alive");
  client.send(Pose, { step: 3 });
  await push({ asks: true, payload: pose(1) });
  assert.deepEqual([client.state, seen, parseRecords(sent[2]?.payload ?? empty)[0]?.id], ["resuming", [1], Pose.id]);
  await clock.advance(3000);
  client.send(Pose, {});
  assert.equal(client.dropped.no_path, 1);
});

test("an acknowledgement waits for 50 ms or 16 packets, and names the gaps", async () => {
  const { clock, sent, seal, push, acknowledge } = await withLane();
  await acknowledge();
  seal(empty);
  await push({ asks: true, payload: pose(1) });
  await clock.advance(49);
  assert.equal(sent.length, 1);
  await clock.advance(1);
  assert.deepEqual([sent[1]?.asks, sent[1]?.ack], [false, { highest: 3, below: 0b10, delayMs: 50 }]);
  for (let stamp = 2; stamp < 18; stamp++) await push({ asks: true, payload: pose(stamp) });
  assert.equal(sent.length, 3);
});

test("bad packets are counted by reason, never answered, and do not move the window", async () => {
  const { client, sent, seen, seal, inject, acknowledge } = await withLane();
  await acknowledge();
  const good = seal(encodeContents({ asks: false, payload: pose(1) }));
  const changed = (at: number) => good.map((byte, i) => (i === at ? byte ^ 1 : byte));
  for (const packet of [empty, good.subarray(0, 29), changed(0), changed(1), changed(9), changed(20), good, good]) inject(packet);
  inject(seal(Uint8Array.of(0x21)));
  inject(seal(encodeContents({ asks: false, payload: encodeRecord({ id: Pose.id, body: empty }) })));
  await settle();
  assert.deepEqual(client.dropped, { malformed: 5, unknown_lane: 1, forged: 2, replayed: 1 });
  assert.deepEqual([seen, sent.length], [[1], 1]);
});

test("random plaintext under a true tag is dropped or used, and never thrown", async () => {
  const { script, client, seal, inject } = await withLane();
  const random = seeded(1);
  for (let i = 0; i < 3000; i++) inject(seal(Uint8Array.from({ length: 1 + random() * 40 }, () => random() * 33)));
  await settle();
  assert.deepEqual([client.state, script.errors], ["connected", []]);
  assert.ok((client.dropped.malformed ?? 0) > 1000);
});

test("pieces join in any order, and unfinished groups are capped and expire", async () => {
  const { client, clock, seen, push, acknowledge } = await withLane();
  await acknowledge();
  const pieces = cut(pose(1, 3000), 1).reverse();
  for (const piece of [...pieces.slice(0, 1), ...pieces]) await push(piece);
  assert.deepEqual(seen, [1]);
  for (let group = 2; group < 12; group++) await push(cut(pose(2, 3000), group)[0] ?? {});
  assert.deepEqual(client.dropped, { unfinished_fragments: 2 });
  await push({ piece: { group: 20, index: 0, count: 33 }, payload: pattern(1080) });
  await clock.advance(5000);
  assert.deepEqual(client.dropped, { unfinished_fragments: 10, malformed: 1 });
});

test("a long message leaves in paced pieces that fit a datagram", async () => {
  const { client, clock, sent, acknowledge } = await withLane();
  await acknowledge();
  client.send(Pose, { padding: pattern(32_000) });
  await settle();
  assert.equal(sent.length, 1 + 15, "a burst");
  await clock.advance(40);
  assert.ok(sent.every(({ bytes }) => bytes <= 1150));
  const [record] = parseRecords(concat(sent.map(({ payload }) => payload)));
  assert.deepEqual(Pose.decode(record?.body ?? empty).padding, pattern(32_000));
});

test("a second challenge, which means a new address, makes the client check its control connection", async () => {
  const { script, push, acknowledge } = await withLane();
  await acknowledge();
  for (const seed of [1, 1]) await push({ asks: true, challenge: pattern(8, seed) });
  assert.deepEqual(await script.link.take(), []);
  await push({ asks: true, challenge: pattern(8, 2) });
  assert.deepEqual((await script.link.take()).map(({ id }) => id), [Id.heartbeat]);
});

test("the rate falls under loss or a growing delay, and rises otherwise", () => {
  const burstMs = (rttAt: (round: number) => number, below: number) => {
    const gauge = new Gauge(0);
    let [number, now] = [0, 0];
    for (let round = 0; round < 10; round++, now += 300) {
      for (let i = 0; i < 20; i++) gauge.sent(++number, 1000, true, now);
      gauge.acknowledge({ highest: number, below, delayMs: 0 }, now + rttAt(round));
    }
    gauge.sent(++number, 16_384 + 51_200, false, 1e6);
    return gauge.readyAt - 1e6;
  };
  // At the starting rate it would be 98 ms.
  assert.ok(burstMs(() => 20, 0xffffffff) < 50);
  assert.ok(burstMs(() => 20, 0x55555555) > 500);
  assert.ok(burstMs((round) => 20 + 20 * round, 0xffffffff) > 500);
});

test("the lane's host is hello's, or else the URL's", () => {
  const hostOf = (url: string, laneHost = "") => laneAddress(url, { laneHost, lanePort: 1 })?.host;
  assert.deepEqual([hostOf("tcp://[::1]:7"), hostOf("wss://me:x@a.test/b@c"), hostOf("ws://a", "b")], ["::1", "a.test", "b"]);
  assert.equal(laneAddress("ws://a", { laneHost: "", lanePort: 0 }), undefined);
  const samePort = { laneHost: "", lanePort: 7470, laneSamePort: true };
  assert.equal(laneAddress("tcp://a:8000", samePort)?.port, 8000);
  assert.equal(laneAddress("wss://a/play", samePort)?.port, 7470);
});

test("a worn lane is replaced, and used until the new one is up", async () => {
  const { script, client, sent, seen, inject, acknowledge } = await withLane();
  const packet = (laneId: number, number: number, contents: Partial<Contents>) =>
    encrypt(keys.serverKey, { laneId, number }, encodeContents({ asks: false, payload: empty, ...contents }));
  await acknowledge();
  inject(packet(keys.laneId, 2 ** 24, {}));
  await script.link.read(Id.laneReq, LaneRspSchema);
  script.link.control(Id.laneRsp, encode(LaneRspSchema, { ...keys, laneId: 2 }));
  await settle();
  assert.deepEqual([client.quality.lane, sent.at(-1)?.number], [true, 1]);
  inject(packet(keys.laneId, 2 ** 24 + 1, { payload: pose(1) }));
  inject(packet(2, 1, { ack: { highest: 1, below: 0, delayMs: 0 }, payload: pose(2) }));
  inject(packet(keys.laneId, 2 ** 24 + 2, { payload: pose(3) }));
  assert.deepEqual([seen, client.dropped, await script.link.take()], [[1, 2], { unknown_lane: 1 }, []]);
});
