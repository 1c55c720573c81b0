import { failure, type EvenstepError } from "../errors.js";
import { BulkDone, type BulkEnd } from "../gen/bulk_evenstep.js";
import type { Args } from "../message.js";
import type { Changes } from "./changes.js";
import { WINDOW, badChunk, type Ack, type Chunk } from "./frames.js";

/** How far the limit rises before that alone is worth an ack. */
const LIMIT_STEP = 64 * 1024;

/** The bookkeeping of a transfer that this end receives. */
export class Incoming {
  /** The offset that the handler has reached. */
  read = 0;
  accepted = false;
  error: EvenstepError | undefined;
  /** The answer to the offer, while it waits for room in the session's queue. */
  done: Args | undefined;
  private received = 0;
  /** As the sender was last told. */
  private limit = 0;
  private unread: Uint8Array[] = [];
  private timeUs = 0;
  private news = false;
  private end: { size: number; sha256: Uint8Array } | undefined;

  constructor(
    readonly number: number,
    /** As offered, so 0 if unknown. */
    readonly size: number,
    readonly changes: Changes,
  ) {}

  get ackDue(): boolean {
    return this.news && !this.error && !this.done;
  }

  /** The sender's checksum, once everything has been read. */
  get checksum(): Uint8Array | undefined {
    return this.end?.size === this.read ? this.end.sha256 : undefined;
  }

  /** Asks for the bytes from `offset` on. */
  accept(offset: number): void {
    this.checkSize(offset);
    this.accepted = this.news = true;
    this.read = this.received = offset;
  }

  take(): Uint8Array | undefined {
    const bytes = this.unread.shift();
    this.read += bytes?.length ?? 0;
    this.news ||= this.read + WINDOW - this.limit >= LIMIT_STEP;
    return bytes;
  }

  takeAck(): Ack {
    this.news = false;
    this.limit = this.read + WINDOW;
    return { transfer: this.number, received: this.received, limit: this.limit, timeUs: this.timeUs };
  }

  reconnect(): void {
    this.news = this.accepted;
    this.changes.announce();
  }

  addChunk({ offset, bytes }: Chunk, timeUs: number): void {
    if (offset !== this.received || offset + bytes.length > this.limit) throw badChunk();
    this.received += bytes.length;
    this.timeUs = timeUs;
    this.news = true;
    this.checkSize(this.received);
    if (this.error) return;
    this.unread.push(bytes);
    this.changes.announce();
  }

  addEnd({ size, sha256 }: BulkEnd): void {
    this.end ??= { size: Number(size), sha256 };
    if (this.end.size < this.size) this.fail(wrongLength());
    this.checkSize(Math.max(this.end.size, this.received));
    this.changes.announce();
  }

  /** Makes this the transfer's error, unless it has one. */
  fail(error: EvenstepError): void {
    this.error ??= error;
    this.unread = [];
    this.changes.announce();
  }

  finish(result: EvenstepError | undefined): void {
    const error = result && { error: { code: result.code, key: result.key, args: result.args } };
    this.done = BulkDone.args({ transfer: BigInt(this.number), ...error });
  }

  private checkSize(size: number): void {
    if (size > (this.size || Infinity) || size > (this.end?.size ?? Infinity)) this.fail(wrongLength());
  }
}

export function wrongLength(): EvenstepError {
  return failure("transfer_corrupt", { cause: "length" });
}
