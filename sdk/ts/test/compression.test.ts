import assert from "node:assert/strict";
import { after, test } from "node:test";
import { deflateSync } from "node:zlib";
import { zlib, type Compressor, type EvenstepError } from "@evenstep/client";
import { snappy } from "@evenstep/client/snappy";
import { zstd } from "@evenstep/client/zstd";
import { compress, inflate } from "../src/bodies/compression.js";
import { concat, varint } from "../src/wire/bytes.js";
import { EchoReq, Numbered } from "./gen/fixture_evenstep.js";
import { buildGoServer } from "./rig/go-server.js";
import { pattern, seeded } from "./rig/seeded.js";
import { Tap, nextEvent } from "./rig/tap.js";

const server = await buildGoServer()();
after(() => server.stop());

/** Only a hang reaches this. */
const patience = { timeout: 60_000 };
const LIMIT = 256 * 1024;

const prose = (length: number) => Buffer.from(pattern(length).map((byte, i) => 97 + (i % 64 < 8 ? byte % 26 : i % 8))).toString();
const packed = (codec: number, size: number, data: Uint8Array) => ({ id: Numbered.id, codec, body: concat([Uint8Array.from(varint(size)), data]) });

for (const [name, compression, up, down] of [
  ["the default", undefined, 3, 3],
  ["snappy", [snappy], 4, 4],
  ["zstd", [zstd], 0, 2],
  ["the server's choice of several", [snappy, zlib], 3, 3],
  ["none", [], 0, 0],
] as const) {
  test(`${name}: bodies cross both ways with the Go server, also after a resume`, patience, async (t) => {
    const tap = new Tap(t, server.address);
    const client = await tap.client({ compression });
    await client.connect();
    for (const length of [300, 5000, 140_000, LIMIT - 4]) {
      assert.equal((await client.call(EchoReq, { text: prose(length) })).text, prose(length));
      tap.cut();
    }
    const codecs = (way: "up" | "down") => tap.seen[way].filter((p) => p.id >>> 24 === 1 && !p.fragment).map((p) => p.codec);
    assert.deepEqual([new Set(codecs("up")), new Set(codecs("down"))], [new Set([up]), new Set([down])]);
    await assert.rejects(client.call(EchoReq, { text: prose(LIMIT) }), { key: "evenstep.too_large" });
  });
}

test("a body is compressed by its size and schema, and only if that helps", () => {
  const codecOf = (size: number, choice?: "from64" | "never", rest = {}) =>
    compress({ id: Numbered.id, body: new Uint8Array(size), ...rest }, choice, zlib).codec ?? 0;
  assert.deepEqual([codecOf(256), codecOf(257), codecOf(63, "from64"), codecOf(64, "from64")], [0, 3, 0, 3]);
  assert.equal(codecOf(999, "never"), 0);
  for (const rest of [{ sealed: true }, { id: 0xf0000101 }, { body: pattern(999) }]) assert.equal(codecOf(999, undefined, rest), 0);
});

test("a claim over the limit is refused before the codec runs, as is another codec", () => {
  const unused: Compressor = { name: "lz4", inflate: () => assert.fail("it ran") };
  assert.throws(() => inflate(packed(1, LIMIT + 1, pattern(9)), LIMIT, unused), { key: "evenstep.too_large" });
  assert.throws(() => inflate(packed(3, 9, pattern(9)), LIMIT, unused), { args: { id: "0x01000303", cause: "codec" } });
});

/** A frame of run-length blocks of 128 KiB that states no size. */
function zstdRuns(blocks: number, windowLog = 17): Uint8Array {
  const runs = Array.from({ length: blocks }, (_, i) => [i === blocks - 1 ? 3 : 2, 0, 16, 0]);
  return Uint8Array.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3, ...runs.flat()]);
}

test("bombs and data of another length are refused, with little memory", () => {
  const zeros = deflateSync(new Uint8Array(64 << 20));
  const snapped = snappy.compress?.(new Uint8Array(1000)) ?? assert.fail();
  assert.equal(inflate(packed(2, 1 << 17, zstdRuns(1)), LIMIT, zstd).body.length, 1 << 17);
  for (const [compressor, message] of [
    [zlib, packed(3, LIMIT, zeros)],
    [zlib, packed(3, 999, deflateSync(new Uint8Array(1000)))],
    [zlib, packed(3, 1001, deflateSync(new Uint8Array(1000)))],
    [zlib, packed(3, 5001, deflateSync(pattern(5000)))],
    [snappy, packed(4, 999, snapped)],
    [snappy, packed(4, 999, Uint8Array.from(varint(1 << 30)))],
    [zstd, packed(2, LIMIT, zstdRuns(8000))],
    [zstd, packed(2, 1 << 17, zstdRuns(1, 30))],
    [zstd, packed(2, LIMIT, concat([zstdRuns(1), zstdRuns(1, 30)]))],
  ] as const) {
    const before = process.memoryUsage().arrayBuffers;
    assert.throws(() => inflate(message, LIMIT, compressor), { key: "evenstep.bad_body" });
    assert.ok(process.memoryUsage().arrayBuffers - before < 16 << 20);
  }
});

test("zlib reads data of every length around its steps", () => {
  for (let size = 1000; size < 2100; size++) {
    assert.deepEqual(zlib.inflate(new Uint8Array(deflateSync(pattern(size))), size), pattern(size));
  }
});

test("damaged data gives a refusal or a body of the stated length", () => {
  const random = seeded(5);
  for (const compressor of [zlib, snappy]) {
    const whole = compress({ id: Numbered.id, body: Buffer.from(prose(20_000)) }, undefined, compressor);
    for (let i = 0; i < 500; i++) {
      const body = whole.body.slice(0, i % 2 ? undefined : 4 + random() * whole.body.length);
      body[3 + Math.floor(random() * (body.length - 3))] = random() * 256;
      try {
        assert.equal(inflate({ ...whole, body }, LIMIT, compressor).body.length, 20_000);
      } catch (error) {
        assert.equal((error as EvenstepError).key, "evenstep.bad_body", `${compressor.name}, round ${i}`);
      }
    }
  }
});

test("a body that does not inflate costs its message, not the connection", patience, async (t) => {
  const tap = new Tap(t, server.address);
  const client = await tap.client();
  await client.connect();
  tap.alterNext(EchoReq.id + 1, "down", () => ({ body: packed(3, LIMIT + 1, pattern(9)).body }));
  await assert.rejects(client.call(EchoReq, { text: prose(999) }), (error: EvenstepError) => {
    assert.deepEqual([error.key, (error.cause as EvenstepError).key], ["evenstep.outcome_unknown", "evenstep.too_large"]);
    return true;
  });
  tap.alterNext(Numbered.id, "down", () => ({ codec: 1 }));
  client.send(Numbered, {});
  assert.match(String(await nextEvent(client, "error")), /bad_body/);
  assert.equal((await client.call(EchoReq, { text: "still" })).text, "still");
  assert.equal(tap.seen.up.filter(({ id }) => id === 0x201).length, 1);
});
