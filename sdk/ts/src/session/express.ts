import { fromBinary } from "@bufbuild/protobuf";
import type { Terms } from "../bodies/terms.js";
import { failure } from "../errors.js";
import { LaneRspSchema } from "../gen/session_pb.js";
import type { Address } from "../lane/carrier.js";
import { Lanes } from "../lane/lanes.js";
import { Filter } from "../latest/filter.js";
import { Sender } from "../latest/sender.js";
import type { Clock, DialDatagrams } from "../platform/platform.js";
import type { CountDrop, Quality } from "../quality.js";
import { Class, Id, Kind, isLatest, isCore, kindOf, type Frame, type Packet } from "../wire/frame.js";
import type { Limits } from "./outbox.js";

/** So that a record fits in the 32 pieces that the lane can join. */
export const MAX_LATEST_BYTES = 32 * 1024;
const SOFT_GAP_MS = 50;
const WEAK_SOFT_GAP_MS = 500;
// A link is weak beyond any of these.
const WEAK_RTT_MS = 400;
const WEAK_QUEUE_MS = 150;
const WEAK_LOSS = 0.12;
/** How long a silent lane is still tried when there is no control connection. */
const LANE_SILENCE_MS = 3000;
/** Without a control connection, several keep-alives may be lost before a room sees the player as away. */
const LONE_KEEP_ALIVE_MS = 500;
const KEY_BYTES = 16;

type Path = "lane" | "stream" | undefined;

/** The control connection, while it is established. */
export interface Stream {
  /** Whether a heartbeat should have come by now. */
  readonly overdue: boolean;
  readonly sendDatagram: ((packet: Uint8Array) => void) | undefined;
  send(id: number, body: Uint8Array): void;
  flushSoon(): void;
  probe(): void;
}

export interface ExpressHost {
  readonly clock: Clock;
  readonly dialDatagrams: DialDatagrams | undefined;
  readonly dropped: CountDrop;
  readonly terms: Terms;
  /** The newest heartbeat's round trip in milliseconds. */
  rtt(): number;
  holds(seat: number): boolean;
  deliver(message: Packet): void;
}

/** The realtime and soft messages of one session, in both directions, and the choice of their path. */
export class Express {
  readonly lanes: Lanes;
  private readonly sender: Sender;
  private readonly filter = new Filter();
  private stamp = 0;
  private stream: Stream | undefined;
  private heartbeatMs = LONE_KEEP_ALIVE_MS;
  /** On this connection, and not yet answered. */
  private askedForLane = false;
  private lastPath: Path;
  private flushing = false;
  private stopped = false;
  private cancelTimer: (() => void) | undefined;

  constructor(private readonly host: ExpressHost) {
    this.sender = new Sender(host.dropped);
    this.lanes = new Lanes(host.clock, host.dialDatagrams, host.dropped, (messages) => {
      this.flushSoon();
      try {
        for (const message of messages) if (!this.stopped) this.receive(message);
      } catch {
        host.dropped("malformed");
      }
    });
  }

  get quality(): Quality {
    const lane = this.lanes.present;
    if (lane?.up) {
      const { rtt, queue, loss } = lane.gauge;
      return { rttMs: rtt, loss, lane: true, weak: rtt > WEAK_RTT_MS || queue > WEAK_QUEUE_MS || loss > WEAK_LOSS };
    }
    const rtt = this.host.rtt();
    return { rttMs: rtt, loss: 0, lane: false, weak: !this.stream || this.stream.overdue || rtt > WEAK_RTT_MS };
  }

  /** Whether something waits for the control connection. */
  get waiting(): boolean {
    return this.path === "stream" && this.sender.waiting;
  }

  attach(stream: Stream, heartbeatMs: number): void {
    this.stream = stream;
    this.heartbeatMs = heartbeatMs;
    this.askedForLane = false;
    // What the last connection held is lost, so this is a new path.
    this.lastPath = undefined;
    this.flushSoon();
  }

