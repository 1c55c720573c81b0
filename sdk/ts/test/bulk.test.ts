// Transfers with the Go server, over real sockets.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { after, test, type TestContext } from "node:test";
import { Client, EvenstepError, type Download, type Source } from "@evenstep/client";
import { ACK_ID, DATA_ID, WINDOW } from "../src/bulk/frames.js";
import { FetchReq, File, Stored } from "./gen/bodies_evenstep.js";
import { EchoReq, Numbered } from "./gen/fixture_evenstep.js";
import { buildGoServer } from "./rig/go-server.js";
import { pattern } from "./rig/seeded.js";
import { Tap, flipLastBit, nextEvent, nextMessage, type Direction } from "./rig/tap.js";

const startServer = buildGoServer();
const server = await startServer();
after(() => server.stop());

/** Only a hang reaches this. */
const patience = { timeout: 60_000 };
const SIZE = 2_000_000;
const corrupt = { key: "evenstep.transfer_corrupt" };

/** The twin of the server's. */
const content = new Uint8Array(SIZE).map((_, i) => (i % 251) + (i >> 12));
const sum = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");
const storedSum = async (client: Client) => Buffer.from((await nextMessage(client, Stored)).sha256).toString("hex");
const carried = (tap: Tap, way: Direction) => tap.seen[way].reduce((bytes, p) => bytes + (p.id === DATA_ID ? p.body.length : 0), 0);

async function connect(t: TestContext): Promise<[Client, Tap]> {
  const tap = new Tap(t, server.address);
  const client = await tap.client();
  await client.connect();
  return [client, tap];
}

async function readAll(body: Download): Promise<Uint8Array> {
  const parts = [];
  for await (const part of body) parts.push(part);
  return Buffer.concat(parts);
}

/** Yields the content in one buffer, which it overwrites. */
async function* reusing(): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(50_000);
  for (let at = 0; at < SIZE; at += buffer.length) {
    buffer.set(await Promise.resolve(content.subarray(at, at + buffer.length)));
    yield buffer;
  }
}

/** Yields a little, and then waits for ever. */
async function* stuck(): AsyncGenerator<Uint8Array> {
  yield content.subarray(0, 1000);
  await new Promise(() => undefined);
}

const sources: Record<string, () => Source> = {
  bytes: () => content,
  "a blob": () => new Blob([content]),
  "an iterable": reusing,
  "a stream": () => Readable.from([content]),
};

for (const [name, source] of Object.entries(sources)) {
  test(`an upload from ${name} arrives whole, with rising progress`, patience, async (t) => {
    const [client] = await connect(t);
    const stored = storedSum(client);
    const progress: number[] = [];
    await client.transfer(File, {}, source(), { onProgress: (received) => progress.push(received) });
    assert.equal(await stored, sum(content));
    assert.ok(progress.length > 3 && progress.every((received, i) => received > (progress[i - 1] ?? 0)));
    assert.equal(progress.at(-1), SIZE);
  });
}

test("over a WebSocket, more uploads than may be open take turns, also empty ones", patience, async (t) => {
  const client = new Client({ url: `ws://${server.address}` });
  t.after(() => client.close());
  await client.connect();
  const sums = new Map<string, string>();
  client.on(Stored, ({ name, sha256 }) => sums.set(name, Buffer.from(sha256).toString("hex")));
  const sizes = [0, 1, 255, 16_001, 700_000, 900_000, SIZE];
  await Promise.all(sizes.map((size) => client.transfer(File, { name: `${size}` }, pattern(size))));
  assert.deepEqual(sums, new Map(sizes.map((size) => [`${size}`, sum(pattern(size))])));
});

test("transfers in both directions go on across cuts, from where they stopped", patience, async (t) => {
  const [client, tap] = await connect(t);
  for (const way of ["up", "down"] as const) {
    let bytes = 0;
    let cuts = 0;
    tap.alter = (packet) => {
      if (packet.id === DATA_ID && (bytes += packet.body.length) > 450_000 * (cuts + 1) && cuts < 3) {
        cuts++;
        tap.cut();
      }
      return packet;
    };
    if (way === "up") {
      assert.equal((await Promise.all([storedSum(client), client.transfer(File, {}, reusing())]))[0], sum(content));
    } else {
      client.onBulk(File, async (_, body) => assert.equal(sum(await readAll(body)), sum(content)));
      assert.equal((await client.call(FetchReq, { size: SIZE })).error, "");
    }
    assert.equal(cuts, 3);
    assert.ok(carried(tap, way) < 1.01 * SIZE + 3 * WINDOW);
  }
});

test("only what follows the receiver's prefix crosses, and a wrong prefix is found", patience, async (t) => {
  const [client, tap] = await connect(t);
  const prefix = SIZE - 100_001;
  assert.equal((await Promise.all([storedSum(client), client.transfer(File, { prefix }, content)]))[0], sum(content));
  client.onBulk(File, async ({ name }, body) => {
    await body.resume(name === "wrong" ? pattern(prefix) : content.subarray(0, prefix));
    assert.deepEqual([body.size, body.offset], [SIZE, prefix]);
    assert.equal(sum(await readAll(body)), sum(content.subarray(prefix)));
    await assert.rejects(body.resume(content), TypeError);
  });
  assert.equal((await client.call(FetchReq, { size: SIZE })).error, "");
  assert.ok(carried(tap, "up") < 110_000 && carried(tap, "down") < 110_000);
  assert.equal((await client.call(FetchReq, { name: "wrong", size: SIZE })).error, corrupt.key);
  await assert.rejects(client.transfer(File, { prefix }, pattern(SIZE)), corrupt);
  await assert.rejects(client.transfer(File, { prefix }, Readable.from([pattern(9)])), corrupt);
});

