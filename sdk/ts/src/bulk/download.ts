import { sha256 } from "@noble/hashes/sha2.js";
import { EvenstepError, failure } from "../errors.js";
import type { Incoming } from "./incoming.js";
import { pieces, type Source } from "./source.js";

/**
 * The bytes of a transfer from the server. A loop over it ends only once the checksum of the whole
 * has matched, so trust nothing before then. The server waits for a loop that is slow.
 */
export interface Download extends AsyncIterable<Uint8Array> {
  /** As the sender stated it, or 0 if unknown. */
  readonly size: number;
  /** How many bytes have been read, those of `resume` included. */
  readonly offset: number;
  /** Takes what is left of an earlier attempt, so that only the rest is sent. Await it before the first read. */
  resume(prefix: Source): Promise<void>;
}

/** Reads and checks one download for its handler. */
export class DownloadReader implements Download {
  offset = 0;
  private readonly sum = sha256.create();
  private resuming = false;
  private verified = false;

  constructor(
    private readonly incoming: Incoming,
    private readonly wake: () => void,
  ) {}

  get size(): number {
    return this.incoming.size;
  }

  async resume(prefix: Source): Promise<void> {
    if (this.incoming.accepted || this.resuming) throw misuse();
    this.resuming = true;
    try {
      for await (const piece of pieces(prefix)) this.count(piece);
    } finally {
      this.resuming = false;
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (let bytes; (bytes = await this.read()); ) yield bytes;
  }

  /** Runs the handler, reads what it has left, and returns the answer to the offer. It never rejects. */
  async run(handler: (body: Download) => unknown, report: (error: unknown) => void): Promise<EvenstepError | undefined> {
    try {
      await handler(this);
      while (await this.read());
      return undefined;
    } catch (error) {
      if (this.incoming.error) return this.incoming.error;
      if (error instanceof EvenstepError) return error;
      report(error);
      return failure("internal");
    }
  }

  private async read(): Promise<Uint8Array | undefined> {
    const { incoming } = this;
    if (this.resuming) throw misuse();
    if (!incoming.accepted) incoming.accept(this.offset);
    while (!this.verified) {
      if (incoming.error) throw incoming.error;
      const bytes = incoming.take();
      if (incoming.ackDue) this.wake();
      if (bytes) return this.count(bytes);
      if (incoming.checksum) this.verify(incoming.checksum);
      else if (!(await incoming.changes.next())) incoming.fail(failure("transfer_stalled"));
    }
    return undefined;
  }

  private count(bytes: Uint8Array): Uint8Array {
    this.sum.update(bytes);
    this.offset += bytes.length;
    return bytes;
  }

  private verify(checksum: Uint8Array): void {
    this.verified = this.sum.digest().join() === checksum.join();
    if (!this.verified) this.incoming.fail(failure("transfer_corrupt", { cause: "checksum" }));
  }
}

function misuse(): Error {
  return new TypeError("await a download's resume before its first read");
}
