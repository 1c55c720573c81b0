import { failure } from "../errors.js";
import { concat } from "../wire/bytes.js";
import { Class, isLatest, isNumbered, recordSize, shorten, type Packet } from "../wire/frame.js";

const MIN_PIECE_BYTES = 1024;
/** What sealing may add to a body. */
const SEAL_BYTES = 32;
const ACK_AFTER_BYTES = 16_384;

/** Checks the numbers of incoming packets, joins fragments and knows what to acknowledge. */
export class Inbox {
  received = 0;
  private reported = 0;
  private unreportedBytes = 0;
  /** By class, because control may come between the pieces of a notice. */
  private readonly unfinished = new Map<number, { pieces: Packet[]; bytes: number }>();

  /** Throws unless a frame with this sequence number is the next. */
  expect(sequence: number): void {
    if (sequence !== shorten(this.received + 1)) throw failure("sequence_gap");
  }

  /** Takes the next packet and returns the message that it completes. A refused one is not counted. */
  accept(packet: Packet, maxMessageBytes: number): Packet | undefined {
    const { class: series = Class.control } = packet;
    const { pieces, bytes } = this.unfinished.get(series) ?? { pieces: [], bytes: 0 };
    const first = pieces[0] ?? packet;
    if (!isNumbered(packet.id) || isLatest(packet) || packet.id !== first.id) throw failure("bad_frame");
    if (packet.fragment && packet.body.length < MIN_PIECE_BYTES) throw failure("bad_frame");
    if (bytes + packet.body.length > maxMessageBytes + SEAL_BYTES) throw failure("too_large");
    this.received++;
    this.unreportedBytes += recordSize(packet);
    pieces.push(packet);
    if (packet.fragment) {
      this.unfinished.set(series, { pieces, bytes: bytes + packet.body.length });
      return undefined;
    }
    if (first === packet) return packet;
    this.unfinished.delete(series);
    return { ...packet, body: concat(pieces.map((piece) => piece.body)) };
  }

  /** Whether so much waits for an ack that one should leave by itself. */
  get ackDue(): boolean {
    return this.unreportedBytes >= ACK_AFTER_BYTES;
  }

  /** Returns the ack for the next frame that leaves, or 0 if there is nothing new. */
  takeAck(): number {
    if (this.reported === this.received) return 0;
    this.unreportedBytes = 0;
    return (this.reported = this.received);
  }

  /** The last ack may have been lost with its connection. */
  repeatAck(): void {
    this.reported = 0;
  }
}
