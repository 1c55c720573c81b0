// The client against the Go server, over real sockets.

import assert from "node:assert/strict";
import { after, test, type TestContext } from "node:test";
import { Client, defineNotify, defineRequest, jsonCodec, rawCodec } from "@evenstep/client";
import type { ClientOptions, Events, NotifyType, State } from "@evenstep/client";
import { DealReq, DoubleReq, EchoReq, FloodReq, Hand, Numbered, Say } from "./gen/fixture_evenstep.js";
import { buildGoServer } from "./rig/go-server.js";
import { Proxy } from "./rig/proxy.js";
import { memoryStorage } from "./rig/scripted.js";
import { pattern, seeded } from "./rig/seeded.js";

const Emote = defineNotify(0x03000103, jsonCodec<{ name: string }>());
const Voice = defineNotify(0x03000203, rawCodec);

const startServer = buildGoServer();
const server = await startServer();
after(() => server.stop());

/** Only a hang reaches this. */
const patience = { timeout: 120_000 };

async function connect(t: TestContext, url: string, options: Partial<ClientOptions> = {}): Promise<Client> {
  const nodeOptions = { url, ca: server.ca, ...options };
  const client = new Client(nodeOptions);
  t.after(() => client.close());
  await client.connect();
  return client;
}

async function proxyTo(t: TestContext, target: string): Promise<[Proxy, string]> {
  const proxy = new Proxy(target);
  t.after(() => proxy.close());
  return [proxy, await proxy.listen()];
}

function event<E extends keyof Events>(client: Client, name: E): Promise<Events[E]> {
  return new Promise((resolve) => client.on(name, (...args) => resolve(args)));
}

function state(client: Client, wanted: State): Promise<string | undefined> {
  return new Promise((resolve) => client.on("state", (now, reason) => now === wanted && resolve(reason?.key)));
}

function message<T>(client: Client, type: NotifyType<T, never>): Promise<T> {
  return new Promise((resolve) => client.on(type, resolve));
}

for (const scheme of ["tcp", "tls", "ws", "wss"]) {
  test(`${scheme}: calls small and large are answered`, patience, async (t) => {
    const client = await connect(t, `${scheme}://${server.address}`);
    assert.match(client.userId ?? "", /^guest-/);
    for (const text of ["", "héllo 🎮", "x".repeat(256 * 1024 - 4)]) {
      assert.equal((await client.call(EchoReq, { text })).text, text);
    }
    assert.ok(client.rttMs > 0);
    assert.ok(Math.abs(client.serverTimeMs() - Date.now()) < 60_000);
  });
}

test("a certificate that is not trusted is refused, with the cause", patience, async (t) => {
  for (const scheme of ["tls", "wss"]) {
    const client = new Client({ url: `${scheme}://${server.address}` });
    t.after(() => client.close());
    client.connect().catch(() => undefined);
    assert.match(String((await event(client, "retry"))[0].cause), /self.signed/);
  }
});

test("errors arrive typed, for calls, notifies and logins", patience, async (t) => {
  const url = `ws://${server.address}`;
  const client = await connect(t, url);
  const asked = { code: 0x01020007, type: "logic", key: "fixture.asked", args: { text: "fail" } };
  await assert.rejects(client.call(EchoReq, { text: "fail" }), asked);
  const raw = (id: number) => client.call(defineRequest(id, rawCodec, rawCodec), Uint8Array.of(0xff));
  await assert.rejects(raw(0x09000101), { key: "evenstep.unknown_message" });
  await assert.rejects(raw(EchoReq.id), { key: "evenstep.bad_body" });
  client.send(defineNotify(0x09000103, rawCodec), new Uint8Array(0));
  const [error, id] = await event(client, "refused");
  assert.deepEqual([error.key, id], ["evenstep.unknown_message", 0x09000103]);
  await assert.rejects(connect(t, url, { token: "not a credential" }), { key: "evenstep.auth_failed" });
});

