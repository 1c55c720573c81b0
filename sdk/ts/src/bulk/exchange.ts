import { Codes, errorFromWire, failure, type EvenstepError } from "../errors.js";
import { BulkCancel, BulkDone, BulkEnd, BulkOffer } from "../gen/bulk_evenstep.js";
import type { Args } from "../message.js";
import type { Clock } from "../platform/platform.js";
import type { Frame } from "../wire/frame.js";
import { Changes, type Watch } from "./changes.js";
import { DownloadReader, type Download } from "./download.js";
import { ACK_ID, DATA_ID, MAX_OPEN, SHORT_CHUNK, encodeAck, encodeChunk, parseAck, parseChunk } from "./frames.js";
import { Incoming } from "./incoming.js";
import { Outgoing } from "./outgoing.js";
import { Pacer } from "./pacer.js";

const MODULE = 241;
/** This allows for handlers that a resync has left behind. */
const MAX_HANDLERS = 2 * MAX_OPEN;
/** No chunk is added to a write of this length. */
const WRITE_BYTES = 48 * 1024;
/** The wait for room in a full queue. */
const RETRY_MS = 100;
/** The least time between two short chunks of ours. */
const SHORT_GAP_MS = 20;
/** The peer's short chunks, each of which takes more memory than it brings bytes: 200 a second, 2,000 at once. */
const SHORT_COST_MS = 5;
const SHORT_CREDIT_MS = 2000 * SHORT_COST_MS;

/** The session, as its transfers see it. */
export interface Host extends Watch {
  /** Queues a control message, or throws. */
  queue(message: Args): void;
  /** Has the connection, if there is one, call `take` soon. */
  wake(): void;
  /** Runs the game's handler of a download. */
  handle(description: Args, body: Download): unknown;
  report(error: unknown): void;
}

export const isTransferFrame = (id: number): boolean => id === DATA_ID || id === ACK_ID;
export const isTransferMessage = (id: number): boolean => id >>> 24 === MODULE;

/** One end's transfers, in both directions, across connections. docs/bulk.md is the specification. */
export class Exchange {
  readonly clock: Clock;
  /** Announces that `offer` may work again. */
  readonly vacancies: Changes;
  /** By number. The next to have a turn is first. */
  private readonly sending = new Map<number, Outgoing>();
  private lastSent = 0;
  private pacer: Pacer;
  private nextShort = -Infinity;
  private readonly receiving = new Map<number, Incoming>();
  private lastOffered = 0;
  private handlers = 0;
  private shortDebtUntil = -Infinity;
  private cancelTimer: (() => void) | undefined;
  private stopped: EvenstepError | undefined;

  constructor(private readonly host: Host) {
    this.clock = host.clock;
    this.vacancies = new Changes(host);
    this.pacer = new Pacer(this.clock.now());
  }

  /** Whether only cancelled transfers keep `offer` from working. */
  get jammed(): boolean {
    return this.sending.size === MAX_OPEN && [...this.sending.values()].every((out) => out.cancelled);
  }

  /** Begins a transfer, unless too many are open. */
  offer(description: Args, size: number): Outgoing | undefined {
    if (this.stopped) throw failure("no_session", {}, this.stopped);
    if (this.sending.size === MAX_OPEN) return undefined;
    const out = new Outgoing(++this.lastSent, description, size, new Changes(this.host));
    this.sending.set(out.number, out);
    this.flush();
    return out;
  }

  /** Prepares for a new connection. */
  connect(): void {
    this.pacer = new Pacer(this.clock.now());
    for (const transfer of [...this.sending.values(), ...this.receiving.values()]) transfer.reconnect();
  }

  /** Fails every transfer without a word to the peer, which is going through the same resync. */
  interrupt(): void {
    const error = failure("transfer_interrupted", {}, this.stopped);
    for (const out of this.sending.values()) this.close(out, error);
    for (const incoming of this.receiving.values()) incoming.fail(error);
    this.receiving.clear();
    // The peer may be a new session.
    this.lastOffered = 0;
    this.cancelTimer?.();
  }

  /** Fails every transfer, and those to come. */
  stop(reason: EvenstepError): void {
    this.stopped = reason;
    this.interrupt();
  }

  /** Queues the messages that are due at once, so that a session that ends next sends them. */
  flush(): void {
    this.queueMessages();
    this.host.wake();
  }

  /** Takes a numbered message. An error must close the connection, as must one of `receiveFrame`. */
  receiveMessage({ id, body }: Args): void {
    if (id === BulkOffer.id) {
      this.receiveOffer(BulkOffer.decode(body));
    } else if (id === BulkEnd.id) {
      const end = BulkEnd.decode(body);
      this.receiving.get(Number(end.transfer))?.addEnd(end);
    } else if (id === BulkCancel.id) {
      const { transfer, reason } = BulkCancel.decode(body);
      this.receiving.get(Number(transfer))?.fail(reason ? errorFromWire(reason) : failure("transfer_cancelled"));
    } else if (id === BulkDone.id) {
      const done = BulkDone.decode(body);
      const out = this.sending.get(Number(done.transfer));
      if (out) this.close(out, out.resultOf(done));
    }
    this.host.wake();
  }

