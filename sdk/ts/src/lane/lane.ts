// The client's end of one datagram lane, as docs/lane.md specifies it. It sets no timer and reads
// no clock: packets and the time, in milliseconds, go in.

import type { CountDrop } from "../quality.js";
import { concat } from "../wire/bytes.js";
import { encodeRecord, parseRecords, type Packet } from "../wire/frame.js";
import { Window } from "../wire/window.js";
import { Groups, cut, type Fragment } from "./fragments.js";
import { Gauge } from "./gauge.js";
import { MAX_PAYLOAD_BYTES, decrypt, encodeContents, encrypt, parseContents, type Contents } from "./packet.js";

const ACK_DELAY_MS = 50;
const ACK_PACKETS = 16;
/** A count of packets far inside the limits of AES-GCM. */
const WORN_AFTER = 2 ** 24;
const DOWN_AFTER_MS = 1000;
const PROBE_GAP_MS = 250;
const SLOW_PROBE_AFTER_MS = 5000;
const SLOW_PROBE_GAP_MS = 2000;
/** While payloads pass, silence probably means that a NAT has moved us. */
const ACTIVE_FOR_MS = 10_000;
const ACTIVE_KEEP_ALIVE_MS = 1000;

export interface LaneKeys {
  readonly laneId: number;
  readonly clientKey: Uint8Array;
  readonly serverKey: Uint8Array;
}

export interface Source {
  peek(now: number): Packet | undefined;
  pop(): void;
}

export class Lane {
  /** Whether packets are known to cross in both directions. */
  up = false;
  /** When an authentic packet last came. */
  heardAt = -Infinity;
  gauge: Gauge;

  private number = 0;
  private group = 0;
  private unsent: Fragment[] = [];
  private readonly window = new Window();
  private readonly groups: Groups;
  private highestAt = 0;
  /** The packets that asked and have had no acknowledgement, and when one must leave. */
  private owed = 0;
  private ackAt = Infinity;
  private response: Uint8Array | undefined;
  private lastChallenge: string | undefined;
  private moved = false;

  private changedAt: number;
  /** When the first packet that asked since the last progress left. */
  private waitingSince = Infinity;
  private askedAt = -Infinity;
  /** When a payload last passed. */
  private activeAt = -Infinity;

  constructor(
    readonly keys: LaneKeys,
    private readonly carry: (packet: Uint8Array) => void,
    private readonly dropped: CountDrop,
    now: number,
  ) {
    this.groups = new Groups(dropped);
    this.gauge = new Gauge(now);
    this.changedAt = now;
  }

  /** Whether it is time for new keys. */
  get worn(): boolean {
    return Math.max(this.number, this.window.highest) >= WORN_AFTER;
  }

  /** Forgets the old path, because the carrier has changed. */
  restart(now: number): void {
    this.gauge = new Gauge(now);
    this.up = false;
    this.changedAt = now;
    this.waitingSince = Infinity;
    this.askedAt = -Infinity;
  }

  /** Reports once that the server has seen the client at a new address. */
  takeMoved(): boolean {
    const { moved } = this;
    this.moved = false;
    return moved;
  }

  /** Returns the messages that a packet carries or completes, or undefined if it is not authentic. */
  receive(number: number, packet: Uint8Array, now: number): Packet[] | undefined {
    const fresh = this.window.fresh(number);
    const plaintext = fresh ? decrypt(this.keys.serverKey, packet) : undefined;
    if (!plaintext) {
      this.dropped(fresh ? "forged" : "replayed");
      return undefined;
    }
    if (number > this.window.highest) this.highestAt = now;
    this.window.mark(number);
    this.heardAt = now;
    try {
      const records = this.apply(parseContents(plaintext), now);
      return records?.length ? parseRecords(records) : [];
    } catch {
      this.dropped("malformed");
      return [];
    }
  }

  /** Takes the lane down if it has gone unanswered for too long. */
  check(now: number): void {
    if (now >= this.downAt) this.setUp(false, now);
  }

