// Places and directions, with the arithmetic of docs/world-protocol.md.

/** How many units a cell has. */
export const UNIT = 64;
export const MAX_COORD = 2 ** 24;
export const MAX_SPEED = 2 ** 20;
export const MAX_TIME = 2 ** 37 - 1;

/** A place on the ground, in cells. */
export interface Place {
  readonly x: number;
  readonly y: number;
}

/** A place and a height above the ground, in cells. */
export interface Point extends Place {
  readonly z: number;
}

/** Where a body is at one moment. */
export interface Pose extends Point {
  /** In radians from the X axis towards the Y axis, from -π to π. */
  readonly facing: number;
  readonly moving: boolean;
}

/** A point as it travels, in whole units. */
export type Spot = readonly [x: number, y: number, z: number];

/** The terrain of a world. It must answer as the server's does. */
export interface Navigator {
  /** Whether one can walk straight from a to b. `clear(p, p)` is whether one can stand at p. */
  clear(a: Place, b: Place): boolean;
  /** A walkable path whose first point is `from` and whose last is `to`, or undefined. */
  route(from: Place, to: Place): readonly Place[] | undefined;
}

export const ZERO: Point = { x: 0, y: 0, z: 0 };
export const ORIGIN: Spot = [0, 0, 0];

export const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);
export const pointOf = (s: Spot): Point => ({ x: s[0] / UNIT, y: s[1] / UNIT, z: s[2] / UNIT });
export const poseOf = (p: Point, facing: number, moving: boolean): Pose => ({ x: p.x, y: p.y, z: p.z, facing, moving });
export const sameSpot = (a: Spot, b: Spot) => a[0] === b[0] && a[1] === b[1] && a[2] === b[2];
export const samePoint = (a: Point, b: Point) => a.x === b.x && a.y === b.y && a.z === b.z;

/** NaN counts as 0. */
const floor = (units: number) => clamp(Math.floor(units), -MAX_COORD, MAX_COORD) | 0;

export function round(p: Point): Spot {
  return [floor(p.x * UNIT + 0.5), floor(p.y * UNIT + 0.5), floor(p.z * UNIT + 0.5)];
}

/** The distance over the ground, in cells. `Math.hypot` would round otherwise than the server. */
export function span(a: Place, b: Place): number {
  return Math.sqrt((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y));
}

/** The distance over the ground, in units. */
export const length = (a: Spot, b: Spot) => span(pointOf(a), pointOf(b)) * UNIT;

export function lerp(a: Point, b: Point, share: number): Point {
  return { x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share, z: a.z + (b.z - a.z) * share };
}

export function along(p: Point, by: Point, times: number): Point {
  return { x: p.x + by.x * times, y: p.y + by.y * times, z: p.z + by.z * times };
}

export const isClear = (nav: Navigator, a: Spot, b: Spot) => nav.clear(pointOf(a), pointOf(b));

/** The spot nearest to p that no wall parts from it. */
export function settle(nav: Navigator, p: Point): Spot {
  const near = round(p);
  return nav.clear(p, pointOf(near)) ? near : [floor(p.x * UNIT), floor(p.y * UNIT), near[2]];
}

/** How far short of a wall a body is stopped, in units. */
const WALL_GAP = UNIT / 4;

/** b if the way there is clear, and otherwise a spot a little short of the first wall. */
export function furthest(nav: Navigator, a: Spot, b: Spot): Spot {
  if (isClear(nav, a, b)) return b;
  const whole = length(a, b);
  const after = (units: number) => round(lerp(pointOf(a), pointOf(b), units / whole));
  let open = 0;
  for (let blocked = whole; blocked - open > 1; ) {
    const middle = (open + blocked) / 2;
    if (isClear(nav, a, after(middle))) open = middle;
    else blocked = middle;
  }
  for (; open > WALL_GAP; open -= WALL_GAP) {
    if (isClear(nav, a, after(open - WALL_GAP))) return after(open - WALL_GAP);
  }
  return a;
}

/** A path from a to b, at a's height until it ends at b's. */
export function route(nav: Navigator, a: Spot, b: Spot): Spot[] | undefined {
  const places = nav.route(pointOf(a), pointOf(b));
  return places && [a, ...places.slice(1, -1).map(({ x, y }) => settle(nav, { x, y, z: a[2] / UNIT })), b];
}

/** The same direction from -π to π: the IEEE remainder by a whole turn. */
export function wrap(radians: number): number {
  let size = Math.abs(radians) % (4 * Math.PI);
  if (size > Math.PI) {
    size -= 2 * Math.PI;
    if (size >= Math.PI) size -= 2 * Math.PI;
  }
  return radians < 0 ? -size : size;
}

/** A facing is a direction in 256ths of a turn. */
export const facingOf = (radians: number) => floor((wrap(radians) * 128) / Math.PI + 0.5) & 0xff;
export const radiansOf = (facing: number) => (((facing << 24) >> 24) * Math.PI) / 128;

/** The facing from a to b, or the old one if they are one place. */
export function towards(facing: number, a: Spot, b: Spot): number {
  return a[0] === b[0] && a[1] === b[1] ? facing : facingOf(Math.atan2(b[1] - a[1], b[0] - a[0]));
}