test("both kinds of JSON, and raw bytes, agree with the server's", patience, async (t) => {
  const client = await connect(t, `tcp://${server.address}`);
  assert.equal((await client.call(DoubleReq, { someNumber: 2n ** 60n + 1n })).someNumber, 2n ** 61n + 2n);
  client.send(Emote, { name: "挥手" });
  assert.deepEqual(await message(client, Emote), { name: "挥手!" });
  client.send(Voice, Uint8Array.of(1, 2, 3));
  assert.deepEqual(await message(client, Voice), Uint8Array.of(3, 2, 1));
});

test("several queues' worth flows both ways, so each side counts acks as the other does", patience, async (t) => {
  const client = await connect(t, `tcp://${server.address}`);
  const text = "x".repeat(100_000);
  for (let i = 0; i < 40; i++) await client.call(EchoReq, { text });
});

test("players meet at a private table by its code, and each sees their own hand", patience, async (t) => {
  const ann = await connect(t, `tcp://${server.address}`);
  const bob = await connect(t, `ws://${server.address}`);
  const host = await ann.createRoom({ kind: "table", private: true, joinArgs: Say.args({ text: "Ann" }) });
  await assert.rejects(bob.join({ roomId: host.roomId }), { key: "evenstep.no_room" });
  const guest = await bob.join({ inviteCode: host.inviteCode, args: Say.args({ text: "Bob" }) });
  assert.equal(await bob.join({ inviteCode: host.inviteCode }), guest);
  for (const cards of [["A", "K"], ["Q"], []]) {
    await host.call(DealReq, { cards });
    assert.deepEqual([host.view(Hand)?.name, host.view(Hand)?.cards], ["Ann", cards]);
  }
  assert.equal(guest.view(Hand)?.name, "Bob");
  const heard = new Promise((resolve) => bob.on(Say, (say, seat) => resolve([say.text, seat === guest])));
  host.send(Say, { text: "your turn" });
  assert.deepEqual(await heard, ["your turn", true]);
  const left = event(bob, "left");
  await guest.leave();
  assert.deepEqual([bob.seats, (await left)[1].key], [[], "evenstep.left"]);
});

test("public tables are listed over several pages, and fill up", patience, async (t) => {
  const own = await startServer();
  t.after(() => own.stop());
  const player = () => connect(t, `tcp://${own.address}`);
  const labels = Array.from({ length: 105 }, (_, i) => `table ${i}`);
  let host = await player();
  for (const [i, text] of labels.entries()) {
    // One session may create only ten rooms at once.
    if (i % 10 === 9) host = await player();
    await host.createRoom({ kind: "table", roomArgs: Say.args({ text }) });
  }
  const rooms = await host.listRooms("table");
  assert.deepEqual(
    rooms.map((room) => room.label),
    labels,
  );
  const { roomId } = await (await player()).join({ kind: "table" });
  assert.equal(roomId, rooms[0]?.id);
  await assert.rejects(host.join({ roomId }), { key: "evenstep.room_full" });
});

test("a second login replaces the first and keeps its seat", patience, async (t) => {
  const storage = memoryStorage();
  const url = `ws://${server.address}`;
  const first = await connect(t, url, { storage });
  const seat = await first.createRoom({ kind: "table", private: true });
  await seat.call(DealReq, { cards: ["A"] });
  const replaced = state(first, "closed");

  const second = new Client({ url, storage });
  t.after(() => second.close());
  const hand = new Promise((resolve) => second.on(Hand, (view, at) => resolve([view.cards, at.number])));
  await second.connect();
  assert.deepEqual([await replaced, second.userId], ["evenstep.replaced", first.userId]);
  assert.deepEqual(await hand, [["A"], seat.number]);
});

test("close logs out", patience, async (t) => {
  const leaver = await connect(t, `ws://${server.address}`);
  const watcher = await connect(t, `tcp://${server.address}`);
  const { inviteCode } = await leaver.createRoom({ kind: "table", private: true });
  await watcher.join({ inviteCode });
  const heard = message(watcher, Say);
  leaver.close();
  assert.equal((await heard).text, "evenstep.logged_out");
});

test("a client that was replaced while cut off does not take the session back", patience, async (t) => {
  const [proxy, address] = await proxyTo(t, server.address);
  const shared = { storage: memoryStorage(), storageKey: "player" };
  const first = await connect(t, `tcp://${address}`, shared);
  proxy.target = undefined;
  proxy.cut();
  const second = await connect(t, `tcp://${server.address}`, shared);
  proxy.target = server.address;
  assert.equal(await state(first, "closed"), "evenstep.replaced");
  assert.equal((await second.call(EchoReq, { text: "mine" })).text, "mine");
});

