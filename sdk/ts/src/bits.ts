// Hand-packed bodies, bit for bit as Go's wire/bits has them. A failure throws a RangeError.

import { getTextEncoding } from "@bufbuild/protobuf/wire";
import { concat } from "./wire/bytes.js";

/** The range and precision of a coordinate: 1 to 2^32-1 steps, with ends within 2^40 steps of zero. */
export interface Axis {
  readonly min: number;
  readonly max: number;
  readonly step: number;
}

const BAD_WIDTH = "the width is not 0 to 64";
const BAD_MASK = "a mask has 0 to 32 flags";
const BAD_AXIS = "the axis needs 1 to 2^32-1 steps, and ends within 2^40 steps of zero";
const BAD_TEXT = "the text is not UTF-8";
const TOO_WIDE = "the value does not fit its width";
const OVER_LIMIT = "the count is negative or over its limit";
const TRUNCATED = "the body ends early";

/** The integer `high * 2^32 + low`. Unlike a bigint, it works on every phone. */
type Halves = readonly [low: number, high: number];
const HALF = 2 ** 32;

const within = (n: number, limit: number) => Number.isInteger(n) && n >= 0 && n <= limit;

function fitsUnsigned([low, high]: Halves, width: number): boolean {
  return width > 32 ? high >= 0 && high < 2 ** (width - 32) : high === 0 && low < 2 ** width;
}

function fitsSigned([low, high]: Halves, width: number): boolean {
  const [top, bound] = width > 32 ? [high, 2 ** (width - 33)] : [high * HALF + low, 2 ** (width - 1)];
  return top >= -bound && top < bound;
}

const toBigInt = ([low, high]: Halves) => BigInt(high) * BigInt(HALF) + BigInt(low);

function stepsOf(value: number, { min, max, step }: Axis): number {
  return Math.floor((Math.min(Math.max(value, min), max) - min) / step + 0.5);
}

const valueAt = (steps: number, { min, max, step }: Axis) => Math.min(min + steps * step, max);

/** Returns the bits that a coordinate takes, or 0 for an invalid axis. */
function widthOf(axis: Axis): number {
  const last = stepsOf(axis.max, axis);
  const valid = axis.step > 0 && last >= 1 && last < HALF && Math.max(-axis.min, axis.max) / axis.step <= 2 ** 40;
  return valid ? 32 - Math.clz32(last) : 0;
}

/** Returns what a reader gets when the coordinate is written, or NaN where writing would throw. */
export function roundCoord(value: number, axis: Axis): number {
  return widthOf(axis) > 0 ? valueAt(stepsOf(value, axis), axis) : NaN;
}

/** Appends fields to a body. An integer is a safe `number` or a `bigint`. */
export class BitWriter {
  private readonly body: number[] = [];
  private last = 0; // the byte being filled
  private used = 0; // how many of its bits are

  /** Returns the body, padded with zeros to a whole byte. */
  finish(): Uint8Array {
    this.align();
    return Uint8Array.from(this.body);
  }

  bool(value: boolean): void {
    this.put(value ? 1 : 0, 1);
  }

  /** Writes `width` bits, 0 to 64. */
  uint(value: number | bigint, width: number): void {
    this.field(this.split(value), width, fitsUnsigned);
  }

  /** Writes `width` bits, 0 to 64, as two's complement. */
  int(value: number | bigint, width: number): void {
    this.field(this.split(value), width, fitsSigned);
  }

  /** Writes 8 bits for every 7 that the value needs. */
  uvarint(value: number | bigint): void {
    const halves = this.split(value);
    if (!fitsUnsigned(halves, 64)) this.fail(TOO_WIDE);
    this.groups(...halves);
  }

  /** Writes a uvarint in zigzag order: 0, -1, 1, -2 and so on. */
  varint(value: number | bigint): void {
    const [low, high] = this.split(value);
    if (!fitsSigned([low, high], 64)) this.fail(TOO_WIDE);
    const sign = high >> 31;
    this.groups(((low << 1) ^ sign) >>> 0, (((high << 1) | (low >>> 31)) ^ sign) >>> 0);
  }

