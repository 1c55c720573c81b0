import { errorFromWire, failure, type EvenstepError } from "../errors.js";
import { BulkCancel, BulkEnd, BulkOffer, type BulkDone } from "../gen/bulk_evenstep.js";
import type { Args } from "../message.js";
import { concat } from "../wire/bytes.js";
import type { Changes } from "./changes.js";
import { WINDOW, badAck, type Ack, type Chunk } from "./frames.js";
import type { Departure, Pacer } from "./pacer.js";
import { PIECE_BYTES } from "./source.js";

/** How much of a source may wait to be sent. */
const READ_AHEAD = 128 * 1024;
const RING_BYTES = WINDOW + READ_AHEAD + PIECE_BYTES;

/**
 * The bookkeeping of a transfer that this end sends.
 *
 *     | acknowledged | in flight | not yet sent |
 *                received       sent         written
 */
export class Outgoing {
  /** Numbered messages that wait for room in the session's queue. */
  readonly unqueued: Args[];
  /** Where the receiver's prefix ends. It is known once the offer is accepted. */
  start: number | undefined;
  received = 0;
  /** The receiver may have been told the checksum, and so may succeed. */
  ended = false;
  cancelled = false;
  result: { error: EvenstepError | undefined } | undefined;
  private sent = 0;
  private written = 0;
  private limit = 0;
  /** Holds the bytes from `received` to `written`, each at its offset modulo the length. */
  private readonly ring: Uint8Array;
  /** An ack has come on this connection. */
  private live = false;
  private flight: { end: number; departure: Departure }[] = [];

  constructor(
    readonly number: number,
    description: Args,
    size: number,
    readonly changes: Changes,
  ) {
    this.unqueued = [BulkOffer.args({ transfer: BigInt(number), ...description, size: BigInt(size) })];
    this.ring = new Uint8Array(Math.min(size || Infinity, RING_BYTES));
  }

  /** Whether it is time for a `write`. */
  get hungry(): boolean {
    return this.start !== undefined && this.written - this.sent < READ_AHEAD;
  }

  get sendable(): number {
    return this.live && !this.cancelled ? Math.min(this.written, this.limit) - this.sent : 0;
  }

  /** Copies the next piece after `start`. */
  write(piece: Uint8Array): void {
    const at = this.written % this.ring.length;
    const room = this.ring.length - at;
    this.ring.set(piece.subarray(0, room), at);
    this.ring.set(piece.subarray(room));
    this.written += piece.length;
    this.changes.announce();
  }

  end(size: number, sha256: Uint8Array): void {
    this.ended = true;
    this.unqueued.push(BulkEnd.args({ transfer: BigInt(this.number), size: BigInt(size), sha256 }));
  }

  /** Gives up. The transfer stays open until the receiver has answered. */
  cancel({ code, key, args }: EvenstepError): void {
    if (this.result || this.cancelled) return;
    this.cancelled = true;
    this.unqueued.push(BulkCancel.args({ transfer: BigInt(this.number), reason: { code, key, args } }));
    this.changes.announce();
  }

  /** What the old connection held is lost. */
  reconnect(): void {
    this.live = false;
    this.flight = [];
    this.changes.announce();
  }

  takeChunk(departure: Departure): Chunk {
    const { size } = departure;
    const offset = this.sent;
    const at = offset % this.ring.length;
    const head = this.ring.subarray(at, at + size);
    this.sent += size;
    this.flight.push({ end: this.sent, departure });
    if (this.hungry && !this.ended) this.changes.announce();
    return { transfer: this.number, offset, bytes: concat([head, this.ring.subarray(0, size - head.length)]) };
  }

  acknowledge({ received, limit, timeUs }: Ack, pacer: Pacer, now: number): void {
    if (this.start === undefined) this.start = this.written = received;
    else if (received < this.received || received > this.sent || limit < this.limit) throw badAck();
    if (!this.live) this.sent = received;
    this.live = true;
    for (let first; (first = this.flight[0]) && first.end <= received; this.flight.shift()) {
      pacer.arrive(first.departure, timeUs / 1000, now);
    }
    this.received = received;
    this.limit = limit;
    this.changes.announce();
  }

  resultOf(done: BulkDone): EvenstepError | undefined {
    if (done.error) return errorFromWire(done.error);
    return this.ended ? undefined : failure("protocol", { cause: "a transfer succeeded before its end" });
  }

  close(error: EvenstepError | undefined, pacer: Pacer): void {
    for (const { departure } of this.flight) pacer.forget(departure);
    this.result = { error };
    this.changes.announce();
  }
}