for (const [seed, scheme] of ["tcp", "ws"].entries()) {
  test(`${scheme}: cuts at random bytes lose, repeat and reorder nothing (seed ${seed})`, patience, async (t) => {
    const [proxy, address] = await proxyTo(t, server.address);
    const random = seeded(seed);
    proxy.budget = () => 1 + Math.floor(random() * 90_000);
    const client = await connect(t, `${scheme}://${address}`);
    const reasons: string[] = [];
    client.on("retry", (reason) => {
      // The server allows a user only so many resumes at once.
      if (reason.key === "evenstep.rate_limited") return;
      reasons.push(reason.key);
      // The pauses are tested on the fake clock.
      client.wake();
    });
    client.on("resync", () => reasons.push("resync"));
    const received: { number: number; padding: Uint8Array }[] = [];
    client.on(Numbered, ({ number, padding }) => received.push({ number, padding }));
    const sent = Array.from({ length: 1000 }, (_, number) => ({
      number,
      padding: pattern(number % 100 === 0 ? 40_000 : number % 200, number),
    }));
    for (const numbered of sent) {
      client.send(Numbered, numbered);
      if (numbered.number % 250 !== 249) continue;
      const text = `${numbered.number}`;
      assert.equal((await client.call(EchoReq, { text }, { timeoutMs: Infinity })).text, text);
    }
    assert.deepEqual(received, sent);
    assert.deepEqual([...new Set(reasons)], ["evenstep.disconnected"]);
    assert.ok(reasons.length > 10, `only ${reasons.length} cuts`);
  });
}

test("a session moves from TCP to WebSocket", patience, async (t) => {
  const [proxy, address] = await proxyTo(t, server.address);
  const client = await connect(t, "", { url: [`tcp://${address}`, `ws://${server.address}`] });
  proxy.close();
  assert.equal((await client.call(EchoReq, { text: "carried over" })).text, "carried over");
});

test("an overflow during an outage is a resync that keeps the seat and sends its view again", patience, async (t) => {
  const [proxy, address] = await proxyTo(t, server.address);
  const client = await connect(t, `ws://${address}`);
  const other = await connect(t, `tcp://${server.address}`);
  const seat = await client.createRoom({ kind: "table", private: true });
  await seat.call(DealReq, { cards: ["A"] });
  let fillers = 0;
  client.on(Numbered, () => fillers++);
  proxy.target = undefined;
  proxy.cut();
  const lost = assert.rejects(client.call(EchoReq, {}), { key: "evenstep.outcome_unknown" });
  await assert.rejects(other.call(FloodReq, { userId: client.userId }), { key: "evenstep.queue_full" });
  const hand = new Promise((resolve) => client.on(Hand, (view) => resolve(view.cards)));
  proxy.target = server.address;
  await Promise.all([event(client, "resync"), lost]);
  assert.deepEqual([await hand, fillers], [["A"], 0]);
  await seat.call(DealReq, { cards: ["K"] });
  assert.deepEqual(seat.view(Hand)?.cards, ["K"]);
});

for (const how of [undefined, "crash"] as const) {
  test(`after a ${how ?? "drain"} and a restart, the guest is back with a resync and no seats`, patience, async (t) => {
    const old = await startServer();
    t.after(() => old.stop("crash"));
    const [proxy, address] = await proxyTo(t, old.address);
    const client = await connect(t, `tcp://${address}`);
    const { userId } = client;
    await client.join({ kind: "table" });
    const [cut, resync] = [state(client, "resuming"), event(client, "resync")];
    proxy.target = undefined;
    await old.stop(how);
    assert.equal(await cut, how ? "evenstep.disconnected" : "evenstep.shutdown");
    proxy.target = server.address;
    await resync;
    assert.deepEqual([client.userId, client.seats], [userId, []]);
    assert.equal((await client.call(EchoReq, { text: "again" })).text, "again");
  });
}
