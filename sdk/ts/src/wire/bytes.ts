// Reading and joining the byte strings that frames and views are made of.

/** A cursor over bytes. Each read throws a RangeError rather than pass the end. */
export class Reader {
  offset = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get done(): boolean {
    return this.offset === this.bytes.length;
  }

  byte(): number {
    const byte = this.bytes[this.offset];
    if (byte === undefined) throw new RangeError("truncated");
    this.offset++;
    return byte;
  }

  uint32(): number {
    return (this.byte() | (this.byte() << 8) | (this.byte() << 16) | (this.byte() << 24)) >>> 0;
  }

  /** Exact below 2^53, which no counter or length reaches. */
  varint(): number {
    let value = 0;
    for (let i = 0, scale = 1; i < 10; i++, scale *= 128) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80 && (i < 9 || byte < 2)) return value;
    }
    throw new RangeError("varint is over 64 bits");
  }

  /** A varint of which all 64 bits count. */
  bigVarint(): bigint {
    const start = this.offset;
    this.varint();
    const bytes = this.bytes.subarray(start, this.offset);
    return bytes.reduceRight((value, byte) => (value << BigInt(7)) | BigInt(byte & 0x7f), BigInt(0));
  }

  take(length: number): Uint8Array {
    if (length > this.bytes.length - this.offset) throw new RangeError("truncated");
    return this.bytes.subarray(this.offset, (this.offset += length));
  }

  rest(): Uint8Array {
    return this.take(this.bytes.length - this.offset);
  }
}

export function varint(value: number): number[] {
  const bytes = [];
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) | 0x80);
  bytes.push(value);
  return bytes;
}

export function bigVarint(value: bigint): number[] {
  const bytes = [];
  for (; value >= 128; value >>= BigInt(7)) bytes.push(Number(BigInt.asUintN(7, value)) | 0x80);
  bytes.push(Number(value));
  return bytes;
}

export function concat(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}