  /** Takes a chunk or an ack. */
  receiveFrame({ id, body }: Args): void {
    const now = this.clock.now();
    this.host.wake();
    if (id === ACK_ID) {
      const ack = parseAck(body);
      this.sending.get(ack.transfer)?.acknowledge(ack, this.pacer, now);
      return;
    }
    const chunk = parseChunk(body);
    const incoming = this.receiving.get(chunk.transfer);
    if (incoming && chunk.bytes.length < SHORT_CHUNK) {
      this.shortDebtUntil = Math.max(this.shortDebtUntil, now) + SHORT_COST_MS;
      if (this.shortDebtUntil - now > SHORT_CREDIT_MS) throw abuse();
    }
    incoming?.addChunk(chunk, Math.max(Math.round(now * 1000), 1));
  }

  /**
   * Queues the messages that are due, and returns the acks and, unless other classes wait, the chunks
   * that may leave now. `more` says that some of those are left; for later ones it wakes the host.
   */
  take(othersWait: boolean): { frames: Frame[]; more: boolean } {
    const now = this.clock.now();
    const retryAt = this.queueMessages() ? Infinity : now + RETRY_MS;
    const frames = [...this.receiving.values()]
      .filter((incoming) => incoming.ackDue)
      .map((incoming) => ({ id: ACK_ID, sequence: 0, body: encodeAck(incoming.takeAck()) }));
    if (this.pacer.outdated(now)) this.pacer = new Pacer(now);
    let { out, at } = this.nextTurn(now);
    for (let room = othersWait ? 0 : WRITE_BYTES; out && at <= now && room > 0; { out, at } = this.nextTurn(now)) {
      const size = Math.min(out.sendable, this.pacer.chunkSize);
      if (size < SHORT_CHUNK) this.nextShort = now + SHORT_GAP_MS;
      frames.push({ id: DATA_ID, sequence: 0, body: encodeChunk(out.takeChunk(this.pacer.send(size, now))) });
      room -= size;
      this.sending.delete(out.number);
      this.sending.set(out.number, out);
    }
    const next = Math.min(at, retryAt);
    this.cancelTimer?.();
    if (next > now && next < Infinity) this.cancelTimer = this.clock.after(next - now, () => this.host.wake());
    return { frames, more: at <= now };
  }

  /** Returns whose chunk may leave first, and when. */
  private nextTurn(now: number): { out?: Outgoing | undefined; at: number } {
    let turn: { out?: Outgoing; at: number } = { at: Infinity };
    for (const out of this.sending.values()) {
      const at = Math.max(this.pacer.ready, now, out.sendable < SHORT_CHUNK ? this.nextShort : now);
      if (out.sendable > 0 && at < turn.at) turn = { out, at };
    }
    return turn;
  }

  /** Returns false if the queue was full. */
  private queueMessages(): boolean {
    for (const incoming of this.receiving.values()) {
      if (!incoming.done) continue;
      const refusal = this.tryQueue(incoming.done);
      // The handler's error does not fit, so a short one goes at the next try.
      if (refusal?.code === Codes.too_large) incoming.finish(failure("internal"));
      if (refusal) return false;
      this.receiving.delete(incoming.number);
    }
    for (const out of this.sending.values()) {
      for (let message; (message = out.unqueued[0]); out.unqueued.shift()) {
        const refusal = this.tryQueue(message);
        if (refusal?.code === Codes.queue_full) return false;
        if (refusal) {
          this.close(out, refusal);
          break;
        }
      }
    }
    return true;
  }

  private tryQueue(message: Args): EvenstepError | undefined {
    try {
      this.host.queue(message);
      return undefined;
    } catch (error) {
      return error as EvenstepError;
    }
  }

  private close(out: Outgoing, error: EvenstepError | undefined): void {
    this.sending.delete(out.number);
    out.close(error, this.pacer);
    this.vacancies.announce();
  }

  private receiveOffer(offer: BulkOffer): void {
    const number = Number(offer.transfer);
    const size = Number(offer.size);
    const exact = Number.isSafeInteger(number) && Number.isSafeInteger(size);
    if (this.receiving.size === MAX_OPEN || number <= this.lastOffered || !exact) throw abuse();
    this.lastOffered = number;
    const incoming = new Incoming(number, size, new Changes(this.host));
    this.receiving.set(number, incoming);
    if (this.handlers === MAX_HANDLERS) incoming.finish(failure("too_many_transfers"));
    else void this.download(incoming, offer);
  }

  private async download(incoming: Incoming, description: Args): Promise<void> {
    const { host } = this;
    this.handlers++;
    const result = await new DownloadReader(incoming, () => host.wake()).run(
      (body) => host.handle(description, body),
      (error) => host.report(error),
    );
    this.handlers--;
    incoming.finish(result);
    // For a read that outlives the handler.
    incoming.fail(failure("transfer_cancelled"));
    this.flush();
  }
}

function abuse(): EvenstepError {
  return failure("abuse", { limit: "transfers" });
}