  /** Writes up to 32 flags, a bit each. */
  mask(...flags: boolean[]): void {
    if (flags.length > 32) this.fail(BAD_MASK);
    for (const flag of flags) this.bool(flag);
  }

  /** Writes the length of a list, 0 to `limit`. */
  count(length: number, limit: number): void {
    if (!within(length, limit)) this.fail(OVER_LIMIT);
    this.uvarint(length);
  }

  /** Writes a count, padding up to the next byte, and the bytes. */
  bytes(value: Uint8Array, limit: number): void {
    this.count(value.length, limit);
    this.align();
    for (const byte of value) this.body.push(byte);
  }

  /** Writes UTF-8 as `bytes`. The limit counts bytes, not characters. */
  text(value: string, limit: number): void {
    if (!getTextEncoding().checkUtf8(value)) this.fail(BAD_TEXT);
    this.bytes(getTextEncoding().encodeUtf8(value), limit);
  }

  /** Writes the nearest step, the higher of two. A value beyond the axis is clamped; NaN throws. */
  coord(value: number, axis: Axis): void {
    const width = widthOf(axis);
    if (width === 0) this.fail(BAD_AXIS);
    if (Number.isNaN(value)) this.fail("the coordinate is NaN");
    this.put(stepsOf(value, axis), width);
  }

  private split(value: number | bigint): Halves {
    if (typeof value === "bigint") return [Number(BigInt.asUintN(32, value)), Number(value >> BigInt(32))];
    if (!Number.isSafeInteger(value)) this.fail(`${value} is not a safe integer; round it, or pass a bigint`);
    return [value >>> 0, Math.floor(value / HALF)];
  }

  private field(halves: Halves, width: number, fits: typeof fitsSigned): void {
    if (!within(width, 64)) this.fail(BAD_WIDTH);
    if (!fits(halves, width)) this.fail(TOO_WIDE);
    this.put(halves[0], Math.min(width, 32));
    this.put(halves[1], width - 32);
  }

  private groups(low: number, high: number): void {
    for (; high > 0 || low >= 0x80; high >>>= 7) {
      this.put(low | 0x80, 8);
      low = ((low >>> 7) | (high << 25)) >>> 0;
    }
    this.put(low, 8);
  }

  private align(): void {
    this.put(0, -this.used & 7);
  }

  /** Writes the low `width` bits, 32 at most. */
  private put(value: number, width: number): void {
    while (width > 0) {
      const n = Math.min(width, 8 - this.used);
      this.last |= (value & ((1 << n) - 1)) << this.used;
      value >>>= n;
      width -= n;
      this.used += n;
      if (this.used === 8) {
        this.body.push(this.last);
        this.last = this.used = 0;
      }
    }
  }

  private fail(reason: string): never {
    throw new RangeError(`bits: at bit ${this.body.length * 8 + this.used}: ${reason}`);
  }
}

/**
 * Takes fields from a body, in the order in which a `BitWriter` wrote them. An integer that a
 * `number` cannot hold exactly throws: read it with the `big` form of the method.
 */
export class BitReader {
  private at = 0; // in bits

  constructor(private readonly body: Uint8Array) {}

  /** Throws if anything but padding is left. Leave it out to ignore a newer sender's added fields. */
  finish(): void {
    this.align();
    if (this.at < this.body.length * 8) this.fail("bytes are left over");
  }

  bool(): boolean {
    return this.take(1) === 1;
  }

  uint(width: number): number {
    return this.toNumber(this.unsigned(width));
  }

  bigUint(width: number): bigint {
    return toBigInt(this.unsigned(width));
  }

  int(width: number): number {
    return this.toNumber(this.signed(width));
  }

  bigInt(width: number): bigint {
    return toBigInt(this.signed(width));
  }

