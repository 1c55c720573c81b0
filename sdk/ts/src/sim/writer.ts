import { ONE, TURN, type Handle, type Timeline } from "./kit.js";

/** Writes the portable encoding. Generated code calls it. A number that does not fit throws a RangeError. */
export class Writer {
  private buffer = new Uint8Array(64);
  private view = new DataView(this.buffer.buffer);
  private at = 0;

  /** @internal Starts afresh in the same memory. */
  reset(): this {
    this.at = 0;
    return this;
  }

  /** @internal What was written, valid until the next reset. */
  written(): Uint8Array {
    return this.buffer.subarray(0, this.at);
  }

  /** @internal Writes zeros, and returns where they start. */
  skip(size: number): number {
    if (this.at + size > this.buffer.length) {
      const grown = new Uint8Array(2 * (this.at + size));
      grown.set(this.buffer);
      this.buffer = grown;
      this.view = new DataView(grown.buffer);
    }
    this.buffer.fill(0, this.at, this.at + size);
    return (this.at += size) - size;
  }

  bool(value: boolean): void {
    this.uint8(value ? 1 : 0);
  }

  int8(value: number): void {
    this.integer(value, 1, true);
  }

  int16(value: number): void {
    this.integer(value, 2, true);
  }

  int32(value: number): void {
    this.integer(value, 4, true);
  }

  int64(value: bigint): void {
    if (BigInt.asIntN(64, value) !== value) throw new RangeError(`${String(value)} is not an int64`);
    this.uint64(BigInt.asUintN(64, value));
  }

  uint8(value: number): void {
    this.integer(value, 1, false);
  }

  uint16(value: number): void {
    this.integer(value, 2, false);
  }

  uint32(value: number): void {
    this.integer(value, 4, false);
  }

  uint64(value: bigint): void {
    if (BigInt.asUintN(64, value) !== value) throw new RangeError(`${String(value)} is not a uint64`);
    const at = this.skip(8);
    this.view.setBigUint64(at, value, true);
  }

  /** The nearest `fixed.Num`. */
  num(value: number): void {
    if (!(value >= -(2 ** 31) && value < 2 ** 31)) throw new RangeError(`${value} is not a fixed-point number`);
    this.int64(BigInt(Math.round(value * ONE)));
  }

  /** The nearest `fixed.Angle`. */
  angle(radians: number): void {
    this.num(radians / TURN);
  }

  /** @internal Bytes after their length. */
  sized(bytes: Uint8Array): void {
    this.uint32(bytes.length);
    const at = this.skip(bytes.length);
    this.buffer.set(bytes, at);
  }

  array<T>(items: Iterable<T> & { length: number }, length: number, write: (item: T) => void): void {
    if (items.length !== length) throw new RangeError(`the array has ${items.length} elements, not ${length}`);
    for (const item of items) write(item);
  }

  /** A `sim.Masked` with a key of 0. */
  masked(write: () => void): void {
    const start = this.skip(8);
    write();
    this.skip(start + 16 - this.at);
  }

  handle(handle: Handle): void {
    this.uint64(handle >> 32n);
    this.uint32(Number(BigInt.asUintN(32, handle)));
  }

  timeline({ length, from, frame }: Timeline): void {
    for (const value of [length, from, frame + 1]) this.int32(value);
  }

  private integer(value: number, size: number, signed: boolean): void {
    const span = 256 ** size;
    const least = signed ? -span / 2 : 0;
    if (!Number.isInteger(value) || value < least || value >= least + span) {
      throw new RangeError(`${value} is not ${signed ? "an int" : "a uint"}${8 * size}`);
    }
    const at = this.skip(size);
    for (let i = 0; i < size; i++) this.buffer[at + i] = value >> (8 * i);
  }
}
