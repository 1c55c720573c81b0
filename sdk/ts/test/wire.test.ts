import assert from "node:assert/strict";
import { test } from "node:test";
import { EvenstepError, defineNotify, defineRequest, rawCodec } from "../src/core.js";
import { RoomInfoSchema } from "../src/gen/room_pb.js";
import { concat } from "../src/wire/bytes.js";
import { crc32 } from "../src/wire/crc32.js";
import { Decoder } from "../src/wire/decoder.js";
import { encodeFrame, parseFrame, shorten, type Frame } from "../src/wire/frame.js";
import { updateView } from "../src/wire/view.js";
import { pattern, seeded } from "./rig/seeded.js";

const plain = encodeFrame({ id: 0x01000103, sequence: 1, body: pattern(5) });

function decode(...chunks: Uint8Array[]): Frame[] {
  const decoder = new Decoder();
  const frames = [];
  for (const chunk of chunks) {
    decoder.push(chunk);
    for (let frame; (frame = decoder.next()); ) frames.push(frame);
  }
  return frames;
}

test("frames survive any joining and splitting, and their bodies stay intact", () => {
  for (let seed = 1; seed <= 50; seed++) {
    const random = seeded(seed);
    const below = (limit: number) => Math.floor(random() * limit);
    const frames = Array.from({ length: 20 }, (_, i) => ({
      id: 0xf0000103,
      sequence: i + 1,
      fragment: random() < 0.5,
      ack: below(2) * below(2 ** 52),
      call: below(2) * below(300),
      error: random() < 0.5,
      seat: below(3),
      codec: below(8),
      sealed: random() < 0.5,
      class: below(4),
      key: [undefined, 0n, 2n ** 64n - BigInt(1 + below(1000))][below(3)],
      stamp: below(2) * below(2 ** 52),
      body: pattern(below(300), i),
    }));
    const stream = concat(frames.map((frame) => encodeFrame(frame)));
    const chunks = [];
    for (let at = 0; at < stream.length; ) chunks.push(stream.subarray(at, (at += 1 + below(seed * 10))));
    assert.deepEqual(decode(...chunks), frames, `seed ${seed}`);
  }
});

test("the search for a magic gives up after 4,096 bytes, counted afresh for each frame", () => {
  const junk = new Uint8Array(4096);
  assert.equal(decode(junk, plain, junk, plain).length, 2);
  assert.throws(() => decode(junk, new Uint8Array(1), plain), { key: "evenstep.bad_frame" });
});

test("a stream that begins like HTTP is not searched, even when it comes byte by byte", () => {
  const bytes = [...Buffer.from("OPTIONS /"), ...plain].map((byte) => Uint8Array.of(byte));
  assert.throws(() => decode(...bytes), { key: "evenstep.bad_frame" });
});

test("an over-long frame is refused from its header, by a limit that login raises", () => {
  const header = (length: number) => encodeFrame({ id: 3, sequence: 0, body: new Uint8Array(length) }).subarray(0, 20);
  assert.deepEqual(decode(header(16_640)), []);
  assert.throws(() => decode(header(16_641)), { key: "evenstep.too_large" });
  const decoder = new Decoder();
  decoder.allow(20_000);
  decoder.push(header(20_256));
  assert.equal(decoder.next(), undefined);
});

test("random content under a true checksum gives a frame or bad_frame, never another failure", () => {
  const outcomes = new Set<string>();
  for (let seed = 1; seed <= 2000; seed++) {
    const content = pattern(seed % 24, seed).map((byte) => byte & 0x87);
    const batch = seed % 2 === 0;
    const bytes = encodeFrame({ id: batch ? 0x803 : 0x01000103, sequence: 1, body: content });
    bytes[3] = batch ? 0x20 : 0x40;
    try {
      outcomes.add(`${decode(bytes).length}`);
    } catch (error) {
      outcomes.add(error instanceof EvenstepError ? error.key : `seed ${seed}: ${String(error)}`);
    }
  }
  assert.deepEqual([...outcomes].sort(), ["1", "evenstep.bad_frame"]);
});

test("an envelope's unknown bits are ignored, even the 64th", () => {
  const mask = [0x82, ...Array<number>(8).fill(0x80), 1];
  const frame = parseFrame(0x40, 0x01000102, 1, Uint8Array.of(12, ...mask, 7, 99, 42));
  assert.deepEqual([frame.call, ...frame.body], [7, 42]);
});

test("a sequence number wraps past 0", () => {
  assert.deepEqual([1, 2 ** 32 - 1, 2 ** 32].map(shorten), [1, 2 ** 32 - 1, 1]);
});

test("the checksum is CRC-32/IEEE", () => {
  assert.equal(crc32(Buffer.from("123456789")), 0xcbf43926);
});

test("a view update that is truncated or has nothing to change is refused", () => {
  assert.throws(() => updateView(undefined, Uint8Array.of(1, 4)), /before the whole view/);
  assert.throws(() => updateView(new Map(), Uint8Array.of(2, 4)), RangeError);
  assert.throws(() => updateView(new Map(), Uint8Array.of(0, 0x0a, 5, 1)), RangeError);
});

test("an id of the wrong kind or range is refused where it is defined", () => {
  assert.throws(() => defineNotify(0x01000101, rawCodec), /0x01000101 cannot be a notify/);
  assert.throws(() => defineRequest((200 << 24) | 0x101, rawCodec, rawCodec), /unsigned/);
});

test("a schema with the JSON codec writes JSON and ignores unknown fields", () => {
  const Info = defineNotify(0x01000103, RoomInfoSchema, { codec: "json" });
  assert.equal(Buffer.from(Info.encode({ members: 2 })).toString(), '{"members":2}');
  assert.equal(Info.decode(Buffer.from('{"label":"é","newer":1}')).label, "é");
});
