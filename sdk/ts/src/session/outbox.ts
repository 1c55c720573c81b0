import { failure } from "../errors.js";
import { recordSize, shorten, type Frame, type Packet } from "../wire/frame.js";

const PIECE_BYTES = 16_000;

export interface Limits {
  readonly maxMessageBytes: number;
  readonly maxQueuedBytes: number;
}

/** Numbers outgoing messages and keeps them until they are acknowledged. */
export class Outbox {
  /** Holds the numbers from `acknowledged + 1`. */
  private readonly frames: Frame[] = [];
  private bytes = 0;
  private acknowledged = 0;
  /** The last number given to the present connection, and to any. */
  private cursor = 0;
  private sent = 0;

  /** Takes a copy of the whole message, or throws and takes none of it. */
  push(message: Packet, limits: Limits): void {
    if (message.body.length > limits.maxMessageBytes) {
      throw failure("too_large", { bytes: `${message.body.length}`, limit: `${limits.maxMessageBytes}` });
    }
    const pieces = split(message);
    const bytes = this.bytes + sizeOf(pieces);
    if (bytes > limits.maxQueuedBytes) throw failure("queue_full");
    this.bytes = bytes;
    for (const piece of pieces) {
      const sequence = shorten(this.acknowledged + this.frames.length + 1);
      this.frames.push({ ...piece, sequence, body: new Uint8Array(piece.body) });
    }
  }

  /** Returns what the present connection has not been given yet. */
  take(): Frame[] {
    const frames = this.frames.slice(this.cursor - this.acknowledged);
    this.sent = this.cursor += frames.length;
    return frames;
  }

  /** Applies a cumulative ack, and reports whether it was news. */
  acknowledge(number: number): boolean {
    if (number > this.sent) throw failure("protocol");
    if (number <= this.acknowledged) return false;
    this.bytes -= sizeOf(this.frames.splice(0, number - this.acknowledged));
    this.acknowledged = number;
    this.cursor = Math.max(this.cursor, number);
    return true;
  }

  /** Starts a new connection after what the server has. That frees nothing: it may not have run yet. */
  rewind(received: number): void {
    if (received < this.acknowledged || received > this.sent) throw failure("protocol");
    this.cursor = received;
  }
}

function split(message: Packet): Packet[] {
  const pieces: Packet[] = [];
  let body = message.body;
  for (; body.length > PIECE_BYTES; body = body.subarray(PIECE_BYTES)) {
    pieces.push({ id: message.id, fragment: true, body: body.subarray(0, PIECE_BYTES) });
  }
  return [...pieces, { ...message, body }];
}

function sizeOf(packets: readonly Packet[]): number {
  return packets.reduce((bytes, packet) => bytes + recordSize(packet), 0);
}