  uvarint(): number {
    return this.toNumber(this.groups());
  }

  bigUvarint(): bigint {
    return toBigInt(this.groups());
  }

  varint(): number {
    return this.toNumber(this.zigzag());
  }

  bigVarint(): bigint {
    return toBigInt(this.zigzag());
  }

  mask(length: number): boolean[] {
    if (!within(length, 32)) this.fail(BAD_MASK);
    return Array.from({ length }, () => this.bool());
  }

  /** Reads the length of a list, 0 to `limit`. */
  count(limit: number): number {
    const [low, high] = this.groups();
    const length = high * HALF + low;
    if (!within(length, limit)) this.fail(OVER_LIMIT);
    return length;
  }

  /** Reads up to `limit` bytes. The result points into the body. */
  bytes(limit: number): Uint8Array {
    const length = this.count(limit);
    this.align();
    const from = this.at / 8;
    if (length > this.body.length - from) this.fail(TRUNCATED);
    this.at += length * 8;
    return this.body.subarray(from, from + length);
  }

  /** Reads up to `limit` bytes of UTF-8. */
  text(limit: number): string {
    // TextDecoder would drop a byte order mark that came first.
    const spaced = concat([Uint8Array.of(0x20), this.bytes(limit)]);
    try {
      return getTextEncoding().decodeUtf8(spaced, true).slice(1);
    } catch {
      this.fail(BAD_TEXT);
    }
  }

  /** Reads a coordinate, which is never beyond its axis. */
  coord(axis: Axis): number {
    const width = widthOf(axis);
    if (width === 0) this.fail(BAD_AXIS);
    const steps = this.take(width);
    if (steps > stepsOf(axis.max, axis)) this.fail("the coordinate is beyond its axis");
    return valueAt(steps, axis);
  }

  private toNumber([low, high]: Halves): number {
    const value = high * HALF + low;
    if (!Number.isSafeInteger(value)) this.fail("the value is not a safe integer; read it as a bigint");
    return value;
  }

  private unsigned(width: number): Halves {
    if (!within(width, 64)) this.fail(BAD_WIDTH);
    return [this.take(Math.min(width, 32)), this.take(Math.max(width - 32, 0))];
  }

  private signed(width: number): Halves {
    const [low, high] = this.unsigned(width);
    if (width > 32) return [low, (high << (64 - width)) >> (64 - width)];
    const value = (low << (32 - width)) >> (32 - width);
    return [value >>> 0, value >> 31];
  }

  private groups(): Halves {
    let low = 0;
    let high = 0;
    for (let shift = 0; ; shift += 7) {
      const group = this.take(8);
      if ((shift > 0 && group === 0) || (shift === 63 && group > 1)) {
        this.fail("the varint is over 64 bits or not in its shortest form");
      }
      const part = (group & 0x7f) * 2 ** shift;
      low += part % HALF;
      high += Math.floor(part / HALF);
      if (group < 0x80) return [low, high];
    }
  }

  private zigzag(): Halves {
    const [low, high] = this.groups();
    const sign = -(low & 1);
    return [(((low >>> 1) | (high << 31)) ^ sign) >>> 0, (high >>> 1) ^ sign];
  }

  private align(): void {
    if (this.take(-this.at & 7) !== 0) this.fail("the padding is not zero");
  }

  /** Reads `width` bits, 32 at most. */
  private take(width: number): number {
    let value = 0;
    for (let got = 0; got < width; ) {
      const used = this.at % 8;
      const n = Math.min(width - got, 8 - used);
      const byte = this.body[(this.at - used) / 8] ?? this.fail(TRUNCATED);
      value |= ((byte >> used) & ((1 << n) - 1)) << got;
      got += n;
      this.at += n;
    }
    return value >>> 0;
  }

  private fail(reason: string): never {
    throw new RangeError(`bits: at bit ${this.at}: ${reason}`);
  }
}
