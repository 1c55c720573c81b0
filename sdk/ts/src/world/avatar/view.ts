// A client's side of a world, as a state machine. Times are milliseconds on the world's clock.

import { updateView, viewBytes, type Fields } from "../../wire/view.js";
import { sameBytes } from "../lists.js";
import { UNIT, type Navigator } from "../motion/space.js";
import { packInput } from "../pack/input.js";
import { Flag, leaves, readUpdate, tierOf, type Change, type Update } from "../pack/update.js";
import { Replica } from "./replica.js";
import { Walker } from "./walker.js";

/** How often moves that await their acknowledgement are repeated. */
const RESEND_MS = 100;
/** How often a client that has had no update says that it is there. */
const HELLO_MS = 200;
/** The shortest wait that counts as a stall. */
const STALL_MS = 500;
/** How often a server tries a link that has gone silent. */
const PROBE_MS = 250;

/** What the server's welcome says. */
export interface Terms {
  readonly generation: number;
  readonly tickMs: number;
  readonly tierMs: readonly number[];
  readonly intervalMs: number;
  /** In units. */
  readonly bodyLength: number;
}

export type News = { kind: "enter" | "change" | "leave"; replica: Replica } | { kind: "displaced"; cause: number };

/** One generation of a view of a world. */
export class View {
  readonly replicas = new Map<number, Replica>();
  readonly walker: Walker;
  /** In ms and in cells. They grow until their reader takes them. */
  readonly stalls: number[] = [];
  readonly pullBacks: number[] = [];

  private applied = 0;
  /** Bit i: the update i + 1 before `applied` was applied too. */
  private marks = 0;
  private arrivedAt = 0;
  private sentAt = 0;
  /** An acknowledgement is due. */
  private owes = true;

  constructor(
    private readonly terms: Terms,
    private readonly nav: Navigator,
  ) {
    this.walker = new Walker(terms, nav);
  }

  /** Whether the server has said where the own body is. */
  get placed(): boolean {
    return this.walker.epoch !== 0;
  }

  get sorted(): Replica[] {
    return [...this.replicas.values()].sort((a, b) => a.id - b.id);
  }

  /** Applies a packed update whole, or throws and applies none of it. `clock` is told a time that it has passed. */
  receive(packed: Uint8Array, clock: (atLeast: number) => number): News[] {
    const update = readUpdate(packed);
    if (update.generation !== (this.terms.generation & 0xff) || update.number <= this.applied) return [];
    const states = update.changes.map((change) => this.stateAfter(change));
    if (!update.own && !this.placed) throw new RangeError("the first update has no body for the player");
    const now = clock(update.time);
    const stalled = this.noteStall(update, now);
    const gap = update.number - this.applied;
    this.marks = gap > 32 || this.applied === 0 ? 0 : ((this.marks << 1) | 1) << (gap - 1);
    this.applied = update.number;
    this.arrivedAt = now;
    this.owes = true;

    const { began, pulled } = this.walker.reconcile(update.own, update.heard, now);
    if (pulled > (2 * this.terms.bodyLength) / UNIT) this.pullBacks.push(pulled);
    const news = update.changes.flatMap((change, i) => this.apply(change, states[i], update.time, now, stalled) ?? []);
    if (began && update.own) news.push({ kind: "displaced", cause: update.own.cause });
    return news;
  }

  /** The packed input that is due, if any, and when to call again unless something else calls for it first. */
  flush(now: number): { packed: Uint8Array | undefined; next: number } {
    const { walker, owes, applied } = this;
    const next = walker.advance(now);
    const again = applied === 0 ? HELLO_MS : walker.pending.length > 0 ? RESEND_MS : Infinity;
    let packed: Uint8Array | undefined;
    // While claims flow, an acknowledgement can wait for the next.
    if (walker.unsent || now >= this.sentAt + again || (owes && (!walker.stream.flows || now >= this.sentAt + this.terms.tickMs))) {
      const generation = this.terms.generation & 0xff;
      packed = packInput({ generation, applied, missing: ~this.marks >>> 0, epoch: walker.epoch, first: walker.heard + 1, moves: walker.pending });
      this.sentAt = now;
      this.owes = walker.unsent = false;
    }
    return { packed, next: Math.min(next, this.sentAt + again) };
  }

  /** Checks a change, and returns the entity's whole new state if it brings one. */
  private stateAfter(change: Change): Fields | undefined {
    if (leaves(change)) return undefined;
    const known = this.replicas.get(change.id);
    if (tierOf(change) >= this.terms.tierMs.length) throw new RangeError(`entity ${change.id} is in an unknown tier`);
    if (change.flags & Flag.entered ? !change.leg || change.state?.[0] !== 0 : !known) {
      throw new RangeError(`entity ${change.id} has not entered with a leg and a whole state`);
    }
    return change.state && updateView(known?.fields, change.state);
  }

  /** Whether the update ends an outage. A quiet world sends nothing, so only lateness, loss and unanswered moves count. */
  private noteStall(update: Update, now: number): boolean {
    if (this.applied === 0) return false;
    const late = now - update.time + (update.number - this.applied - 1) * PROBE_MS;
    const wait = Math.min(Math.max(late, now - (this.walker.pending[0]?.time ?? Infinity)), now - this.arrivedAt);
    if (wait >= STALL_MS) this.stalls.push(wait);
    return wait >= STALL_MS;
  }

  private apply(change: Change, fields: Fields | undefined, told: number, now: number, stalled: boolean): News | undefined {
    const { id, flags, leg } = change;
    const known = this.replicas.get(id);
    if (leaves(change)) {
      this.replicas.delete(id);
      return known && { kind: "leave", replica: known };
    }
    const replica = known ?? (leg && new Replica(id, leg));
    if (!replica) return undefined;
    this.replicas.set(id, replica);
    const period = this.terms.tierMs[tierOf(change)] ?? 0;
    const busy = (flags & Flag.busy) !== 0;
    const state = fields ? viewBytes(fields) : replica.state;
    const restated = state !== replica.state && !sameBytes(state, replica.state);
    const changed = restated || busy !== replica.busy || (period === 0) !== replica.distant;
    const jump = stalled || replica.distant || !known || (flags & Flag.jumped) !== 0;
    if (leg) replica.follow(leg, { told, now, period, jump, nav: this.nav });
    if (restated) replica.state = state;
    replica.fields = fields ?? replica.fields;
    replica.busy = busy;
    replica.distant = period === 0;
    return !known || changed ? { kind: known ? "change" : "enter", replica } : undefined;
  }
}
