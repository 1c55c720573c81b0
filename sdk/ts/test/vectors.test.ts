import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Codes, EvenstepError } from "../src/core.js";
import { Decoder } from "../src/wire/decoder.js";
import { encodeFrame, shorten } from "../src/wire/frame.js";
import { resumeProof } from "../src/wire/proof.js";
import { updateView, viewBytes } from "../src/wire/view.js";

interface Vectors {
  frames: { name: string; bytes: string; seq: number; ack: number; messages: object[] }[];
  streams: { name: string; junk: number; bytes: string; frames: number; error: string }[];
  numbers: { number: number; seq: number }[];
  proofs: { secret: string; session_id: string; attempt: number; epoch: number; received: number; proof: string }[];
  views: { name: string; before: string; update: string; after: string }[];
  errors: { code: number; key: string }[];
}

const vectors = JSON.parse(readFileSync(new URL("../../../testdata/vectors.json", import.meta.url), "utf8")) as Vectors;
const bytes = (text: string) => Buffer.from(text, "hex");
const hex = (data: Uint8Array) => Buffer.from(data).toString("hex");

for (const vector of vectors.frames) {
  test(`frame: ${vector.name}`, () => {
    const decoder = new Decoder();
    decoder.push(bytes(vector.bytes));
    const frame = decoder.next() ?? assert.fail("no frame");
    const messages = (frame.records ?? [frame]).map(({ id, call, error, seat, fragment, body }) => {
      return { id, call, error, seat, fragment, body: hex(body) };
    });
    assert.deepEqual([frame.sequence, frame.ack, messages], [vector.seq, vector.ack, vector.messages]);
    // This client sends no batches.
    if (!frame.records) assert.equal(hex(encodeFrame(frame)), vector.bytes);
  });
}

for (const vector of vectors.streams) {
  test(`stream: ${vector.name}`, () => {
    const stream = Buffer.concat([Buffer.alloc(vector.junk), bytes(vector.bytes)]);
    for (const piece of [1, 7, stream.length]) {
      const decoder = new Decoder();
      const outcome = { frames: 0, error: "" };
      try {
        for (let at = 0; at < stream.length; at += piece) {
          decoder.push(stream.subarray(at, at + piece));
          while (decoder.next()) outcome.frames++;
        }
      } catch (error) {
        assert.ok(error instanceof EvenstepError);
        outcome.error = error.key.replace("evenstep.", "");
      }
      assert.deepEqual(outcome, { frames: vector.frames, error: vector.error }, `in pieces of ${piece}`);
    }
  });
}

for (const vector of vectors.views) {
  test(`view: ${vector.name}`, () => {
    const before = updateView(undefined, bytes(`00${vector.before}`));
    assert.equal(hex(viewBytes(updateView(before, bytes(vector.update)))), vector.after);
  });
}

test("sequence numbers", () => {
  for (const { number, seq } of vectors.numbers) assert.equal(shorten(number), seq);
});

test("resume proofs", () => {
  for (const { secret, session_id, attempt, epoch, received, proof } of vectors.proofs) {
    const counters = { attempt: BigInt(attempt), epoch: BigInt(epoch), received: BigInt(received) };
    assert.equal(hex(resumeProof(bytes(secret), { sessionId: bytes(session_id), ...counters })), proof);
  }
});

test("error codes", () => {
  assert.deepEqual(
    Object.fromEntries(Object.entries(Codes).map(([name, code]) => [`evenstep.${name}`, code])),
    Object.fromEntries(vectors.errors.map(({ key, code }) => [key, code])),
  );
});
