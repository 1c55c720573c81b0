import assert from "node:assert/strict";
import { after, test, type TestContext } from "node:test";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { x25519 } from "@noble/curves/ed25519.js";
import { Client, type ClientOptions, type EvenstepError } from "@evenstep/client";
import { createSealing } from "@evenstep/client/sealing";
import { setUpSender } from "../src/bodies/hpke.js";
import { HelloRspSchema } from "../src/gen/session_pb.js";
import { Id } from "../src/wire/frame.js";
import { Secret, SecretHand, SecretMove, SecretNews, SecretScore, VaultReq } from "./gen/bodies_evenstep.js";
import { EchoReq } from "./gen/fixture_evenstep.js";
import { loadBundle } from "./rig/bundle.js";
import { buildGoServer } from "./rig/go-server.js";
import { Script, memoryStorage } from "./rig/scripted.js";
import { pattern } from "./rig/seeded.js";
import { Tap, flipLastBit, nextEvent, nextMessage } from "./rig/tap.js";

const startServer = buildGoServer();
const server = await startServer();
after(() => server.stop());

/** Only a hang reaches this. */
const patience = { timeout: 60_000 };
const serverKey = x25519.getPublicKey(new Uint8Array(32).fill(7));
const text = "the gold is under the oak";
const refusal = { key: "evenstep.sealing_required" };

async function connect(t: TestContext, options: Partial<ClientOptions> = {}): Promise<[Client, Tap]> {
  const tap = new Tap(t, server.address);
  const client = await tap.client({ serverKey, ...options });
  await client.connect();
  return [client, tap];
}

async function until(happened: () => boolean): Promise<void> {
  while (!happened()) await new Promise((resolve) => setTimeout(resolve, 5));
}

test("HPKE gives the values of RFC 9180, appendix A.7.1", () => {
  const bytes = (hex: string) => Buffer.from(hex, "hex");
  const sender = setUpSender(
    bytes("194141ca6c3c3beb4792cd97ba0ea1faff09d98435012345766ee33aae2d7664"),
    Buffer.from("Ode on a Grecian Urn"),
    bytes("55bc245ee4efda25d38f2d54d5bb6665291b99f8108a8c4b686c2b14893ea5d9"),
  );
  const values = [sender.enc, ...["", "\0", "TestContext"].map((context) => sender.export(Buffer.from(context)))];
  assert.deepEqual(
    values.map((value) => Buffer.from(value).toString("hex")),
    [
      "e5e8f9bfff6c2f29791fc351d2c25ce1299aa5eaca78a757c0b4fb4bcd830918",
      "7a36221bd56d50fb51ee65edfd98d06a23c4dc87085aa5866cb7087244bd2a36",
      "d5535b87099c6c3ce80dc112a2671c6ec8e811a2f284f948cec6dd1708ee33f0",
      "ffaabc85a776136ca0c378e5d084c9140ab552b78f039d2e8775f26efff4c70e",
    ],
  );
});

test("a proxy sees neither the credential nor sealed text of any class, through a resume", patience, async (t) => {
  const items = new Map<string, string>();
  const options = { storage: memoryStorage(items), storageKey: "k", serverKey: Buffer.from(serverKey).toString("base64") };
  const [client, tap] = await connect(t, options);
  client.close();
  await client.connect();
  const largest = text.padEnd(256 * 1024 - 4, "!");
  for (let round = 0; round < 2; round++) {
    assert.equal((await client.call(VaultReq, { text: largest })).text, largest);
    await assert.rejects(client.call(VaultReq, { text: "fail" }), { key: "fixture.asked" });
    const echoes = [nextMessage(client, Secret), nextMessage(client, SecretMove), nextMessage(client, SecretScore), nextMessage(client, SecretNews)];
    client.send(SecretNews, { text });
    client.send(Secret, { text });
    client.send(SecretMove, { text });
    client.send(SecretScore, { text, player: -5n });
    for (const echo of echoes) assert.equal((await echo).text, text);
    tap.cut();
  }
  assert.equal((await client.join({ kind: "vault" })).view(SecretHand)?.card, "ace of spades");
  await client.call(EchoReq, { text: "not marked" });
  assert.ok(tap.saw("not marked"));
  for (const secret of [items.get("k") ?? "", text, "fixture.asked", "ace of spades"]) assert.ok(!tap.saw(secret), secret);
});

test("the lane's keys come sealed, and sealed messages cross the lane", patience, async (t) => {
  const [client, tap] = await connect(t, { noLane: false });
  await until(() => client.quality.lane);
  client.send(SecretScore, { text });
  assert.equal((await nextMessage(client, SecretScore)).text, text);
  assert.equal(tap.seen.down.find(({ id }) => id === Id.laneRsp)?.sealed, true);
  assert.ok(!tap.seen.up.some(({ id }) => id === SecretScore.id));
});

for (const [name, id] of [["login", Id.loginRsp], ["lane", Id.laneRsp]] as const) {
  test(`an unsealed answer about the ${name} closes the connection`, patience, async (t) => {
    const tap = new Tap(t, server.address);
    tap.alterNext(id, "down", () => ({ sealed: false }));
    const client = await tap.client({ serverKey, noLane: false });
    const retry = nextEvent(client, "retry");
    await client.connect();
    assert.equal((await retry)[0].key, refusal.key);
  });
}

for (const direction of ["up", "down"] as const) {
  for (const [what, change] of [["body", flipLastBit], ["envelope", () => ({ call: 9 })]] as const) {
    test(`an altered ${what} on the way ${direction} is refused, and a resync follows`, patience, async (t) => {
      const [client, tap] = await connect(t);
      const retry = nextEvent(client, "retry");
      tap.alterNext(direction === "up" ? VaultReq.id : VaultReq.id + 1, direction, change);
      await assert.rejects(client.call(VaultReq, { text }), { key: "evenstep.outcome_unknown" });
      assert.equal((await retry)[0].key, "evenstep.bad_seal");
      assert.equal((await client.call(VaultReq, { text })).text, text);
    });
  }
}

