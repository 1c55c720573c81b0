import { along, clamp, poseOf, span, type Point, type Pose } from "../motion/space.js";

const SHORTEST_MS = 100;
const LONGEST_MS = 600;
/** A body that is further off than it walks in SNAP_MS, and SNAP_CELLS, jumps. */
const SNAP_MS = 2500;
const SNAP_CELLS = 2;

/** Hides a change of course: the error in what was shown, which fades. */
export interface Blend {
  readonly offset: Point;
  readonly since: number;
  readonly ms: number;
}

/** It fades more slowly than the body walks where it can, so that one shown too far ahead does not step back. */
export function newBlend(shown: Point, truth: Point, speed: number, now: number): Blend | undefined {
  const off = span(shown, truth);
  if (off > (speed * SNAP_MS) / 1000 + SNAP_CELLS) return undefined;
  return { offset: along(shown, truth, -1), since: now, ms: speed > 0 ? clamp((1250 * off) / speed, SHORTEST_MS, LONGEST_MS) : LONGEST_MS };
}

export function blended(pose: Pose, blend: Blend | undefined, t: number): Pose {
  if (!blend || t >= blend.since + blend.ms) return pose;
  return poseOf(along(pose, blend.offset, Math.min(1 - (t - blend.since) / blend.ms, 1)), pose.facing, pose.moving);
}
