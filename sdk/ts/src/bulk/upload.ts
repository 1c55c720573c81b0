import { sha256 } from "@noble/hashes/sha2.js";
import type { Signal } from "../calls.js";
import { Codes, EvenstepError, failure } from "../errors.js";
import type { Args } from "../message.js";
import { STALL_MS } from "./changes.js";
import type { Exchange } from "./exchange.js";
import { wrongLength } from "./incoming.js";
import type { Outgoing } from "./outgoing.js";
import { pieces, sizeOf, type Source } from "./source.js";

export interface TransferOptions {
  /** How many bytes an iterable has; other sources know. A wrong size fails as `transfer_corrupt`. */
  size?: number | undefined;
  /** Is told how many bytes the server has, whenever that has grown. */
  onProgress?: ((received: number) => void) | undefined;
  /** Cancels the transfer. */
  signal?: Signal | undefined;
}

/** Carries a source to the server, and waits for the answer of its handler. */
export async function upload(exchange: Exchange, description: Args, source: Source, options: TransferOptions): Promise<void> {
  const { size = sizeOf(source), signal, onProgress } = options;
  if (!Number.isSafeInteger(size) || size < 0) throw new RangeError(`size is ${size}; give the source's length, or leave it out`);
  let out: Outgoing | undefined;
  const wake = () => (out?.changes ?? exchange.vacancies).announce();
  signal?.addEventListener("abort", wake);
  try {
    for (;;) {
      if (signal?.aborted) throw signal.reason;
      if ((out = exchange.offer(description, size))) break;
      if (!(await exchange.vacancies.next()) && exchange.jammed) throw failure("transfer_stalled");
    }
    await new Upload(exchange, out, size).run(source, signal, onProgress);
  } finally {
    signal?.removeEventListener("abort", wake);
  }
}

/** An open offer. Its source is read beside the wait, since a read may never return. */
class Upload {
  private length = 0;
  private reported = 0;
  private fault: { error: unknown } | undefined;

  constructor(
    private readonly exchange: Exchange,
    private readonly out: Outgoing,
    private readonly size: number,
  ) {}

  async run(source: Source, signal: Signal | undefined, onProgress: TransferOptions["onProgress"]): Promise<void> {
    const { out } = this;
    const report = (received: number) => {
      if (received <= this.reported) return;
      this.reported = received;
      onProgress?.(received);
    };
    this.pump(source).catch((error: unknown) => {
      this.fault = { error };
      out.changes.announce();
    });
    try {
      await this.answer(signal, report);
    } catch (error) {
      // The game's own errors are none of the server's business.
      const ours = error instanceof EvenstepError && (error.code === Codes.transfer_corrupt || error.code === Codes.transfer_stalled);
      out.cancel(ours ? error : failure("transfer_cancelled"));
      this.exchange.flush();
      throw out.ended ? failure("outcome_unknown", {}, error) : error;
    }
    const error = out.result?.error;
    if (error) throw out.ended && error.code === Codes.transfer_interrupted ? failure("outcome_unknown", {}, error) : error;
    // The answer may have taken the place of the last ack.
    report(this.length);
  }

  private async answer(signal: Signal | undefined, report: (received: number) => void): Promise<void> {
    const { out } = this;
    for (let moved = true; ; moved = await out.changes.next()) {
      // First, because the callback may abort or close.
      report(out.received);
      if (out.result) return;
      if (signal?.aborted) throw signal.reason;
      if (this.fault) throw this.fault.error;
      if (!moved) throw failure("transfer_stalled");
    }
  }

  private async pump(source: Source): Promise<void> {
    const { exchange, out } = this;
    if (!(await this.hunger())) return;
    const sum = sha256.create();
    const start = out.start ?? 0;
    const began = exchange.clock.now();
    for await (const piece of pieces(source)) {
      if (!(await this.hunger())) return;
      const fresh = piece.subarray(Math.max(start - this.length, 0));
      sum.update(piece);
      this.length += piece.length;
      if (this.size && this.length > this.size) throw wrongLength();
      // The peer must not have us hash for ever.
      if (this.length < start && exchange.clock.now() - began > STALL_MS) throw failure("transfer_stalled");
      out.write(fresh);
      exchange.flush();
    }
    if (out.result ?? out.cancelled) return;
    if (this.length < Math.max(this.size, start)) throw wrongLength();
    out.end(this.length, sum.digest());
    exchange.flush();
  }

  /** Waits until more is wanted. It resolves to false if nothing more will be. */
  private async hunger(): Promise<boolean> {
    const { out } = this;
    while (!out.result && !out.cancelled) {
      if (out.hungry) return true;
      await out.changes.next();
    }
    return false;
  }
}
