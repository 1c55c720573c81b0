import { failure } from "../errors.js";
import type { CountDrop } from "../quality.js";
import { Reader, varint } from "../wire/bytes.js";
import { Class, Id, type Packet } from "../wire/frame.js";
import { MAX_SOFT_SLOTS, isOfSeat, slotOf } from "./slot.js";

/** How long a realtime message may wait before it is worthless. */
const MAX_AGE_MS = 1000;
const LONGEST_RESEND_MS = 4000;
/** Keeps a settle inside one datagram. */
const STAMPS_PER_SETTLE = 100;
/** Added to each waiting body, so that a bound in bytes also bounds a queue of empty messages. */
const ENTRY_BYTES = 96;

/** The newest message of a soft slot, until it is settled. */
interface Unsettled {
  readonly message: Packet;
  due: number;
  tries: number;
}

/** Holds the realtime and soft messages that have yet to leave, by whichever path. Times are in milliseconds. */
export class Sender {
  /** Roughly the bytes that it holds. */
  size = 0;
  /** Oldest first. Setting a slot that is there keeps its place. */
  private readonly queue = new Map<string, { message: Packet; since: number }>();
  /** The last stamp of each soft slot. */
  private readonly soft = new Map<string, number>();
  private readonly unsettled = new Map<number, Unsettled>();
  /** Nothing unsettled is due before this. */
  private due = Infinity;
  private releasedAt = -Infinity;
  /** The stamps that the server must hear of. */
  private readonly settles: number[] = [];

  constructor(private readonly dropped: CountDrop) {}

  get waiting(): boolean {
    return this.queue.size + this.settles.length > 0;
  }

  /** Takes over a stamped message, or throws `too_many_keys`. */
  put(message: Packet & { stamp: number }, now: number): void {
    const slot = slotOf(message);
    if (message.class === Class.realtime) {
      if (this.queue.has(slot)) this.dropped("replaced");
      this.enqueue(slot, message, now);
      return;
    }
    const last = this.soft.get(slot);
    if (this.unsettled.get(last ?? 0)?.tries === 0) this.dropped("replaced");
    if (last !== undefined) this.forget(last);
    else if (this.soft.size >= MAX_SOFT_SLOTS) throw failure("too_many_keys", { limit: `${MAX_SOFT_SLOTS}` });
    this.soft.set(slot, message.stamp);
    this.unsettled.set(message.stamp, { message, due: now, tries: 0 });
    this.size += message.body.length;
    this.due = Math.min(this.due, now);
  }

  /** Takes the body of a settle. It throws a RangeError if that is malformed. */
  settled(body: Uint8Array): void {
    for (const reader = new Reader(body); !reader.done; ) this.forget(reader.varint());
  }

  /** Arranges to settle the server's message. Beyond the bound it does nothing, and the message comes again. */
  settle(stamp: number): void {
    if (this.settles.length < MAX_SOFT_SLOTS) this.settles.push(stamp);
  }

  /** Queues the soft messages that are due, at most once a gap, and returns when it must next be called. */
  release(gap: number, rtt: number, now: number): number {
    if (this.unsettled.size === 0) return Infinity;
    if (Math.max(this.due, this.releasedAt + gap) <= now) {
      this.due = Infinity;
      for (const value of this.unsettled.values()) {
        if (value.due <= now) {
          this.enqueue(slotOf(value.message), value.message, now);
          value.due = now + Math.min((2 * rtt + 200) * 2 ** value.tries++, LONGEST_RESEND_MS);
          this.releasedAt = now;
        }
        this.due = Math.min(this.due, value.due);
      }
    }
    return Math.max(this.due, this.releasedAt + gap);
  }

  /** Makes everything unsettled due, because the path has changed. */
  hurry(): void {
    this.due = -Infinity;
    for (const value of this.unsettled.values()) Object.assign(value, { due: -Infinity, tries: 0 });
  }

  forgetSeat(seat: number): void {
    for (const slot of this.queue.keys()) if (isOfSeat(slot, seat)) this.dequeue(slot);
    for (const [slot, stamp] of this.soft) {
      if (!isOfSeat(slot, seat)) continue;
      this.forget(stamp);
      this.soft.delete(slot);
    }
  }

  /** The next message to send, if any is still worth it. */
  peek(now: number): Packet | undefined {
    if (this.settles.length > 0) {
      return { id: Id.settle, body: Uint8Array.from(this.settles.slice(0, STAMPS_PER_SETTLE).flatMap(varint)) };
    }
    for (const [slot, { message, since }] of this.queue) {
      if (message.class === Class.soft || now - since < MAX_AGE_MS) return message;
      this.dequeue(slot);
      this.dropped("expired");
    }
    return undefined;
  }

  /** Removes what `peek` has just returned. */
  pop(): void {
    if (this.settles.splice(0, STAMPS_PER_SETTLE).length > 0) return;
    const [slot = ""] = this.queue.keys();
    this.dequeue(slot);
  }

  private enqueue(slot: string, message: Packet, since: number): void {
    this.size += message.body.length - (this.queue.get(slot)?.message.body.length ?? -ENTRY_BYTES);
    this.queue.set(slot, { message, since });
  }

  private dequeue(slot: string): void {
    this.size -= ENTRY_BYTES + (this.queue.get(slot)?.message.body.length ?? -ENTRY_BYTES);
    this.queue.delete(slot);
  }

  private forget(stamp: number): void {
    this.size -= this.unsettled.get(stamp)?.message.body.length ?? 0;
    this.unsettled.delete(stamp);
  }
}
