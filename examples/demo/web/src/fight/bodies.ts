import { Smoother } from "@evenstep/client/battle";
import type { Posed } from "../art/fighter.js";
import type { Arena, Fighter } from "../gen/fight_sim.js";
import { apart, type XY } from "../geometry.js";
import { poseOf, type Moment } from "./poses.js";
import { actionOf, shapeOf } from "./rules.js";
import type { Picture } from "./show.js";

/** A fighter as it is drawn between two ticks. Its place is in the world's cells. */
export interface Body extends Posed, Moment, XY {
  fighter: Fighter;
  z: number;
}

const AXES = ["x", "y", "z"] as const;
/** A fighter that is this many cells from where it was has been put there. */
const JUMP = 3;
const LIMP = new Set(["hurt", "tumbling", "down", "out", "held"]);

/** Blends the states of a picture, and hides the jumps that its corrections make. */
export class Bodies {
  private readonly smoothers: Record<(typeof AXES)[number], Smoother>[] = [];

  /** Those that are present, from the back to the front. */
  place({ previous, current, blend, correction }: Picture, seconds: number): Body[] {
    const bodies = current.fighters.flatMap((fighter, i): Body[] => {
      if (!fighter.present) return [];
      const earlier = previous.fighters[i];
      const before = earlier?.present && apart(earlier.position, fighter.position) < JUMP ? earlier : fighter;
      const smoothers = (this.smoothers[i] ??= { x: new Smoother({ snap: JUMP }), y: new Smoother({ snap: JUMP }), z: new Smoother({ snap: JUMP }) });
      const [wrong, right] = [correction?.mispredicted.fighters[i], correction?.corrected.fighters[i]];
      const [x = 0, y = 0, z = 0] = AXES.map((axis) => {
        if (wrong && right) smoothers[axis].correct(wrong.position[axis], right.position[axis]);
        return before.position[axis] + (fighter.position[axis] - before.position[axis]) * blend + smoothers[axis].offset(seconds);
      });
      return [{ ...pose(before, fighter, blend), ...inWorld(current, { x, y }), z: Math.max(0, z), fighter }];
    });
    return bodies.sort((a, b) => a.y - b.y);
  }
}

export function inWorld({ origin }: Arena, { x, y }: XY): XY {
  return { x: origin.x + x, y: origin.y + y };
}

function pose(before: Fighter, fighter: Fighter, blend: number): Posed & Moment {
  const goesOn = before.action === fighter.action && before.frame <= fighter.frame;
  const frame = goesOn ? before.frame + (fighter.frame - before.frame) * blend : fighter.frame;
  const moment = { action: actionOf(fighter.action), frame, frames: fighter.frames, strikeFrame: fighter.strikeFrame };
  const pace = Number(moment.action === "walking" || moment.action === "running");
  const heading = { x: Math.cos(fighter.facing), y: Math.sin(fighter.facing) };
  const limp = LIMP.has(moment.action);
  // The face shows on whoever is hurt or has won.
  if (limp || moment.action === "cheering") heading.y = Math.max(heading.y, 0);
  const stride = moment.action === "out" ? 0 : frame * (0.14 + 0.3 * pace);
  const shape = shapeOf(fighter.kind);
  return { ...moment, shape, look: fighter.look, stance: { heading, pace, stride }, pose: poseOf(shape, moment), pained: limp };
}
