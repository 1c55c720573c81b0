//   | head u8 | count varint? | facing u8? | for each spot: zigzag X, Y, Z?

import { varint, type Reader } from "../../wire/bytes.js";
import type { Figure } from "../motion/body.js";
import { MAX_COORD, ORIGIN, type Spot } from "../motion/space.js";
import { upTo, within, zigzag } from "./numbers.js";

const COUNT = 0x0f;
const HAS_HEIGHT = 0x10;
const HAS_FACING = 0x20;
const IS_STREAM = 0x40;
const IS_MOVING = 0x80;

export function packFigure({ spots, facing, stream, moving }: Figure, from: Spot): number[] {
  const height = spots.some((spot) => spot[2] !== from[2]);
  const head = (height ? HAS_HEIGHT : 0) | (facing === undefined ? 0 : HAS_FACING) | (stream ? IS_STREAM : 0) | (moving ? IS_MOVING : 0);
  const bytes = spots.length <= COUNT ? [head | spots.length] : [head, ...varint(spots.length)];
  if (facing !== undefined) bytes.push(facing);
  spots.forEach(([x, y, z], i) => {
    const before = spots[i - 1] ?? from;
    bytes.push(...zigzag(x - before[0]), ...zigzag(y - before[1]), ...(height ? zigzag(z - before[2]) : []));
  });
  return bytes;
}

export function readFigure(reader: Reader, limit: number): Figure {
  const head = reader.byte();
  const count = head & COUNT || upTo(reader, limit);
  const facing = head & HAS_FACING ? reader.byte() : undefined;
  const stream = (head & IS_STREAM) !== 0;
  if (count === 0 || (stream && count !== 1)) throw new RangeError(`a figure of ${count} spots`);
  const spots: Spot[] = [];
  for (let spot = ORIGIN; spots.length < count; ) spots.push((spot = readSpot(reader, spot, (head & HAS_HEIGHT) !== 0)));
  return { spots, facing, stream, moving: (head & IS_MOVING) !== 0 };
}

export function readSpot(reader: Reader, from: Spot, height: boolean): Spot {
  return [readCoord(reader, from[0]), readCoord(reader, from[1]), height ? readCoord(reader, from[2]) : from[2]];
}

function readCoord(reader: Reader, from: number): number {
  const value = from + within(reader, 2 * MAX_COORD);
  if (Math.abs(value) > MAX_COORD) throw new RangeError(`the coordinate ${value} is out of range`);
  return value;
}
