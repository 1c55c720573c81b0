import type { Clock, DialDatagrams } from "../platform/platform.js";
import type { CountDrop } from "../quality.js";
import type { Packet } from "../wire/frame.js";
import { Carrier } from "./carrier.js";
import { Lane, type LaneKeys, type Source } from "./lane.js";
import { parseHeader } from "./packet.js";

/** A session's lane, the one that is to replace it, and their carrier. */
export class Lanes {
  readonly carrier: Carrier;
  present: Lane | undefined;
  /** It takes over when it is up. */
  private next: Lane | undefined;

  constructor(
    private readonly clock: Clock,
    dial: DialDatagrams | undefined,
    private readonly dropped: CountDrop,
    /** Is given what each authentic packet holds, which may be nothing. */
    private readonly heard: (messages: Packet[]) => void,
  ) {
    const receive = (packet: Uint8Array) => {
      this.receive(packet);
    };
    this.carrier = new Carrier(dial, receive, () => {
      for (const lane of [this.present, this.next]) lane?.restart(clock.now());
    });
  }

  get up(): boolean {
    return this.present?.up ?? false;
  }

  /** Whether to ask the server for a lane. */
  get wanted(): boolean {
    return this.carrier.present && !this.next && (this.present?.worn ?? true);
  }

  add(keys: LaneKeys): void {
    const carry = (packet: Uint8Array) => {
      this.carrier.send(packet);
    };
    this.next = new Lane(keys, carry, this.dropped, this.clock.now());
  }

  receive(packet: Uint8Array): void {
    const header = parseHeader(packet);
    const lane = [this.present, this.next].find((each) => each?.keys.laneId === header?.laneId);
    if (!header || !lane) {
      this.dropped(header ? "unknown_lane" : "malformed");
      return;
    }
    const messages = lane.receive(header.number, packet, this.clock.now());
    if (this.next?.up) [this.present, this.next] = [this.next, undefined];
    if (messages) this.heard(messages);
  }

  /** Notices a lane that has gone down, and returns when it must next be called. `flush` must follow. */
  check(now: number): number {
    this.present?.check(now);
    return this.carrier.tend(this.up, now);
  }

  /** Sends what is due, and returns when it must next be called. */
  flush(source: Source | undefined, keepAliveMs: number, now: number): number {
    if (!this.carrier.present) return Infinity;
    return Math.min(
      this.present?.flush(source, keepAliveMs, now) ?? Infinity,
      this.next?.flush(undefined, keepAliveMs, now) ?? Infinity,
    );
  }
}
