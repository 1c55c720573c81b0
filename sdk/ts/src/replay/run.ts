import { SimError } from "../sim/errors.js";
import { readEmitted, type Emitted, type Game } from "../sim/game.js";
import type { Instance } from "../sim/instance.js";
import { Machine } from "../sim/machine.js";
import { Reader } from "../sim/reader.js";
import { ReplayError } from "./errors.js";
import { unpack } from "./records.js";
import type { Replay } from "./replay.js";

/** A record that is not what the simulation made of the inputs. */
export interface Mismatch {
  readonly what: "hash" | "key_frame" | "result";
  /** The record is of the state after this tick. */
  readonly tick: number;
}

const [SNAPSHOTS, MIN_GAP] = [32, 120];
/** An event's tick, hash and ordinal. */
const EVENT_ID_BYTES = 20;

/** Steps a machine through a replay, checks it against the records, and jumps about. */
export class Run<State, Input, Event> {
  readonly machine: Machine<State, Input, Event>;
  /** The tick that `step` will play. */
  next: number;
  mismatch: Mismatch | undefined;
  /** By slot, the tick that each snapshot comes before. */
  private readonly saved = new Map<number, number>();
  private readonly gap: number;

  constructor(
    private readonly replay: Replay,
    private readonly game: Game<State, Input, Event>,
    private readonly instance: Instance,
  ) {
    const { setup, firstTick } = replay.header;
    this.machine = new Machine(game, instance, setup);
    this.next = firstTick;
    this.gap = Math.max(Math.floor((replay.ticks - firstTick) / SNAPSHOTS) + 1, MIN_GAP);
    if (firstTick > 0) this.restore(firstTick - 1);
    this.save();
  }

  step(): Emitted<Event>[] {
    const { replay } = this;
    const tick = this.next++;
    const reply = this.instance.call("evenstep_step", replay.track.at(tick));
    const events = Reader.whole(reply, (r) => r.array(r.count(), () => readEmitted(this.game, r)));
    const result = replay.end?.result;
    const otherResult = result && this.next === replay.ticks && !finishes(reply, result);
    this.checkHashes(tick);
    const frame = replay.keyFrames.get(tick);
    if (frame) this.tryKeyFrame(tick, () => equal(unpack(tick, frame), this.machine.encode()));
    if (otherResult) this.found("result", tick);
    this.save();
    return events;
  }

  /** Goes to the latest state that is at hand and not after `tick`. */
  approach(tick: number): void {
    let from = this.next <= tick ? this.next : -1;
    let slot: number | undefined;
    for (const [candidate, before] of this.saved) {
      if (before > from && before <= tick) [from, slot] = [before, candidate];
    }
    let after = -1;
    // Once the records have left the simulation, its own states are the ones to go by.
    for (const candidate of this.mismatch ? [] : this.replay.keyFrames.keys()) {
      if (candidate < tick) after = Math.max(after, candidate);
    }
    if (after >= from && this.tryKeyFrame(after, () => this.restore(after))) from = after + 1;
    else if (slot !== undefined) this.machine.load(slot);
    this.next = from;
  }

  /** One that does not unpack or decode is a mismatch too, as the inputs can do without it. */
  private tryKeyFrame(tick: number, use: () => boolean): boolean {
    try {
      if (use()) return true;
    } catch (error) {
      if (!(error instanceof ReplayError || (error instanceof SimError && error.reason === "refused"))) throw error;
    }
    this.found("key_frame", tick);
    return false;
  }

  private save(): void {
    const slot = (this.next - this.replay.header.firstTick) / this.gap;
    if (!Number.isInteger(slot) || this.saved.has(slot)) return;
    this.machine.save(slot);
    this.saved.set(slot, this.next);
  }

  private restore(tick: number): true {
    const frame = this.replay.keyFrames.get(tick);
    if (!frame) throw this.replay.flaw ?? new ReplayError("damaged", `it has no key frame of tick ${tick}`);
    this.machine.decode(unpack(tick, frame));
    this.checkHashes(tick);
    return true;
  }

  private checkHashes(tick: number): void {
    const recorded = this.replay.hashes.get(tick);
    const own = recorded && this.machine.hash();
    if (recorded?.some((hash) => hash !== own)) this.found("hash", tick);
  }

  private found(what: Mismatch["what"], tick: number): void {
    if (!this.mismatch || tick < this.mismatch.tick) this.mismatch = { what, tick };
  }
}

function finishes(events: Uint8Array, result: { kind: number; data: Uint8Array }): boolean {
  const r = new Reader(events);
  for (let left = r.count(); left > 0; left--) {
    r.skip(EVENT_ID_BYTES);
    const [kind, final, data] = [r.uint16(), r.bool(), r.bytes(r.count())];
    if (final) return kind === result.kind && equal(data, result.data);
  }
  return false;
}

function equal(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, i) => byte === b[i]);
}
