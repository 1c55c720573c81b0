import { item } from "../lists.js";
import { MAX_LENGTH, MAX_POINTS, type Body, type Fork } from "../motion/body.js";
import { UNIT, ZERO, along, isClear, length, round, route, type Navigator, type Spot } from "../motion/space.js";

/** A path that the player has asked for. With no goal and no spots it is a stop. */
export interface Wish {
  /** The rest of the track, as it is when the request is made. */
  readonly rest?: boolean;
  /** To be reached by whatever way. */
  readonly goal?: Spot;
  /** To be walked straight, without the start. */
  readonly spots?: readonly Spot[];
  readonly facing?: number;
}

/** The path for a wish and whether it is the whole of it, or undefined if there is no way. */
export function plan(nav: Navigator, { goal, spots = [] }: Wish, start: Spot): { path: Spot[]; whole: boolean } | undefined {
  const path = goal ? route(nav, start, goal) : [start, ...spots];
  if (!path) return undefined;
  let units = 0;
  for (let i = 1; i < path.length; i++) {
    if (!isClear(nav, item(path, i - 1), item(path, i))) return undefined;
    units += length(item(path, i - 1), item(path, i));
    if (i === MAX_POINTS || units > MAX_LENGTH) return goal && i > 1 ? { path: path.slice(0, i), whole: false } : undefined;
  }
  return { path, whole: true };
}

const NUDGES = [ZERO, { x: -1, y: -1, z: 0 }, { x: 1, y: -1, z: 0 }, { x: -1, y: 1, z: 0 }, { x: 1, y: 1, z: 0 }];

/** A spot next to where the body is at t that the server will find on its track. */
export function forkNear(body: Body, nav: Navigator, t: number): [Spot, Fork] | undefined {
  const here = body.pose(t);
  for (const nudge of NUDGES) {
    const start = round(along(here, nudge, 0.5 / UNIT));
    const fork = body.find(nav, start, t);
    if (fork) return [start, fork];
  }
  return undefined;
}