test("an altered chunk fails the checksum, even if the handler does not read", patience, async (t) => {
  const [client, tap] = await connect(t);
  tap.alterNext(DATA_ID, "up", flipLastBit);
  await assert.rejects(client.transfer(File, {}, pattern(9000)), corrupt);
  client.onBulk(File, () => undefined);
  assert.equal((await client.call(FetchReq, { size: 9000 })).error, "");
  tap.alterNext(DATA_ID, "down", flipLastBit);
  assert.equal((await client.call(FetchReq, { size: 9000 })).error, corrupt.key);
});

test("a handler that stops reading holds the sender at the window, and nothing else", patience, async (t) => {
  const [client, tap] = await connect(t);
  client.onBulk(File, async (_, body) => {
    await body[Symbol.asyncIterator]().next();
    while (carried(tap, "down") < WINDOW) await client.call(EchoReq, {});
    for (let i = 0; i < 20; i++) await client.call(EchoReq, {});
    assert.ok(carried(tap, "down") < 1.05 * WINDOW);
  });
  const other = await new Tap(t, server.address).client();
  await other.connect();
  assert.equal((await other.call(FetchReq, { size: SIZE, userId: client.userId ?? "" })).error, "");
});

test("the errors of handlers reach the sender", patience, async (t) => {
  const [client] = await connect(t);
  const fetch = async () => (await client.call(FetchReq, { size: SIZE })).error;
  await assert.rejects(client.transfer(File, { name: "fail" }, content), { key: "fixture.asked" });
  await assert.rejects(client.transfer(File, {}, new Uint8Array(17 << 20)), { key: "evenstep.too_large" });
  await assert.rejects(client.transfer(File, { name: "x".repeat(1 << 18) }, content), { key: "evenstep.too_large" });
  client.onBulk(File, () => undefined)();
  assert.equal(await fetch(), "evenstep.unknown_message");
  client.onBulk(File, () => Promise.reject(new EvenstepError(0x08020001, "game.disk_full")));
  assert.equal(await fetch(), "game.disk_full");
  const reported = nextEvent(client, "error");
  client.onBulk(File, () => Promise.reject(new Error("a bug")));
  assert.equal(await fetch(), "evenstep.internal");
  assert.match(String(await reported), /a bug/);
});

test("an abort, a failing source and a wrong size cancel the upload", patience, async (t) => {
  const [client] = await connect(t);
  const controller = new AbortController();
  const heard = nextMessage(client, Stored);
  await assert.rejects(client.transfer(File, {}, stuck(), { signal: controller.signal, onProgress: () => controller.abort() }), { name: "AbortError" });
  assert.equal((await heard).error, "evenstep.transfer_cancelled");
  await assert.rejects(client.transfer(File, {}, content, { signal: controller.signal }), { name: "AbortError" });
  await assert.rejects(client.transfer(File, {}, Readable.from(["text"])), /must yield Uint8Arrays/);
  for (const size of [SIZE - 1, SIZE + 1]) await assert.rejects(client.transfer(File, {}, reusing(), { size }), corrupt);
  await assert.rejects(client.transfer(File, {}, content, { size: -1 }), RangeError);
  await assert.rejects(client.transfer(Numbered, {}, content), /class bulk/);
  await client.transfer(File, {}, content);
});

test("a resync and a close interrupt transfers, and later ones work", patience, async (t) => {
  const interrupted = { key: "evenstep.transfer_interrupted" };
  const first = await startServer();
  const tap = new Tap(t, first.address);
  const client = await tap.client();
  await assert.rejects(client.transfer(File, {}, content), { key: "evenstep.no_session" });
  await client.connect();
  client.onBulk(File, () => undefined);
  await client.call(FetchReq, { size: 9 });
  tap.target = server.address;
  await assert.rejects(client.transfer(File, {}, stuck(), { onProgress: () => void first.stop("crash") }), interrupted);
  await client.transfer(File, {}, content);
  assert.equal((await client.call(FetchReq, { size: 9 })).error, "");
  await assert.rejects(client.transfer(File, {}, stuck(), { onProgress: () => client.close() }), interrupted);
});

for (const [name, id, body] of [
  ["a chunk out of place", DATA_ID, [1, 5, 0]],
  ["an empty chunk", DATA_ID, [1, 0]],
  ["an ack that is cut short", ACK_ID, [1, 0]],
  ["an ack whose limit is below what it has", ACK_ID, [1, 5, 4, 0]],
] as const) {
  test(`${name} closes the connection, and the transfer goes on`, patience, async (t) => {
    const [client, tap] = await connect(t);
    const retry = nextEvent(client, "retry");
    tap.alterNext(id, "down", () => ({ body: Uint8Array.from(body) }));
    client.onBulk(File, () => undefined);
    await client.transfer(File, {}, pattern(9000));
    assert.equal((await client.call(FetchReq, { size: 9000 })).error, "");
    assert.equal((await retry)[0].key, "evenstep.protocol");
  });
}
