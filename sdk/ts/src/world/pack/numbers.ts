import { varint, type Reader } from "../../wire/bytes.js";

/** Reads a varint, or throws a RangeError if it is over the limit. */
export function upTo(reader: Reader, limit: number): number {
  const value = reader.varint();
  if (value > limit) throw new RangeError(`${value} is over its limit of ${limit}`);
  return value;
}

/** Reads a zigzag varint from -limit to limit. */
export function within(reader: Reader, limit: number): number {
  const value = upTo(reader, 2 * limit);
  return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
}

export function zigzag(value: number): number[] {
  return varint(value < 0 ? -2 * value - 1 : 2 * value);
}
