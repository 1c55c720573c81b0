import { CLAIM_SPAN, type Body, type Move } from "../motion/body.js";
import { UNIT, ZERO, along, facingOf, isClear, length, pointOf, poseOf, radiansOf, round, samePoint, sameSpot, settle, span } from "../motion/space.js";
import type { Navigator, Point, Pose, Spot } from "../motion/space.js";

/** Where a step has led: a spot, and what is left over between spots. */
interface Step {
  readonly to: Spot;
  readonly rest: Point;
  readonly facing: number;
}

/** Movement by claims, driven by a stick or by the game's own physics. */
export class Stream {
  /** The last move was a claim. */
  streaming = false;
  /** And it said that the body stops. */
  resting = false;
  /** When the step that is under way began. */
  claimedAt = 0;
  /** When the stick last moved in it. */
  since = 0;
  /** How far the body was from its last claim by then. */
  rest = ZERO;

  constructor(
    /** At most 1 long. */
    public stick = ZERO,
    public place?: Pose,
  ) {}

  get active(): boolean {
    return this.place !== undefined || !samePoint(this.stick, ZERO);
  }

  get flows(): boolean {
    return this.streaming && !this.resting;
  }

  release(): void {
    this.stick = ZERO;
    this.place = undefined;
  }

  /** Lets the step so far keep its direction. */
  bend(body: Body, nav: Navigator, now: number): void {
    const { to, rest } = this.step(body, nav, now);
    this.since = now;
    this.rest = along(along(pointOf(to), rest, 1), pointOf(body.end.spot), -1);
  }

  /** Ends the step that is under way, and returns its claim if there is anything to say. */
  claim(body: Body, nav: Navigator, now: number, stops: boolean): Move | undefined {
    const time = Math.floor(now);
    const { to, rest, facing } = this.step(body, nav, time);
    const still = sameSpot(to, body.end.spot) && facing === body.end.facing;
    if (still) this.place = undefined;
    this.claimedAt = time;
    this.since = Math.max(this.since, time);
    this.rest = rest;
    if (still && this.resting) return undefined;
    this.resting = stops || still;
    return { time, spots: [to], facing, stream: true, moving: !this.resting };
  }

  pose(body: Body, nav: Navigator, t: number): Pose {
    if (this.place) return this.place;
    const { to, rest, facing } = this.step(body, nav, Math.min(t, this.since + CLAIM_SPAN / 2));
    return poseOf(along(pointOf(to), rest, 1), radiansOf(facing), this.active && (!this.resting || !sameSpot(to, body.end.spot)));
  }

  private step(body: Body, nav: Navigator, t: number): Step {
    if (this.place) return { to: settle(nav, this.place), rest: ZERO, facing: facingOf(this.place.facing) };
    const { end } = body;
    // Distance that the server has yet to grant, as after a slow-down, is paid off at half speed.
    // A claim that was only rounded up is no debt.
    const reading = body.reading(t);
    const granted = Math.max(reading - body.reading(this.since), 0);
    const cells = Math.min(granted, Math.max(reading + 1 - end.reading - Math.max(span(ZERO, this.rest) * UNIT - 1, 0), granted / 2)) / UNIT;
    const from = along(pointOf(end.spot), this.rest, 1);
    const facing = this.active ? facingOf(Math.atan2(this.stick.y, this.stick.x)) : end.facing;
    const want = along(from, this.stick, cells);
    const to = round(want);
    if (isClear(nav, end.spot, to)) return { to, rest: along(want, pointOf(to), -1), facing };
    return { to: this.slide(nav, end.spot, round(from), cells), rest: ZERO, facing };
  }

  /** Along the wall, the way that gets further, or else creeping up to it. */
  private slide(nav: Navigator, claimed: Spot, from: Spot, cells: number): Spot {
    const base = isClear(nav, claimed, from) ? from : claimed;
    let to = base;
    for (let share = 1; share > 0.1 && to === base; share /= 2) {
      for (const way of [{ ...ZERO, x: this.stick.x }, { ...ZERO, y: this.stick.y }]) {
        const spot = round(along(pointOf(base), way, cells * share));
        if (length(base, spot) > length(base, to) && isClear(nav, claimed, spot)) to = spot;
      }
    }
    return to;
  }
}

/** A stick of at most full tilt. One that is not finite counts as let go. */
export function stickOf(x: number, y: number): Point {
  const larger = Math.max(Math.abs(x), Math.abs(y));
  const ratio = Math.min(Math.abs(x), Math.abs(y)) / larger;
  // Written out because engines round Math.hypot differently.
  const tilt = larger * Math.sqrt(1 + ratio * ratio);
  return Number.isFinite(tilt) ? { x: x / Math.max(tilt, 1), y: y / Math.max(tilt, 1), z: 0 } : ZERO;
}
