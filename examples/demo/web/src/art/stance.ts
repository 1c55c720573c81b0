import type { XY } from "../geometry.js";

/** How a body is held. Painters take any values; sprites are made of a few. */
export interface Stance {
  /** A unit vector. */
  heading: XY;
  /** The phase of the legs, in radians, and how far they swing, from 0 to 1. */
  stride: number;
  pace: number;
}
