import assert from "node:assert/strict";
import { test } from "node:test";
import { Inbox } from "../src/session/inbox.js";
import { Outbox } from "../src/session/outbox.js";
import type { Frame } from "../src/wire/frame.js";
import { pattern, seeded } from "./rig/seeded.js";

const id = 0x01000103;
const limits = { maxMessageBytes: 50_000, maxQueuedBytes: 200_000 };
const sized = (length: number) => ({ id, body: new Uint8Array(length) });

test("messages arrive once and in order however often the link is cut", () => {
  for (let seed = 1; seed <= 10; seed++) {
    const random = seeded(seed);
    const [outbox, inbox] = [new Outbox(), new Inbox()];
    const sent = Array.from({ length: 60 }, (_, i) => pattern(random() < 0.1 ? 33_000 : i, i));
    const arrived: Uint8Array[] = [];
    let link: Frame[] = [];
    for (let queued = 0; arrived.length < sent.length; ) {
      const body = sent[queued];
      if (body && random() < 0.5) {
        outbox.push({ id, body }, { ...limits, maxQueuedBytes: Infinity });
        queued++;
      }
      link.push(...outbox.take());
      const frame = random() < 0.6 ? link.shift() : undefined;
      if (frame) inbox.expect(frame.sequence);
      const message = frame && inbox.accept(frame, limits.maxMessageBytes);
      if (message) arrived.push(message.body);
      if (random() < 0.2) outbox.acknowledge(inbox.takeAck());
      if (random() < 0.2) {
        link = [];
        outbox.rewind(inbox.received);
      }
    }
    assert.deepEqual(arrived, sent, `seed ${seed}`);
  }
});

test("only the last piece carries the envelope, and an exact multiple has no empty piece", () => {
  const outbox = new Outbox();
  outbox.push({ ...sized(32_000), call: 9 }, limits);
  assert.deepEqual(
    outbox.take().map((piece) => [piece.sequence, piece.body.length, piece.fragment, piece.call]),
    [
      [1, 16_000, true, undefined],
      [2, 16_000, undefined, 9],
    ],
  );
});

test("the queue counts records, and only an ack frees it", () => {
  const tight = { ...limits, maxQueuedBytes: 2 * (5 + 1 + 3 + 10) };
  const outbox = new Outbox();
  const message = { ...sized(10), seat: 1 };
  outbox.push(message, tight);
  outbox.push(message, tight);
  outbox.take();
  outbox.rewind(2);
  assert.throws(() => outbox.push(sized(0), tight), { key: "evenstep.queue_full" });
  outbox.acknowledge(1);
  outbox.push(message, tight);
  assert.deepEqual(
    outbox.take().map((frame) => frame.sequence),
    [3],
  );
});

test("the outbox keeps its own copy, even of a Node buffer", () => {
  const outbox = new Outbox();
  const body = Buffer.of(1);
  outbox.push({ id, body }, limits);
  body[0] = 2;
  assert.equal(outbox.take()[0]?.body[0], 1);
});

test("an old ack is ignored; an ack or a resume outside what was sent is a violation", () => {
  const outbox = new Outbox();
  outbox.push(sized(1), limits);
  outbox.push(sized(1), limits);
  assert.throws(() => outbox.acknowledge(1), { key: "evenstep.protocol" });
  outbox.take();
  assert.deepEqual([outbox.acknowledge(2), outbox.acknowledge(1)], [true, false]);
  assert.throws(() => outbox.rewind(1), { key: "evenstep.protocol" });
  assert.throws(() => outbox.rewind(3), { key: "evenstep.protocol" });
});

test("a short, foreign or over-long piece is refused and not counted", () => {
  const inbox = new Inbox();
  inbox.accept({ ...sized(1024), fragment: true }, 2000);
  assert.throws(() => inbox.accept({ ...sized(1023), fragment: true }, 9000), { key: "evenstep.bad_frame" });
  assert.throws(() => inbox.accept({ ...sized(1), id: id + 0x100 }, 2000), { key: "evenstep.bad_frame" });
  assert.throws(() => inbox.accept(sized(1009), 2000), { key: "evenstep.too_large" });
  inbox.expect(2);
  assert.equal(inbox.accept(sized(1008), 2000)?.body.length, 2032);
});
