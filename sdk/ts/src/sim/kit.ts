// The forms that the types of Go's simulation kit take in a generated reader.

/** A `sim.Handle`: a key of its pool's Map. 0n refers to nothing. */
export type Handle = bigint;

/** A `sim.Timeline`. */
export interface Timeline {
  playing: boolean;
  /** The frame that was played last, or -1. */
  frame: number;
  /** The first frame that the last tick played; above `frame` if it played none. */
  from: number;
  length: number;
}

/** One timer of a `sim.Timers`. */
export interface Scheduled<T> {
  id: bigint;
  /** Ticks until it fires. */
  left: number;
  /** 0 if it fires once. */
  period: number;
  value: T;
}

/** Whether a cell of a `grid.Map` can be walked on. None off the map can. */
export function isOpen(map: { width: number; height: number; open: Uint8Array }, x: number, y: number): boolean {
  if (x < 0 || y < 0 || x >= map.width || y >= map.height) return false;
  return (((map.open[Math.floor(y) * ((map.width + 7) >> 3) + (x >> 3)] ?? 0) >> (x & 7)) & 1) === 1;
}

/** Steps of a `fixed.Num` in 1, and of a `fixed.Angle` in a turn. */
export const ONE = 2 ** 32;
export const TURN = 2 * Math.PI;