test("a replayed message is refused", patience, async (t) => {
  const [client, tap] = await connect(t);
  client.send(Secret, { text });
  await nextMessage(client, Secret);
  const { body } = tap.seen.down.find(({ id }) => id === Secret.id) ?? assert.fail();
  tap.alterNext(Secret.id, "down", () => ({ body }));
  client.send(Secret, { text: "another" });
  assert.equal((await nextEvent(client, "retry"))[0].key, "evenstep.bad_seal");
});

test("an altered soft message is dropped and counted, and comes again", patience, async (t) => {
  const [client, tap] = await connect(t);
  tap.alterNext(SecretScore.id, "down", () => ({ key: 1n }));
  client.send(SecretScore, { text });
  assert.equal((await nextMessage(client, SecretScore)).text, text);
  assert.equal(client.dropped.forged, 1);
});

test("unsealed copies of a notify, a response and a view are refused", patience, async (t) => {
  const [client, tap] = await connect(t);
  const forged = Secret.encode({ text: "forged" });
  const heard: unknown[] = [];
  client.on(Secret, (message) => heard.push(message));
  client.on(SecretHand, (view) => heard.push(view));
  const errors: string[] = [];
  client.on("error", (error) => errors.push((error as EvenstepError).key));

  tap.alterNext(Secret.id, "down", () => ({ sealed: false, body: forged }));
  client.send(Secret, { text });
  tap.alterNext(VaultReq.id + 1, "down", () => ({ sealed: false, body: forged }));
  await assert.rejects(client.call(VaultReq, { text }), (error: EvenstepError) => (error.cause as EvenstepError).key === refusal.key);
  await until(() => errors.length === 1);
  tap.alter = (packet) => (packet.id === SecretHand.id ? { ...packet, sealed: false, body: Uint8Array.of(0, ...forged) } : packet);
  assert.equal((await client.join({ kind: "vault" })).view(SecretHand), undefined);
  assert.deepEqual([heard, errors], [[], [refusal.key, refusal.key]]);
});

test("an altered hello spoils the keys", patience, async (t) => {
  const tap = new Tap(t, server.address);
  tap.alterNext(Id.helloRsp, "down", ({ body }) => ({ body: toBinary(HelloRspSchema, { ...fromBinary(HelloRspSchema, body), features: [] }) }));
  const client = await tap.client({ serverKey });
  const retry = nextEvent(client, "retry");
  await client.connect();
  assert.equal((await retry)[0].key, "evenstep.bad_seal");
});

test("after a restart it logs in again under new keys", patience, async (t) => {
  const first = await startServer();
  const tap = new Tap(t, first.address);
  const client = await tap.client({ serverKey });
  await client.connect();
  tap.target = server.address;
  await Promise.all([nextEvent(client, "resync"), first.stop("crash")]);
  assert.equal((await client.call(VaultReq, { text })).text, text);
  assert.deepEqual(tap.seen.up.filter(({ id }) => id === Id.loginReq).map(({ sealed }) => sealed), [true, true]);
});

test("it stops, with the token unsent, if the server lacks the key or does not seal", patience, async (t) => {
  const tap = new Tap(t, server.address);
  await assert.rejects((await tap.client({ serverKey: pattern(32), token: text })).connect(), refusal);
  assert.ok(!tap.seen.up.some(({ id }) => id === Id.loginReq));

  const script = new Script({ serverKey, sealing: createSealing(), token: text });
  const refused = assert.rejects(script.client.connect(), refusal);
  await script.link.hello();
  await refused;
  assert.deepEqual((await script.link.take()).map(({ id }) => id), [Id.helloReq]);
});

test("a sealed type is never sent in the clear", patience, async (t) => {
  const [client, tap] = await connect(t, { serverKey: undefined });
  assert.throws(() => client.send(Secret, { text }), refusal);
  assert.throws(() => client.send(SecretMove, { text }), refusal);
  await assert.rejects(client.call(VaultReq, { text }), refusal);
  assert.throws(() => Secret.args({ text }), /is sealed/);
  await client.call(EchoReq, {});
  assert.ok(!tap.saw(text));
});

test("a key that is unusable, or lacks the code for it, is refused before any dial", async () => {
  assert.throws(() => new Script({ serverKey }), /createSealing/);
  for (const bad of ["", "not base64!", new Uint8Array(31)]) assert.throws(() => new Client({ url: "a", serverKey: bad }), /32 bytes/);
  const script = new Script({ serverKey: new Uint8Array(32), sealing: createSealing() });
  await assert.rejects(script.client.connect(), refusal);
  assert.equal(script.links.length, 0);
});

test("it does not seal without a real random source", async () => {
  const bare = loadBundle("sealing.ts", { TextEncoder, TextDecoder }) as { createSealing: typeof createSealing };
  for (const sealing of [bare.createSealing(), createSealing((length) => new Uint8Array(length))]) {
    const script = new Script({ serverKey, sealing });
    await assert.rejects(script.client.connect(), { ...refusal, message: /random/i });
    assert.equal(script.links.length, 0);
  }
});

test("it seals where only the language and a given random source exist", () => {
  const bare = loadBundle("sealing.ts", {}) as { createSealing: typeof createSealing };
  const seal = (sealing: ReturnType<typeof createSealing>) =>
    [...sealing(serverKey)().finish(pattern(1), pattern(2)).seal({ id: Secret.id, body: pattern(9) })];
  assert.deepEqual(seal(bare.createSealing(pattern)), seal(createSealing(pattern)));
});
