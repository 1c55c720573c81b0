import type { Fields } from "../../wire/view.js";
import { item, last } from "../lists.js";
import { legPose, packSight, type Leg } from "../motion/leg.js";
import { UNIT, ZERO, along, lerp, pointOf, poseOf, samePoint, sameSpot, span, wrap } from "../motion/space.js";
import type { Navigator, Point, Pose } from "../motion/space.js";
import { blended, newBlend, type Blend } from "./blend.js";

/** How far a stream is carried on beyond its newest sample. */
const EXTRAPOLATE_MS = 200;
/** Bounds the allowance for a stream's way through the network. */
const MAX_LATENESS_MS = 400;

/** A sample of some `time`, to be shown `at` another. */
interface Key {
  readonly pose: Pose;
  readonly at: number;
  readonly time: number;
}

/** How a leg came. */
export interface Arrival {
  /** The time of its update. */
  readonly told: number;
  readonly now: number;
  /** The time between updates in the entity's tier. */
  readonly period: number;
  /** Show it at once. */
  readonly jump: boolean;
  readonly nav: Navigator;
}

const ahead = (from: Point, to: Point, heading: Point) => (to.x - from.x) * heading.x + (to.y - from.y) * heading.y;

/** An entity in view, with a smooth position for any time. */
export class Replica {
  fields: Fields | undefined;
  /** The fields, encoded. Replaced, never changed. */
  state: Uint8Array = new Uint8Array(0);
  busy = false;
  distant = false;

  private leg: Leg;
  private told = 0;
  private blend: Blend | undefined;
  // Of a stream: its keys from the one last passed, and its cells a millisecond as measured and as it may be carried on.
  private keys: Key[] = [];
  private heading = ZERO;
  private coast = ZERO;
  private lateness = 0;

  /** Call `follow` with the same leg next. */
  constructor(
    readonly id: number,
    first: Leg,
  ) {
    this.leg = { ...first, stream: false };
  }

  /** In cells a second. */
  get speed(): number {
    return this.leg.speed / UNIT;
  }

  pose(t: number): Pose {
    return this.leg.stream ? this.keyAt(t).pose : blended(legPose(this.leg, t), this.blend, t);
  }

  /** Names what `pose` shows at t, for the server to rewind to. */
  sight(t: number): number {
    return packSight(Math.trunc(this.leg.stream ? this.keyAt(t).time : t), this.told);
  }

  follow(leg: Leg, arrival: Arrival): void {
    const { now } = arrival;
    const before = this.leg;
    const shown = before.stream ? this.keyAt(now) : { pose: this.pose(now), at: now, time: leg.time - arrival.period };
    this.leg = leg;
    this.told = arrival.told;
    this.blend = undefined;
    if (!leg.stream) {
      this.keys = [];
      if (!arrival.jump) this.blend = newBlend(shown.pose, legPose(leg, now), this.speed, now);
    } else if (!(before.stream && before.time === leg.time && before.moving === leg.moving && sameSpot(last(before.spots), last(leg.spots)))) {
      this.addKey(before, shown, arrival);
    }
  }

  private keyAt(t: number): Key {
    const i = this.keys.findIndex((key) => t < key.at);
    if (i === 0) return item(this.keys, 0);
    if (i < 0) {
      const { pose, at, time } = last(this.keys);
      const moving = !samePoint(this.coast, ZERO) && t - at < EXTRAPOLATE_MS;
      return { pose: poseOf(along(pose, this.coast, Math.min(t - at, EXTRAPOLATE_MS)), pose.facing, moving), at: t, time: time + (t - at) };
    }
    const from = item(this.keys, i - 1);
    const to = item(this.keys, i);
    const share = (t - from.at) / (to.at - from.at);
    const facing = wrap(from.pose.facing + share * wrap(to.pose.facing - from.pose.facing));
    const pose = poseOf(lerp(from.pose, to.pose, share), facing, !samePoint(from.pose, to.pose));
    return { pose, at: t, time: from.time + share * (to.time - from.time) };
  }

  /** Shows a sample one period, and the stream's usual lateness, after its time. */
  private addKey(before: Leg, shown: Key, { now, period, jump, nav }: Arrival): void {
    const { time, moving } = this.leg;
    let pose = legPose(this.leg, time);
    const late = Math.min(now - time, MAX_LATENESS_MS);
    if (!jump || this.lateness === 0) this.lateness = Math.max(late, this.lateness + (late - this.lateness) / 16);
    const at = jump ? now : time + period + this.lateness;

    // A body that was carried on too far waits for its samples, and does not step back.
    const previous = before.stream ? pointOf(last(before.spots)) : pose;
    const overshot = before.stream && moving && ahead(previous, pose, this.heading) >= 0 && ahead(shown.pose, pose, this.heading) < 0;
    const cells = span(previous, pose);
    if (!before.stream || !moving) {
      this.heading = ZERO;
    } else if (cells > 0) {
      const perMs = Math.min(1 / Math.max(time - before.time, 1), this.speed / 1000 / cells);
      this.heading = { x: (pose.x - previous.x) * perMs, y: (pose.y - previous.y) * perMs, z: 0 };
    }
    const stays = overshot || samePoint(previous, pose) || !nav.clear(pose, along(pose, this.heading, EXTRAPOLATE_MS));
    this.coast = stays ? ZERO : this.heading;
    if (overshot) pose = { ...pose, x: shown.pose.x, y: shown.pose.y };

    const between = this.keys.filter((key) => key.at > now && key.at < at);
    this.keys = at > now ? [shown, ...between, { pose, at, time }] : [{ pose, at: now, time }];
  }
}
