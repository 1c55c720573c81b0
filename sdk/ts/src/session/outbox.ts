import { failure } from "../errors.js";
import { Class, recordSize, shorten, type Frame, type Packet } from "../wire/frame.js";

const PIECE_BYTES = 16_000;
/** How much may be unacknowledged for a notice to leave, and so how much of one can be ahead of control. */
const NOTICE_WINDOW_BYTES = 32 * 1024;

export interface Limits {
  readonly maxMessageBytes: number;
  readonly maxQueuedBytes: number;
}

/** Numbers outgoing messages and keeps them until they are acknowledged. */
export class Outbox {
  /** Holds the numbers from `acknowledged + 1`. */
  private readonly frames: Frame[] = [];
  private bytes = 0;
  /** The pieces of notices that have no number yet. */
  private readonly notices: Packet[] = [];
  private noticeBytes = 0;
  private acknowledged = 0;
  /** The last number given to the present connection, and to any. */
  private cursor = 0;
  private sent = 0;

  /** Takes a copy of the whole message, or throws `queue_full` and takes none of it. */
  push(message: Packet, limits: Limits): void {
    const pieces = split({ ...message, body: new Uint8Array(message.body) });
    const bytes = sizeOf(pieces);
    if (this.bytes + this.noticeBytes + bytes > limits.maxQueuedBytes) throw failure("queue_full");
    if (message.class === Class.notice) {
      this.notices.push(...pieces);
      this.noticeBytes += bytes;
    } else {
      for (const piece of pieces) this.number(piece);
    }
  }

  /** Whether `releaseNotices` would release any. */
  get noticeDue(): boolean {
    return this.notices.length > 0 && this.bytes < NOTICE_WINDOW_BYTES;
  }

  /** Numbers as many notices as the window allows, or all of them. */
  releaseNotices(all: boolean): void {
    let count = 0;
    for (const piece of this.notices) {
      if (!all && !this.noticeDue) break;
      this.noticeBytes -= this.number(piece);
      count++;
    }
    this.notices.splice(0, count);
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

  /** Returns the size of the piece. */
  private number(piece: Packet): number {
    const size = recordSize(piece);
    this.frames.push({ ...piece, sequence: shorten(this.acknowledged + this.frames.length + 1) });
    this.bytes += size;
    return size;
  }
}

function split(message: Packet): Packet[] {
  const pieces: Packet[] = [];
  let body = message.body;
  for (; body.length > PIECE_BYTES; body = body.subarray(PIECE_BYTES)) {
    pieces.push({ id: message.id, class: message.class ?? Class.control, fragment: true, body: body.subarray(0, PIECE_BYTES) });
  }
  return [...pieces, { ...message, body }];
}

function sizeOf(packets: readonly Packet[]): number {
  return packets.reduce((bytes, packet) => bytes + recordSize(packet), 0);
}
