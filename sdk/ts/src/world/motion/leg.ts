import { item, last } from "../lists.js";
import type { Figure } from "./body.js";
import { MAX_TIME, clamp, length, lerp, pointOf, poseOf, radiansOf, towards, type Pose } from "./space.js";

export const MAX_LEG_POINTS = 24;

/** What viewers are told of a body: the part of its path that lies ahead, or one sample of its stream. */
export interface Leg extends Figure {
  /** At which the body is on the first spot. */
  readonly time: number;
  readonly speed: number;
}

export function legPose(leg: Leg, t: number): Pose {
  let left = (Math.max(t - leg.time, 0) * leg.speed) / 1000;
  let facing = leg.facing ?? 0;
  for (let i = 1; i < leg.spots.length; i++) {
    const a = item(leg.spots, i - 1);
    const b = item(leg.spots, i);
    facing = leg.facing ?? towards(facing, a, b);
    const units = length(a, b);
    if (left < units) return poseOf(lerp(pointOf(a), pointOf(b), left / units), radiansOf(facing), t >= leg.time && leg.speed > 0);
    left -= units;
  }
  return poseOf(pointOf(last(leg.spots)), radiansOf(facing), leg.moving);
}

/** One number for the time shown on a leg and the time of the update that brought the leg. */
export function packSight(shown: number, told: number): number {
  return clamp(shown, 0, MAX_TIME) * 0x10000 + clamp(shown - told, 0, 0xffff);
}
