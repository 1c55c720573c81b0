// The scene is the ground seen at a slant: x is the same in both, and y is squashed.

import type { Ground } from "../gen/plaza_evenstep.js";
import type { XY } from "../walk.js";

export const SLANT = 0.58;
/** Where the houses stand, behind the ground. */
export const STREET_Y = -34;

export interface Box extends XY {
  width: number;
  height: number;
}

export interface Layout {
  /** The walkable part, from (0, 0). */
  width: number;
  depth: number;
  fountain: XY & { radius: number };
  /** What is worth showing. */
  scene: Box;
}

export const project = ({ x, y }: XY): XY => ({ x, y: y * SLANT });
export const unproject = ({ x, y }: XY): XY => ({ x, y: y / SLANT });

export function layOut({ size, fountain, fountainRadius }: Ground): Layout {
  if (!size || !fountain) throw new TypeError("the server sent an incomplete ground");
  const { x: width, y: depth } = project(size);
  return {
    width,
    depth,
    // The server's radius keeps a character's centre out; the stone must leave room for its body.
    fountain: { ...project(fountain), radius: fountainRadius - 22 },
    scene: { x: -75, y: -400, width: width + 150, height: depth + 480 },
  };
}
