import { item, last } from "../lists.js";
import { UNIT, clamp, furthest, isClear, length, lerp, pointOf, poseOf, radiansOf, sameSpot, settle, span, towards } from "./space.js";
import type { Navigator, Pose, Spot } from "./space.js";

/** Bound one path: its spots, and its length in units. */
export const MAX_POINTS = 64;
export const MAX_LENGTH = 8192 * UNIT;
/** The least time between a claim and the request before it. */
export const CLAIM_GAP = 10;
/** The most time that one claim can account for. */
export const CLAIM_SPAN = 1000;
/** How far from its track a path may start, in units. */
const OFF_TRACK = 2;

/** A speed from a time on, and what the odometer read then. */
export interface Stretch {
  readonly time: number;
  readonly speed: number;
  readonly reading: number;
}

/** A spot that a body passes when its odometer shows `reading`. */
export interface Corner {
  readonly spot: Spot;
  /** On the way here, and while standing here. */
  readonly facing: number;
  readonly reading: number;
}

/** Spots as they travel: a path or, in a stream, one position. */
export interface Figure {
  readonly spots: readonly Spot[];
  /** Without one, the body faces where it goes. */
  readonly facing: number | undefined;
  readonly stream: boolean;
  /** Of a stream: more will follow. */
  readonly moving: boolean;
}

/** One request: a path that starts where the body is, or a claim. */
export interface Move extends Figure {
  readonly time: number;
}

/** Where a new path leaves a track. */
export interface Fork {
  /** The last corner that is kept. */
  readonly corner: number;
  /** The earliest reading at which the body can be at the path's start. */
  readonly reach: number;
}

/** A track laid out along an odometer that runs whether or not the body walks. Neither list is ever empty. */
export class Body {
  constructor(
    readonly track: Corner[],
    readonly pace: Stretch[],
    /** The earliest time at which a request may move the body. */
    readonly floor: number,
  ) {}

  get end(): Corner {
    return last(this.track);
  }

  /** In units a second, from the last change on. */
  get speed(): number {
    return last(this.pace).speed;
  }

  reading(t: number): number {
    const { time, speed, reading } = item(this.pace, this.stretchAt(t));
    return reading + (Math.max(t - time, 0) * speed) / 1000;
  }

  arrived(t: number): boolean {
    return this.reading(t) >= this.end.reading;
  }

  pose(t: number): Pose {
    const reading = this.reading(t);
    const i = this.passed(reading);
    const from = item(this.track, i);
    const to = this.track[i + 1];
    if (!to || reading < from.reading) return poseOf(pointOf(from.spot), radiansOf(from.facing), false);
    const stretch = item(this.pace, this.stretchAt(t));
    const point = lerp(pointOf(from.spot), pointOf(to.spot), (reading - from.reading) / (to.reading - from.reading));
    return poseOf(point, radiansOf(to.facing), !sameSpot(from.spot, to.spot) && stretch.speed > 0 && t >= stretch.time);
  }

  /** The spots that the body has yet to reach at t. */
  ahead(t: number): Spot[] {
    const rest = this.track.slice(this.passed(this.reading(t))).map((corner) => corner.spot);
    return rest.filter((spot, i) => i > 0 && !sameSpot(spot, item(rest, i - 1)));
  }

  /** Looks for a spot on the track. Where the track passes it twice, the time nearest to t wins. */
  find(nav: Navigator, start: Spot, t: number): Fork | undefined {
    const reading = this.reading(t);
    const point = pointOf(start);
    let best: Fork | undefined;
    let least = Infinity;
    this.track.forEach((from, corner) => {
      const to = this.track[corner + 1];
      let near = pointOf(from.spot);
      let first = from.reading;
      let latest = to?.reading ?? Infinity;
      if (to && (from.spot[0] !== to.spot[0] || from.spot[1] !== to.spot[1])) {
        const dx = to.spot[0] - from.spot[0];
        const dy = to.spot[1] - from.spot[1];
        const share = clamp(((start[0] - from.spot[0]) * dx + (start[1] - from.spot[1]) * dy) / (dx * dx + dy * dy), 0, 1);
        near = lerp(near, pointOf(to.spot), share);
        latest = first = from.reading + share * (to.reading - from.reading);
      }
      const miss = Math.max(first - reading, reading - latest, 0);
      if (span(near, point) * UNIT <= OFF_TRACK && miss <= least && nav.clear(near, point)) {
        best = { corner, reach: from.reading + length(from.spot, start) };
        least = miss;
      }
    });
    return best;
  }

  get endFork(): Fork {
    return { corner: this.track.length - 1, reach: this.end.reading };
  }

  /** Follows a path from a fork, leaving no earlier than the move's time. */
  turn(fork: Fork, move: Move): void {
    const spot = item(move.spots, 0);
    const { facing } = this.track[fork.corner + 1] ?? this.end;
    this.track.length = fork.corner + 1;
    if (!sameSpot(this.end.spot, spot)) this.track.push({ spot, facing, reading: fork.reach });
    this.track.push({ spot, facing: move.facing ?? facing, reading: Math.max(fork.reach, this.reading(move.time)) });
    for (const next of move.spots.slice(1)) this.extend(next, move, 0);
  }

  /** Adds a claim. */
  step(move: Move): void {
    const begin = this.reading(move.time - CLAIM_SPAN);
    if (begin > this.end.reading) this.track.push({ ...this.end, reading: begin });
    this.extend(item(move.spots, 0), move, this.reading(move.time));
  }

  /** Ends the track short of the first wall that lies ahead at t, and returns whether there was one. */
  cut(nav: Navigator, t: number): boolean {
    const current = this.passed(this.reading(t));
    for (let i = current; i + 1 < this.track.length; i++) {
      const from = item(this.track, i);
      const to = item(this.track, i + 1);
      if (isClear(nav, from.spot, to.spot)) continue;
      // The wall may be behind the body.
      if (i === current && nav.clear(this.pose(t), pointOf(to.spot))) continue;
      const spot = furthest(nav, i === current ? settle(nav, this.pose(t)) : from.spot, to.spot);
      this.track.length = i + 1;
      this.track.push({ spot, facing: to.facing, reading: from.reading + length(from.spot, spot) });
      return true;
    }
    return false;
  }

  forget(before: number): void {
    this.track.splice(0, this.passed(this.reading(before)));
    this.pace.splice(0, this.stretchAt(before));
  }

  private extend(spot: Spot, move: Move, earliest: number): void {
    const { end } = this;
    const facing = move.facing ?? towards(end.facing, end.spot, spot);
    this.track.push({ spot, facing, reading: Math.max(end.reading + length(end.spot, spot), earliest) });
  }

  private stretchAt(t: number): number {
    let i = this.pace.length - 1;
    while (i > 0 && item(this.pace, i).time > t) i--;
    return i;
  }

  /** The index of the last corner that is reached at a reading, or 0. */
  private passed(reading: number): number {
    let i = this.track.length - 1;
    while (i > 0 && item(this.track, i).reading > reading) i--;
    return i;
  }
}
