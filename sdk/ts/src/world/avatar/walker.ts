import { item } from "../lists.js";
import { Body, CLAIM_GAP, CLAIM_SPAN, MAX_POINTS, type Move } from "../motion/body.js";
import { ORIGIN, UNIT, ZERO, isClear, round, samePoint, sameSpot, settle, span } from "../motion/space.js";
import type { Navigator, Point, Pose } from "../motion/space.js";
import { CAUSES, type Own } from "../pack/update.js";
import { blended, newBlend, type Blend } from "./blend.js";
import { Stream, stickOf } from "./stream.js";
import { forkNear, plan, type Wish } from "./wish.js";

/** Bounds the moves that await acknowledgement. Beyond it the body waits. */
const MAX_PENDING = 512;
/** How long before the end of one piece of a long route the next is sent. */
const RENEW_MS = 1000;
/** How much of the past is kept, for a renderer that is a little behind. */
const KEPT_MS = 1000;
/** The time between claims as a share of the server's tick, so that a tick seldom passes without one. */
const CLAIM_SHARE = 0.48;

/** The player's own body. It runs the server's arithmetic on its requests, so the two agree unless the server intervenes. */
export class Walker {
  /** 0 until the server has said where the body is. */
  epoch = 0;
  heard = 0;
  /** The moves after those heard. */
  pending: Move[] = [];
  unsent = false;
  body = new Body([{ spot: ORIGIN, facing: 0, reading: 0 }], [{ time: 0, speed: 0, reading: 0 }], 0);
  stream = new Stream();

  private blend: Blend | undefined;
  private stamp = -Infinity;
  private pathStamp = -Infinity;
  /** Not yet requested. */
  private wish: Wish | undefined;
  /** The last that was. */
  private granted: Wish | undefined;
  /** Its route was too long for one path. */
  private unfinished = false;

  constructor(
    private readonly terms: { readonly tickMs: number; readonly intervalMs: number },
    private readonly nav: Navigator,
  ) {}

  /** In cells a second. */
  get speed(): number {
    return this.body.speed / UNIT;
  }

  pose(t: number): Pose {
    return blended(this.truth(t), this.blend, t);
  }

  /** Replaces any wish that waits for the least interval or a stun's end, and returns whether there is a way. */
  ask(wish: Wish, now: number): boolean {
    this.advance(now);
    if (this.mayRequest(now)) {
      if (!this.request(wish, now)) return false;
    } else {
      if (!plan(this.nav, wish, settle(this.nav, this.truth(now)))) return false;
      this.wish = wish;
    }
    this.stream.release();
    return true;
  }

  steer(x: number, y: number, now: number): void {
    const stick = stickOf(x, y);
    if (samePoint(stick, this.stream.stick) && !this.stream.place) return;
    this.advance(now);
    if (this.stream.streaming) this.stream.bend(this.body, this.nav, now);
    this.drive(stick, undefined, now);
  }

  place(pose: Pose, now: number): void {
    this.advance(now);
    // Going round a corner takes a claim at the corner.
    if (this.stream.flows && this.stream.place && this.mayClaim(now) && !isClear(this.nav, this.body.end.spot, settle(this.nav, pose))) {
      this.claim(now, false);
    }
    this.drive(ZERO, pose, now);
  }

  /** Ends the path at a wall that has just appeared. It asks for what is left, since the wall may be gone before the server has heard of the path. */
  obstructed(now: number): void {
    const { body } = this;
    if (!body.cut(this.nav, Math.trunc(now))) return;
    this.unfinished = false;
    if (this.stream.streaming || now < body.floor) return;
    this.wish ??= { rest: true };
  }

  /** The corners that the body has yet to pass, as far as one path holds them. */
  private ahead(now: number): Wish {
    const left = this.body.track.filter((corner) => corner.reading > this.body.reading(now));
    return { spots: left.slice(0, MAX_POINTS - 1).map((corner) => corner.spot) };
  }

  /** Makes the moves that are due, and returns when the next is. */
  advance(now: number): number {
    if (this.epoch === 0) return Infinity;
    let renewAt = Infinity;
    if (this.unfinished && !this.wish && this.body.speed > 0) {
      const left = ((this.body.end.reading - this.body.reading(now)) / this.body.speed) * 1000;
      if (left > RENEW_MS + 1) renewAt = now + left - RENEW_MS;
      else [this.wish, this.unfinished] = [this.granted, false];
    }
    // The way may have closed meanwhile.
    if (this.wish && this.mayRequest(now) && !this.request(this.wish, now)) this.wish = undefined;
    if (this.pending.length >= MAX_PENDING) return Infinity;
    if (this.wish || (this.unfinished && renewAt === Infinity && this.body.speed > 0)) return this.nextPathAt;
    return Math.min(renewAt, this.advanceStream(now));
  }