  /** Sends what is due, and as much of the source as the rate allows. It returns when it must next be called. */
  flush(source: Source | undefined, keepAliveMs: number, now: number): number {
    let next = this.groups.expire(now);
    while (this.unsent.length > 0 || source?.peek(now)) {
      if (this.gauge.readyAt > now) {
        next = Math.min(next, this.gauge.readyAt);
        break;
      }
      this.activeAt = now;
      this.send({ asks: true, ...(this.unsent.shift() ?? this.pack(source, now)) }, now);
    }
    const probe = now >= this.probeAt(keepAliveMs, now);
    if (probe || this.response || now >= this.ackAt) this.send({ asks: probe || !this.up, payload: new Uint8Array(0) }, now);
    return Math.min(next, this.ackAt, this.probeAt(keepAliveMs, now), this.downAt);
  }

  private apply({ asks, ack, challenge, piece, payload }: Contents, now: number): Uint8Array | undefined {
    if (challenge) {
      this.response = challenge;
      // Only a new address gets a new challenge.
      this.moved ||= this.lastChallenge !== undefined && this.lastChallenge !== challenge.join();
      this.lastChallenge = challenge.join();
    }
    if (ack && ack.highest <= this.number && this.gauge.acknowledge(ack, now)) {
      this.waitingSince = Infinity;
      this.setUp(true, now);
    }
    if (asks) {
      const atOnce = ++this.owed >= ACK_PACKETS || payload.length === 0;
      this.ackAt = Math.min(this.ackAt, atOnce ? now : now + ACK_DELAY_MS);
    }
    if (payload.length > 0) this.activeAt = now;
    return piece ? this.groups.add({ piece, payload }, now) : payload;
  }

  private setUp(up: boolean, now: number): void {
    if (up !== this.up) this.changedAt = now;
    this.up = up;
  }

  private get downAt(): number {
    return this.up ? this.waitingSince + DOWN_AFTER_MS + 2 * this.gauge.rtt : Infinity;
  }

  /** When to send an empty packet that asks. */
  private probeAt(keepAliveMs: number, now: number): number {
    if (!this.up) {
      const slow = now - this.changedAt >= SLOW_PROBE_AFTER_MS;
      return this.askedAt + (slow ? Math.min(SLOW_PROBE_GAP_MS, keepAliveMs) : PROBE_GAP_MS);
    }
    if (this.waitingSince < Infinity) return this.askedAt + PROBE_GAP_MS + this.gauge.rtt;
    const active = now - this.activeAt < ACTIVE_FOR_MS;
    // Acknowledgements alone do not count, since they measure nothing for this end.
    return Math.min(this.heardAt, this.askedAt) + (active ? Math.min(keepAliveMs, ACTIVE_KEEP_ALIVE_MS) : keepAliveMs);
  }

  /** Takes as many records as fit in a packet, or starts on the pieces of one that fits in none. */
  private pack(source: Source | undefined, now: number): Pick<Contents, "piece" | "payload"> {
    const records = [];
    let room = MAX_PAYLOAD_BYTES;
    for (let message; (message = source?.peek(now)); ) {
      const record = encodeRecord(message);
      if (record.length > room && records.length > 0) break;
      source?.pop();
      if (record.length > room) {
        this.unsent = cut(record, ++this.group);
        break;
      }
      records.push(record);
      room -= record.length;
    }
    return this.unsent.shift() ?? { payload: concat(records) };
  }

  private send(contents: Contents, now: number): void {
    const { highest } = this.window;
    const ack = highest > 0 ? { highest, below: this.window.below(), delayMs: now - this.highestAt } : undefined;
    const plaintext = encodeContents({ ...contents, ack, response: this.response });
    const packet = encrypt(this.keys.clientKey, { laneId: this.keys.laneId, number: ++this.number }, plaintext);
    this.owed = 0;
    this.ackAt = Infinity;
    this.response = undefined;
    this.gauge.sent(this.number, packet.length, contents.asks, now);
    if (contents.asks) {
      this.askedAt = now;
      this.waitingSince = Math.min(this.waitingSince, now);
    }
    this.carry(packet);
  }
}
