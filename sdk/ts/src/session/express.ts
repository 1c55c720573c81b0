import { failure } from "../errors.js";
import { Filter } from "../latest/filter.js";
import { Sender } from "../latest/sender.js";
import type { Clock } from "../platform/platform.js";
import type { CountDrop, Quality } from "../quality.js";
import { Class, Id, Kind, isLatest, isReserved, kindOf, type Frame, type Packet } from "../wire/frame.js";
import type { Limits } from "./outbox.js";

/** So that a record fits in the 32 pieces that the lane can join. */
export const MAX_LATEST_BYTES = 32 * 1024;
const SOFT_GAP_MS = 50;
const WEAK_SOFT_GAP_MS = 500;
const WEAK_RTT_MS = 400;

/** The control connection, while it is established. */
export interface Stream {
  /** Whether a heartbeat should have come by now. */
  readonly overdue: boolean;
  flushSoon(): void;
}

export interface ExpressHost {
  readonly clock: Clock;
  readonly dropped: CountDrop;
  /** The newest heartbeat's round trip in milliseconds. */
  rtt(): number;
  holds(seat: number): boolean;
  deliver(message: Packet): void;
}

/** The realtime and soft messages of one session, in both directions, and the choice of their path. */
export class Express {
  private readonly sender: Sender;
  private readonly filter = new Filter();
  private stamp = 0;
  private stream: Stream | undefined;
  private flushing = false;
  private stopped = false;
  private cancelTimer: (() => void) | undefined;

  constructor(private readonly host: ExpressHost) {
    this.sender = new Sender(host.dropped);
  }

  get quality(): Quality {
    const rtt = this.host.rtt();
    return { rtt, loss: 0, lane: false, weak: !this.stream || this.stream.overdue || rtt > WEAK_RTT_MS };
  }

  /** Whether something waits for the control connection. */
  get waiting(): boolean {
    return this.path === "stream" && this.sender.waiting;
  }

  /** Says which control connection there is now. What the last one held is lost. */
  attach(stream: Stream | undefined): void {
    this.stream = stream;
    this.sender.hurry();
    this.flushSoon();
  }

  stop(): void {
    this.stopped = true;
    this.stream = undefined;
    this.cancelTimer?.();
  }

  /** Takes a copy of a realtime or soft message, or throws. */
  send(message: Packet, limits: Limits): void {
    const bytes = message.body.length;
    const limit = Math.min(limits.maxMessageBytes, MAX_LATEST_BYTES);
    if (bytes > limit) throw failure("too_large", { bytes: `${bytes}`, limit: `${limit}` });
    if (message.class === Class.realtime && !this.path) {
      this.host.dropped("no_path");
      return;
    }
    if (this.sender.size + bytes > limits.maxQueuedBytes) throw failure("queue_full");
    const stamped = { ...message, stamp: ++this.stamp, body: new Uint8Array(message.body) };
    this.sender.put(stamped, this.host.clock.now());
    this.flushSoon();
  }

  /** Takes an unnumbered message. It throws a RangeError for one that must have a number. */
  receive(message: Packet): void {
    if (message.id === Id.settle) {
      this.sender.settled(message.body);
      return;
    }
    const { id, seat, stamp } = message;
    const soft = message.class === Class.soft;
    const notify = !isReserved(id) && kindOf(id) === Kind.notify && !message.fragment && !message.error;
    if (!notify || !isLatest(message) || !stamp || (soft && message.key === undefined)) {
      throw new RangeError("a message without a number is not realtime or soft");
    }
    // Not settled, so a soft message that overtook the news of its seat comes again.
    if (seat && !this.host.holds(seat)) {
      this.host.dropped("no_seat");
      return;
    }
    const reason = this.filter.pass(message);
    if (soft && reason !== "too_many_keys") {
      this.sender.settle(stamp);
      this.flushSoon();
    }
    if (reason) this.host.dropped(reason);
    else this.host.deliver(message);
  }

  forgetSeat(seat: number): void {
    this.sender.forgetSeat(seat);
    this.filter.forgetSeat(seat);
  }

  /** Returns what waits for the control connection, stopping once that is over `room` bytes. */
  take(room: number): Frame[] {
    const frames: Frame[] = [];
    if (this.path !== "stream") return frames;
    const now = this.host.clock.now();
    // The timer is still to be set, by the flush that follows every change.
    this.release(now);
    for (let message; room > 0 && (message = this.sender.peek(now)); room -= message.body.length) {
      frames.push({ ...message, sequence: 0 });
      this.sender.pop();
    }
    return frames;
  }

  private get path(): "stream" | undefined {
    return this.stream && "stream";
  }

  private release(now: number): number {
    const { weak, rtt } = this.quality;
    return this.sender.release(weak ? WEAK_SOFT_GAP_MS : SOFT_GAP_MS, rtt, now);
  }

  private flushSoon(): void {
    if (this.flushing) return;
    this.flushing = true;
    void Promise.resolve().then(() => {
      this.flushing = false;
      this.flush();
    });
  }

  private flush(): void {
    if (this.stopped) return;
    const now = this.host.clock.now();
    const next = this.path ? this.release(now) : Infinity;
    if (this.waiting) this.stream?.flushSoon();
    this.cancelTimer?.();
    if (next === Infinity) return;
    this.cancelTimer = this.host.clock.after(Math.max(0, next - now), () => {
      this.flush();
    });
  }
}
