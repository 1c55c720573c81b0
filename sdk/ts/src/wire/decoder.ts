import { failure } from "../errors.js";
import { crc32 } from "./crc32.js";
import { BATCH_BYTES, Flag, HEADER_BYTES, MAGIC, WIRE_VERSION, parseFrame, type Frame } from "./frame.js";

const MAX_SKIPPED = 4096;
const ENVELOPE_BYTES = 256;
const HTTP_START = /^(GET|HEAD|POST|PUT|DELETE|CONNECT|OPTIONS|TRACE|PATCH|PRI) /;
const HTTP_START_BYTES = 8;

/** Cuts a stream into frames. After it has thrown, the stream is lost. */
export class Decoder {
  private limit = BATCH_BYTES + ENVELOPE_BYTES;
  private buffer: Uint8Array = new Uint8Array(0);
  private start = 0;
  private end = 0;
  private skipped = 0;
  private begun = false;

  /** Lifts the limit that holds before login. */
  allow(maxMessageBytes: number): void {
    this.limit = Math.max(BATCH_BYTES, maxMessageBytes) + ENVELOPE_BYTES;
  }

  /** Copies the chunk. Bytes are never overwritten, so a frame's body stays valid for good. */
  push(chunk: Uint8Array): void {
    if (chunk.length > this.buffer.length - this.end) {
      const unread = this.buffer.subarray(this.start, this.end);
      // Doubling keeps the copying linear when a long frame comes in crumbs.
      this.buffer = new Uint8Array(2 * unread.length + chunk.length);
      this.buffer.set(unread);
      this.start = 0;
      this.end = unread.length;
    }
    this.buffer.set(chunk, this.end);
    this.end += chunk.length;
  }

  /** Returns the next whole frame, if there is one, or throws the reason to close. */
  next(): Frame | undefined {
    if (!this.findMagic() || this.end - this.start < HEADER_BYTES) return undefined;
    const header = new DataView(this.buffer.buffer, this.start, HEADER_BYTES);
    if (header.getUint8(2) !== WIRE_VERSION) throw failure("version");
    const flags = header.getUint8(3);
    if (flags & Flag.reserved) throw failure("bad_frame");
    const length = header.getUint32(12, true);
    if (length > this.limit) throw failure("too_large");
    const end = this.start + HEADER_BYTES + length;
    if (end > this.end) return undefined;
    const content = this.buffer.subarray(end - length, end);
    if (crc32(content) !== header.getUint32(16, true)) throw failure("bad_checksum");
    this.start = end;
    this.skipped = 0;
    try {
      return parseFrame(flags, header.getUint32(4, true), header.getUint32(8, true), content);
    } catch (cause) {
      throw failure("bad_frame", {}, cause);
    }
  }

  private findMagic(): boolean {
    for (; this.end - this.start >= 2; this.start++) {
      if (this.buffer[this.start] === (MAGIC & 0xff) && this.buffer[this.start + 1] === MAGIC >> 8) {
        return (this.begun = true);
      }
      if (!this.begun) {
        if (this.end - this.start < HTTP_START_BYTES) return false;
        const text = String.fromCharCode(...this.buffer.subarray(this.start, this.start + HTTP_START_BYTES));
        if (HTTP_START.test(text)) throw failure("bad_frame");
        this.begun = true;
      }
      if (++this.skipped > MAX_SKIPPED) throw failure("bad_frame");
    }
    return false;
  }
}
