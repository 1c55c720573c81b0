//   | head u8 | count varint? | facing u8? | for each spot: zigzag X, Y, Z?

import { varint, type Reader } from "../../wire/bytes.js";
import type { Figure } from "../motion/body.js";
import { MAX_COORD, ORIGIN, UNIT, type Spot } from "../motion/space.js";
import { upTo, within, zigzag } from "./numbers.js";

const COUNT = 0x0f;
const HAS_HEIGHT = 0x10;
const HAS_FACING = 0x20;
const IS_STREAM = 0x40;
/** With IS_STREAM, more will follow. Without it, the spots but the first and the last are middles of cells. */
const IS_MOVING = 0x80;
const IN_CELLS = 0x80;
/** Half a byte that says a varint follows. */
const FAR_CELLS = 15;

const middle = (units: number): number => Math.floor(units / UNIT) * UNIT + UNIT / 2;

export function packFigure({ spots, facing, stream, moving }: Figure, from: Spot): number[] {
  const height = spots.some((spot) => spot[2] !== from[2]);
  const cells = spots.length > 2 && spots.slice(1, -1).every(([x, y, z], i) => x === middle(x) && y === middle(y) && z === spots[i]?.[2]);
  const form = stream ? IS_STREAM | (moving ? IS_MOVING : 0) : cells ? IN_CELLS : 0;
  const head = (height ? HAS_HEIGHT : 0) | (facing === undefined ? 0 : HAS_FACING) | form;
  const bytes = spots.length <= COUNT ? [head | spots.length] : [head, ...varint(spots.length)];
  if (facing !== undefined) bytes.push(facing);
  spots.forEach(([x, y, z], i) => {
    const before = spots[i - 1] ?? from;
    if (cells && i > 0 && i < spots.length - 1) bytes.push(...packCell((x - middle(before[0])) / UNIT, (y - middle(before[1])) / UNIT));
    else bytes.push(...zigzag(x - before[0]), ...zigzag(y - before[1]), ...(height ? zigzag(z - before[2]) : []));
  });
  return bytes;
}

function packCell(dx: number, dy: number): number[] {
  const x = (dx << 1) ^ (dx >> 31);
  const y = (dy << 1) ^ (dy >> 31);
  const far = [x, y].filter((half) => half >= FAR_CELLS).flatMap((half) => varint(half - FAR_CELLS));
  return [Math.min(x, FAR_CELLS) | (Math.min(y, FAR_CELLS) << 4), ...far];
}

function readCell(reader: Reader, from: Spot): Spot {
  const halves = reader.byte();
  const coord = (before: number, half: number): number => {
    const cells = half === FAR_CELLS ? half + upTo(reader, (4 * MAX_COORD) / UNIT) : half;
    return inRange(middle(before) + ((cells >> 1) ^ -(cells & 1)) * UNIT);
  };
  return [coord(from[0], halves & 0x0f), coord(from[1], halves >> 4), from[2]];
}

export function readFigure(reader: Reader, limit: number): Figure {
  const head = reader.byte();
  const count = head & COUNT || upTo(reader, limit);
  const facing = head & HAS_FACING ? reader.byte() : undefined;
  const stream = (head & IS_STREAM) !== 0;
  if (count === 0 || (stream && count !== 1)) throw new RangeError(`a figure of ${count} spots`);
  const spots: Spot[] = [];
  for (let i = 0, spot = ORIGIN; i < count; i++) {
    spot = head & IN_CELLS && i > 0 && i < count - 1 ? readCell(reader, spot) : readSpot(reader, spot, (head & HAS_HEIGHT) !== 0);
    spots.push(spot);
  }
  return { spots, facing, stream, moving: stream && (head & IS_MOVING) !== 0 };
}

export function readSpot(reader: Reader, from: Spot, height: boolean): Spot {
  return [readCoord(reader, from[0]), readCoord(reader, from[1]), height ? readCoord(reader, from[2]) : from[2]];
}

function readCoord(reader: Reader, from: number): number {
  return inRange(from + within(reader, 2 * MAX_COORD));
}

function inRange(value: number): number {
  if (Math.abs(value) > MAX_COORD) throw new RangeError(`the coordinate ${value} is out of range`);
  return value;
}