  /** The control connection has ended. A lane over UDP goes on. */
  detach(): void {
    this.stream = undefined;
    this.lanes.carrier.detach();
    this.flushSoon();
  }

  /** Gives the lane a way to the server that has just been attached. */
  findCarrier(udp: Address | undefined): void {
    const send = this.stream?.sendDatagram;
    if (send) this.lanes.carrier.useConnection(send);
    else this.lanes.carrier.useUdp(udp, this.lanes.up);
  }

  /** Takes a `LaneRsp`, or throws the reason to close the connection. */
  takeLane(answer: Packet): void {
    if (!this.askedForLane) throw failure("protocol");
    const keys = fromBinary(LaneRspSchema, this.host.terms.openSecret(answer));
    if (keys.clientKey.length !== KEY_BYTES || keys.serverKey.length !== KEY_BYTES) throw failure("bad_body");
    this.askedForLane = false;
    this.lanes.add(keys);
    this.flushSoon();
  }

  stop(): void {
    this.stopped = true;
    this.stream = undefined;
    this.lanes.carrier.useUdp(undefined, false);
    this.cancelTimer?.();
  }

  /** Takes a copy of a realtime or soft message, or throws. */
  send(message: Packet, limits: Limits): void {
    const bytes = message.body.length;
    if (message.class === Class.realtime && !this.path) {
      this.host.dropped("no_path");
      return;
    }
    if (this.sender.size + bytes > limits.maxQueuedBytes) throw failure("queue_full");
    const stamped = { ...message, stamp: ++this.stamp, body: new Uint8Array(message.body) };
    this.sender.put(this.host.terms.seal(stamped), this.host.clock.now());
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
    const notify = !isCore(id) && kindOf(id) === Kind.notify && !message.fragment && !message.error;
    if (!notify || !isLatest(message) || !stamp || (soft && message.key === undefined)) {
      throw new RangeError("a message without a number is not realtime or soft");
    }
    // Not settled, so a soft message that overtook the news of its seat comes again.
    if (seat && !this.host.holds(seat)) {
      this.host.dropped("no_seat");
      return;
    }
    const opened = this.host.terms.open(message);
    if (!opened) {
      this.host.dropped("forged");
      return;
    }
    const reason = this.filter.pass(message);
    if (soft && reason !== "too_many_keys") {
      this.sender.settle(stamp);
      this.flushSoon();
    }
    if (reason) this.host.dropped(reason);
    else this.host.deliver(opened);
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

  private get path(): Path {
    const { up, present, carrier } = this.lanes;
    if (up) return "lane";
    if (this.stream) return "stream";
    return present && carrier.present && this.host.clock.now() < present.heardAt + LANE_SILENCE_MS ? "lane" : undefined;
  }

  /** Queues the soft messages that are due, and returns when more will be. */
  private release(now: number): number {
    const { path } = this;
    if (path !== this.lastPath) this.sender.hurry();
    this.lastPath = path;
    if (!path) return Infinity;
    const { weak, rttMs } = this.quality;
    return this.sender.release(weak ? WEAK_SOFT_GAP_MS : SOFT_GAP_MS, rttMs, now);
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
    const redialAt = this.lanes.check(now);
    const releaseAt = this.release(now);
    const keepAliveMs = this.stream ? this.heartbeatMs : LONE_KEEP_ALIVE_MS;
    const next = Math.min(redialAt, releaseAt, this.lanes.flush(this.path === "lane" ? this.sender : undefined, keepAliveMs, now));
    if (this.stream && this.lanes.wanted && !this.askedForLane) {
      this.askedForLane = true;
      this.stream.send(Id.laneReq, new Uint8Array(0));
    }
    // The control connection has probably not survived the change of address.
    if (this.lanes.present?.takeMoved()) this.stream?.probe();
    if (this.waiting) this.stream?.flushSoon();
    this.cancelTimer?.();
    if (next === Infinity) return;
    this.cancelTimer = this.host.clock.after(Math.max(1, Math.ceil(next - now)), () => {
      this.flush();
    });
  }
}
