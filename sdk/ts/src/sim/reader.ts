import { SimError } from "./errors.js";
import { ONE, TURN, type Handle, type Scheduled, type Timeline } from "./kit.js";

/** Reads the portable encoding of docs/simulation.md. Generated code calls it. What it returns is a copy. */
export class Reader {
  private readonly view: DataView;
  private at = 0;

  /** @internal */
  constructor(private readonly data: Uint8Array) {
    this.view = new DataView(data.buffer, data.byteOffset, data.length);
  }

  /** @internal Reads a value that must take up all of `data`. */
  static whole<T>(data: Uint8Array, read: (r: Reader) => T): T {
    const r = new Reader(data);
    const value = read(r);
    if (r.at < data.length) throw new SimError("malformed", `the value is followed by ${data.length - r.at} more bytes`);
    return value;
  }

  /** @internal Passes over bytes, and returns where they start. */
  skip(size: number): number {
    if (size > this.data.length - this.at) throw new SimError("malformed", "the value is cut short");
    return (this.at += size) - size;
  }

  bool(): boolean {
    const byte = this.uint8();
    if (byte > 1) throw new SimError("malformed", `${byte} is not a bool`);
    return byte === 1;
  }

  int8(): number {
    return this.view.getInt8(this.skip(1));
  }

  int16(): number {
    return this.view.getInt16(this.skip(2), true);
  }

  int32(): number {
    return this.view.getInt32(this.skip(4), true);
  }

  int64(): bigint {
    return this.view.getBigInt64(this.skip(8), true);
  }

  uint8(): number {
    return this.view.getUint8(this.skip(1));
  }

  uint16(): number {
    return this.view.getUint16(this.skip(2), true);
  }

  uint32(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  uint64(): bigint {
    return this.view.getBigUint64(this.skip(8), true);
  }

  /** A `fixed.Num`, exact within ±2²¹. */
  num(): number {
    return this.uint32() / ONE + this.int32();
  }

  /** A `fixed.Angle`, in radians. */
  angle(): number {
    return this.num() * TURN;
  }

  /** The length of a string or a slice, whose every element takes at least a byte. */
  count(): number {
    const count = this.uint32();
    if (count > this.data.length - this.at) throw new SimError("malformed", "the value is cut short");
    return count;
  }

  bytes(size: number): Uint8Array {
    // Not slice, which shares the memory of Node's Buffer.
    return new Uint8Array(this.data.subarray(this.skip(size), this.at));
  }

  string(): string {
    return decodeText(this.data.subarray(this.skip(this.count()), this.at));
  }

  array<T>(length: number, read: () => T): T[] {
    const all: T[] = [];
    while (all.length < length) all.push(read());
    return all;
  }

  /** Returns a reader of a `sim.Masked`'s plain number. */
  unmask(): Reader {
    const at = this.skip(16);
    return new Reader(new Uint8Array(8).map((_, i) => this.view.getUint8(at + i) ^ this.view.getUint8(at + 8 + i)));
  }

  handle(): Handle {
    return handle(this.uint64(), this.uint32());
  }

  timeline(): Timeline {
    const length = this.int32();
    return { playing: length > 0, from: this.int32(), frame: this.int32() - 1, length };
  }

  pool<T>(read: () => T): Map<Handle, T> {
    const live = new Map<Handle, T>();
    for (let slot = 0, slots = this.count(); slot < slots; slot++) {
      const generation = this.uint64();
      const value = read();
      if (generation !== 0n) live.set(handle(generation, slot), value);
    }
    this.skip(4 * this.count() + 8); // the free slots, and the generation
    return live;
  }

  entries<K, V>(key: () => K, value: () => V): [K, V][] {
    const live: [K, V][] = [];
    for (let left = this.count(); left > 0; left--) {
      const entry: [K, V] = [key(), value()];
      this.skip(8); // its serial number
      if (this.bool()) live.push(entry);
    }
    this.skip(4 * this.count() + 12); // the table, the serial number and the count
    return live;
  }

  /** The next to fire comes first. */
  timers<T>(read: () => T): Scheduled<T>[] {
    const now = this.uint64();
    this.skip(8); // the newest id
    const timer = () => ({ left: Number(this.uint64() - now), id: this.uint64(), period: this.uint32(), value: read() });
    return this.array(this.count(), timer).reverse();
  }

  /** The bodies of a `physics.World`. */
  byID<T>(read: () => T): Map<bigint, T> {
    return new Map(this.array(this.count(), () => [this.uint64(), read()] as const));
  }
}

function handle(generation: bigint, slot: number): Handle {
  return (generation << 32n) | BigInt(slot);
}

let decoder: { decode(bytes: Uint8Array): string } | undefined;

export function decodeText(bytes: Uint8Array): string {
  return (decoder ??= new TextDecoder("utf-8", { ignoreBOM: true })).decode(bytes);
}