  /** Takes the server's word on the body. It returns whether an epoch began, and how many cells the body was moved against the player's will. */
  reconcile(own: Own | undefined, heard: number, now: number): { began: boolean; pulled: number } {
    const began = own !== undefined && own.epoch !== this.epoch;
    if (!began && heard > this.heard) {
      this.pending.splice(0, heard - this.heard);
      this.heard = heard;
    }
    if (!own) return { began, pulled: 0 };
    const placed = this.epoch !== 0;
    const shown = this.pose(now);
    const believed = this.truth(now);
    const cause = began ? CAUSES[own.cause] : undefined;
    this.body = own.body;
    if (began) this.begin(own.epoch, heard, cause === "late");
    this.replay();
    this.blend = undefined;
    if (!placed || cause === "teleported") return { began, pulled: 0 };
    const truth = this.truth(now);
    this.blend = newBlend(shown, truth, this.speed, now);
    return { began, pulled: cause === "knocked_back" || cause === "led" ? 0 : span(believed, truth) };
  }

  private begin(epoch: number, heard: number, late: boolean): void {
    this.epoch = epoch;
    this.heard = heard;
    this.pending = [];
    this.stamp = this.pathStamp = -Infinity;
    this.stream = new Stream(this.stream.stick);
    // The network's fault does not cost the player their goal.
    if (!late) this.wish = undefined;
    else if (this.granted?.goal && !this.stream.active) this.wish ??= this.granted;
    this.granted = undefined;
    this.unfinished = false;
  }

  /** Applies again the moves that the server has yet to hear. */
  private replay(): void {
    for (const move of this.pending) {
      if (move.stream) {
        this.body.step(move);
        continue;
      }
      const fork = this.body.find(this.nav, item(move.spots, 0), move.time);
      if (!fork) return; // The server will not find it either, and begin an epoch.
      this.body.turn(fork, move);
      this.body.cut(this.nav, move.time);
    }
  }

  private truth(t: number): Pose {
    return this.stream.streaming ? this.stream.pose(this.body, this.nav, t) : this.body.pose(t);
  }

  private get nextPathAt(): number {
    return Math.max(this.pathStamp + this.terms.intervalMs, this.stamp + 1, this.body.floor);
  }

  private mayRequest(now: number): boolean {
    return now >= this.nextPathAt && this.pending.length < MAX_PENDING;
  }

  private request(wish: Wish, now: number): boolean {
    const { body, nav, stream } = this;
    const time = Math.trunc(now);
    const shown = this.pose(now);
    const [start, fork] = (stream.streaming ? undefined : forkNear(body, nav, time)) ?? [body.end.spot, body.endFork];
    const planned = plan(nav, wish.rest ? this.ahead(now) : wish, start);
    if (!planned) return false;
    const move = { time, spots: planned.path, facing: wish.facing, stream: false, moving: false };
    body.turn(fork, move);
    this.queue(move);
    this.pathStamp = time;
    this.wish = undefined;
    this.granted = wish;
    this.unfinished = !planned.whole;
    if (stream.streaming) {
      this.stream = new Stream(stream.stick, stream.place);
      this.blend = newBlend(shown, this.truth(now), this.speed, now);
    }
    return true;
  }

  private queue(move: Move): void {
    this.pending.push(move);
    this.stamp = move.time;
    this.unsent = true;
    this.body.forget(move.time - KEPT_MS);
  }

  private drive(stick: Point, place: Pose | undefined, now: number): void {
    const { stream } = this;
    if (!stream.active && !stream.flows) stream.claimedAt = stream.since = now;
    stream.stick = stick;
    stream.place = place;
    if (!stream.active) return;
    // A stream begins from a stop.
    this.wish = stream.streaming || this.body.arrived(now) ? undefined : {};
    this.granted = undefined;
    this.unfinished = false;
    this.advance(now);
  }

  private mayClaim(now: number): boolean {
    return Math.trunc(now) >= Math.max(this.stamp + CLAIM_GAP, this.body.floor) && this.pending.length < MAX_PENDING;
  }

  private advanceStream(now: number): number {
    const { stream, body } = this;
    if (!stream.active && !stream.flows && sameSpot(round(stream.rest), ORIGIN)) return Infinity;
    if (now < body.floor) return body.floor;
    if (!stream.streaming) {
      if (!body.arrived(now)) return now + CLAIM_GAP; // Led by the server, or about to stop.
      stream.streaming = stream.resting = true;
      stream.claimedAt = stream.since = now;
    }
    // An app that was suspended has not been walking meanwhile.
    stream.since = Math.max(stream.since, now - CLAIM_SPAN / 2);
    const claimMs = Math.max(this.terms.tickMs * CLAIM_SHARE, 2 * CLAIM_GAP);
    if (now >= stream.claimedAt + claimMs && this.mayClaim(now)) this.claim(now, !stream.active);
    return Math.max(stream.claimedAt + claimMs, this.stamp + CLAIM_GAP);
  }

  private claim(now: number, stops: boolean): void {
    const move = this.stream.claim(this.body, this.nav, now, stops);
    if (!move) return;
    this.body.step(move);
    this.queue(move);
  }
}
