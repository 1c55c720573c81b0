import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { BitReader, BitWriter, roundCoord } from "../src/core.js";

/** One call of a writer or reader. Which members are present depends on `op`. */
interface Field {
  op: "bool" | "uint" | "int" | "uvarint" | "varint" | "mask" | "count" | "bytes" | "text" | "coord";
  size: number;
  axis: [number, number, number];
  value: string;
  rounded: number;
}

type Vectors = Record<"bodies" | "unwritable" | "unreadable", { name: string; hex: string; error: string; fields: Field[] }[]>;

const path = new URL("../../../wire/bits/testdata/vectors.json", import.meta.url);
const vectors = JSON.parse(readFileSync(path, "utf8")) as Vectors;

const axisOf = ({ axis: [min, max, step] }: Field) => ({ min, max, step });
const flagsOf = (f: Field) => Array.from({ length: f.size }, (_, i) => ((Number(f.value) >>> i) & 1) === 1);
const needsBig = (f: Field) => !Number.isSafeInteger(Number(f.value));

function write(fields: Field[], alwaysBig: boolean): string {
  const w = new BitWriter();
  for (const f of fields) {
    const integer = () => (alwaysBig || needsBig(f) ? BigInt(f.value) : Number(f.value));
    ({
      bool: () => w.bool(f.value === "true"),
      uint: () => w.uint(integer(), f.size),
      int: () => w.int(integer(), f.size),
      uvarint: () => w.uvarint(integer()),
      varint: () => w.varint(integer()),
      mask: () => w.mask(...flagsOf(f)),
      count: () => w.count(Number(f.value), f.size),
      bytes: () => w.bytes(Buffer.from(f.value, "hex"), f.size),
      text: () => w.text(f.value, f.size),
      coord: () => w.coord(Number(f.value), axisOf(f)),
    })[f.op]();
  }
  return Buffer.from(w.finish()).toString("hex");
}

function read(hex: string, fields: Field[], alwaysBig: boolean): string[] {
  const r = new BitReader(Buffer.from(hex, "hex"));
  const values = fields.map((f) => {
    const big = alwaysBig || needsBig(f);
    return {
      bool: () => r.bool(),
      uint: () => (big ? r.bigUint(f.size) : r.uint(f.size)),
      int: () => (big ? r.bigInt(f.size) : r.int(f.size)),
      uvarint: () => (big ? r.bigUvarint() : r.uvarint()),
      varint: () => (big ? r.bigVarint() : r.varint()),
      mask: () => r.mask(f.size).reduce((sum, set, i) => (set ? sum + 2 ** i : sum), 0),
      count: () => r.count(f.size),
      bytes: () => Buffer.from(r.bytes(f.size)).toString("hex"),
      text: () => r.text(f.size),
      coord: () => r.coord(axisOf(f)),
    }[f.op]();
  });
  r.finish();
  return values.map(String);
}

for (const big of [false, true]) {
  test(`bodies have the bits and values that Go gives them, with ${big ? "bigints" : "numbers"}`, () => {
    assert.ok(vectors.bodies.length > 0);
    for (const { name, hex, fields } of vectors.bodies) {
      assert.equal(write(fields, big), hex, name);
      assert.deepEqual(read(hex, fields, big), fields.map((f) => (f.op === "coord" ? String(f.rounded) : f.value)), name);
    }
  });

  test(`what Go refuses is refused for the same reason, with ${big ? "bigints" : "numbers"}`, () => {
    const because = (reason: string) => (error: unknown) => error instanceof RangeError && error.message.endsWith(reason);
    for (const { fields, error } of vectors.unwritable) assert.throws(() => write(fields, big), because(error));
    for (const { hex, fields, error } of vectors.unreadable) assert.throws(() => read(hex, fields, big), because(error));
  });
}

test("roundCoord gives what a reader would", () => {
  for (const f of vectors.bodies.flatMap((body) => body.fields).filter((f) => f.op === "coord")) {
    assert.equal(roundCoord(Number(f.value), axisOf(f)), f.rounded);
  }
  assert.equal(roundCoord(NaN, { min: 0, max: 1, step: 1 }), NaN);
  assert.equal(roundCoord(0, { min: 0, max: 1, step: -1 }), NaN);
});

test("no integer or text is changed in silence", () => {
  const w = new BitWriter();
  for (const value of [0.5, NaN, 2 ** 53]) assert.throws(() => w.uvarint(value), /not a safe integer/);
  for (const value of [-1, 1n << 64n]) assert.throws(() => w.uvarint(value), /does not fit/);
  assert.throws(() => w.varint(1n << 63n), /does not fit/);
  assert.throws(() => w.text("\ud800", 9), /not UTF-8/);
  w.uvarint(1n << 53n);
  assert.throws(() => new BitReader(w.finish()).uvarint(), /read it as a bigint/);
});
