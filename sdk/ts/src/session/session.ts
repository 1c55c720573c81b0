import { fromBinary } from "@bufbuild/protobuf";
import { compress, inflate, tooLarge } from "../bodies/compression.js";
import { Terms, type Wishes } from "../bodies/terms.js";
import type { Download } from "../bulk/download.js";
import { Exchange, isTransferFrame, isTransferMessage } from "../bulk/exchange.js";
import { schemaCodec } from "../codec.js";
import { Codes, errorFromWire, failure, type EvenstepError } from "../errors.js";
import { ErrorSchema } from "../gen/error_pb.js";
import type { Seat } from "../gen/room_pb.js";
import { LoginReqSchema, LoginRspSchema, ResumeReqSchema, ResumeRspSchema, type HelloRsp } from "../gen/session_pb.js";
import { laneAddress } from "../lane/carrier.js";
import type { Args, MessageOptions } from "../message.js";
import type { Platform } from "../platform/platform.js";
import type { CountDrop, Quality } from "../quality.js";
import { Id, isLatest, isNumbered, type Frame, type Packet } from "../wire/frame.js";
import { resumeProof } from "../wire/proof.js";
import { Addresses } from "./addresses.js";
import { askedMs, backoffMs } from "./backoff.js";
import { Connection } from "./connection.js";
import type { Credentials } from "./credentials.js";
import { Express, MAX_LATEST_BYTES } from "./express.js";
import { Inbox } from "./inbox.js";
import { Outbox, type Limits } from "./outbox.js";
import type { ServerClock } from "./server-clock.js";

/** A connection that lasts this long has worked, even if it carried nothing. */
const STABLE_MS = 1000;

export interface SessionConfig {
  readonly urls: readonly string[];
  readonly platform: Platform;
  readonly random: () => number;
  readonly connectTimeoutMs: number;
  readonly lane: boolean;
  readonly version: () => number;
  readonly instance: Uint8Array;
  readonly credentials: Credentials;
  readonly serverClock: ServerClock;
  readonly dropped: CountDrop;
  readonly wishes: Wishes;
}

/** None of these but `download` may throw. Any of them may call back into the session. */
export interface SessionEvents {
  /** `afresh` is set when numbering starts from 1: at a login and at a resync. */
  established(userId: string, afresh: { seats: readonly Seat[] } | undefined): void;
  message(message: Packet): void;
  /** The message has come, but its body cannot be had. */
  unreadable(message: Packet, reason: EvenstepError): void;
  download(description: Args, body: Download): unknown;
  holds(seat: number): boolean;
  /** A connection or an attempt at one failed, and another follows. */
  retrying(reason: EvenstepError, delayMs: number): void;
  /** The session stopped by itself. */
  ended(reason: EvenstepError): void;
  error(error: unknown): void;
}

interface Identity {
  readonly sessionId: Uint8Array;
  readonly secret: Uint8Array;
  readonly userId: string;
  epoch: bigint;
  attempt: bigint;
}

/** Keeps a player logged in across connections, from `start` until it is stopped or refused for good. */
export class Session {
  readonly transfers: Exchange;
  /** The server's schema version, from the last login. */
  serverVersion = 0;
  private connection: Connection | undefined;
  private cancelRetry: (() => void) | undefined;
  private retries = 0;
  private readonly addresses: Addresses;
  private establishedAt: number | undefined;
  /** The answer that the handshake waits for. */
  private awaited: number | undefined;
  private identity: Identity | undefined;
  /** Known from the first login on. */
  private limits: Limits | undefined;
  /** Those of the last login. */
  private terms: Terms | undefined;
  private inbox = new Inbox();
  private outbox = new Outbox();
  /** From the first login on. It lasts through a resync, but not through another login. */
  private express: Express | undefined;

  constructor(
    private readonly config: SessionConfig,
    private readonly events: SessionEvents,
  ) {
    this.transfers = new Exchange({
      clock: config.platform.clock,
      connected: () => this.connection?.established ?? false,
      queue: (message) => this.send(message),
      wake: () => this.connection?.flushSoon(),
      handle: (description, body) => events.download(description, body),
      report: (error) => events.error(error),
    });
    this.addresses = new Addresses(config.urls);
  }

  get quality(): Quality | undefined {
    return this.express?.quality;
  }

  start(): void {
    this.dial();
  }

  /** With `final`, the server ends the session at once, if it can be reached. */
  stop(reason: EvenstepError, final: boolean): void {
    this.cancelRetry?.();
    this.connection?.close(reason, final);
    this.transfers.stop(reason);
    this.express?.stop();
  }

  /** Accepts a message for delivery, or throws. */
  send(plain: Packet, compression?: MessageOptions["compression"]): void {
    if (!this.limits || !this.terms) throw failure("no_session");
    if (plain.sealed && !this.terms.sealing) throw failure("sealing_required");
    const limit = bodyLimit(plain, this.limits);
    if (plain.body.length > limit) throw tooLarge(plain.body.length, limit);
    const message = compress(plain, compression, this.terms.compressor);
    if (isLatest(message)) {
      this.express?.send(message, this.limits);
      return;
    }
    this.outbox.push(this.terms.seal(message), this.limits);
    this.connection?.flushSoon();
  }

  /** Drops the realtime and soft slots of a seat that has ended. */
  forgetSeat(seat: number): void {
    this.express?.forgetSeat(seat);
  }

  wake(): void {
    this.retries = 0;
    if (this.connection) this.connection.probe();
    else this.dial();
  }

  private dial(): void {
    const { platform, connectTimeoutMs, serverClock } = this.config;
    const url = this.addresses.current;
    const openTimeoutMs = this.addresses.openTimeoutMs(connectTimeoutMs);
    this.cancelRetry?.();
    this.awaited = this.establishedAt = undefined;
    let terms: Terms;
    try {
      terms = new Terms(this.config.wishes, !this.identity);
    } catch (reason) {
      this.lost(reason as EvenstepError, true);
      return;
    }
    try {
      const connection: Connection = new Connection(url, platform, openTimeoutMs, connectTimeoutMs, serverClock, terms, {
        opened: () => {
          if (this.identity) this.resume(connection, this.identity);
          else if (!terms.sealing) void this.logIn(connection);
        },
        greeted: () => {
          if (terms.sealing) void this.logIn(connection);
        },
        frame: (frame, hello) => {
          if (connection.established) this.receive(connection, frame, hello);
          else this.shakeHands(connection, frame, hello);
        },
        datagram: (packet) => this.express?.lanes.receive(packet),
        outgoing: (room) => this.outgoing(room),
        takeAck: () => this.inbox.takeAck(),
        lost: (reason, final) => {
          this.lost(reason, final);
        },
      });
      this.connection = connection;
    } catch (cause) {
      const reason = failure("disconnected", { url, problem: String(cause) }, cause);
      this.lost(reason, this.addresses.discard());
    }
  }

  private outgoing(room: number): { frames: Frame[]; ackDue: boolean; more: boolean } {
    const latest = this.express?.take(room) ?? [];
    const waiting = this.express?.waiting ?? false;
    if (room > 0 && !waiting) this.outbox.releaseNotices(room === Infinity);
    const more = waiting || this.outbox.noticeDue;
    const bulk = this.transfers.take(room <= 0 || more);
    return { frames: [...latest, ...this.outbox.take(), ...bulk.frames], ackDue: this.inbox.ackDue, more: more || bulk.more };
  }

  private lost(reason: EvenstepError, final: boolean): void {
    const { platform, random } = this.config;
    this.connection = undefined;
    this.express?.detach();
    if (final) {
      this.events.ended(reason);
      return;
    }
    const now = platform.clock.now();
    const fallback = this.establishedAt === undefined && this.addresses.failed(reason.code === Codes.timeout, now);
    // Getting in is not enough to reset the pause, or a fault that follows every resume would spin.
    if (now - (this.establishedAt ?? now) >= STABLE_MS) this.retries = 0;
    const delayMs = Math.max(fallback ? 0 : backoffMs(this.retries++, random()), askedMs(reason, random));
    this.cancelRetry = platform.clock.after(delayMs, () => {
      this.dial();
    });
    this.events.retrying(reason, delayMs);
  }

  private async logIn(connection: Connection): Promise<void> {
    const { credentials, instance } = this.config;
    this.awaited = undefined;
    let token = credentials.next();
    try {
      // Without an await, hello and login leave as one write.
      if (typeof token !== "string") token = await token;
    } catch (cause) {
      credentials.spend();
      if (connection.closed) return;
      const reason = failure("disconnected", {}, cause);
      connection.close(reason, false);
      this.lost(reason, false);
      this.events.error(cause);
      return;
    }
    if (connection.closed) return;
    credentials.spend();
    this.awaited = Id.loginRsp;
    const request = schemaCodec(LoginReqSchema).encode({ token, instance, again: !!this.limits, schemaVersion: this.config.version() });
    connection.send(Id.loginReq, request, connection.terms.sealing);
  }

  private resume(connection: Connection, identity: Identity): void {
    const { sessionId, secret, epoch } = identity;
    const request = { sessionId, epoch, attempt: ++identity.attempt, received: BigInt(this.inbox.received) };
    this.awaited = Id.resumeRsp;
    connection.send(Id.resumeReq, schemaCodec(ResumeReqSchema).encode({ ...request, proof: resumeProof(secret, request) }));
  }

  private shakeHands(connection: Connection, frame: Frame, hello: HelloRsp): void {
    if (frame.id !== this.awaited) throw failure("protocol");
    if (frame.error) {
      const reason = errorFromWire(fromBinary(ErrorSchema, frame.body));
      if (!this.identity || reason.code !== Codes.no_session) throw reason;
      // The resync waits for the login, so that the game hears of it when it can act on it.
      this.identity = undefined;
      // Only the hello of another connection can agree new keys.
      if (this.config.wishes.agree) throw reason;
      void this.logIn(connection);
      return;
    }
    let seats: readonly Seat[] | undefined;
    let credential = "";
    if (this.identity) {
      const answer = fromBinary(ResumeRspSchema, frame.body);
      if (answer.epoch === this.identity.epoch) this.outbox.rewind(Number(answer.received));
      else seats = answer.seats;
      this.identity.epoch = answer.epoch;
    } else {
      const answer = fromBinary(LoginRspSchema, connection.terms.openSecret(frame));
      const { sessionId, secret, userId } = answer;
      this.identity = { sessionId, secret, userId, epoch: BigInt(0), attempt: BigInt(0) };
      ({ seats, credential } = answer);
      this.serverVersion = answer.schemaVersion;
      this.terms = connection.terms;
      this.renewExpress(connection.terms);
    }
    if (seats) {
      this.inbox = new Inbox();
      this.outbox = new Outbox();
      this.transfers.interrupt();
    }
    this.transfers.connect();
    this.inbox.repeatAck();
    this.limits = hello;
    this.establishedAt = this.config.platform.clock.now();
    connection.establish(hello);
    this.addresses.worked(this.establishedAt);
    this.express?.attach(connection, hello.heartbeatIntervalMs);
    if (this.config.lane) this.express?.findCarrier(laneAddress(this.addresses.current, hello));
    this.config.credentials.keep(credential);
    if (!connection.closed) this.events.established(this.identity.userId, seats && { seats });
  }

  private renewExpress(terms: Terms): void {
    const { platform, dropped, serverClock } = this.config;
    this.express?.stop();
    this.express = new Express({
      clock: platform.clock,
      dialDatagrams: platform.dialDatagrams,
      dropped,
      terms,
      rtt: () => (serverClock.roundTrip ?? 0) / 1000,
      holds: (seat) => this.events.holds(seat),
      deliver: (message) => {
        this.deliver(message);
      },
    });
  }

  private receive(connection: Connection, frame: Frame, hello: HelloRsp): void {
    if (this.outbox.acknowledge(frame.ack ?? 0)) this.retries = 0;
    if (this.outbox.noticeDue) connection.flushSoon();
    if (frame.id === Id.laneRsp) this.express?.takeLane(frame);
    if (frame.sequence === 0 && (frame.records || frame.id === Id.settle || isLatest(frame))) {
      for (const message of frame.records ?? [frame]) if (!connection.closed) this.express?.receive(message);
      return;
    }
    if (isTransferFrame(frame.id)) this.transfers.receiveFrame(frame);
    if (!frame.records && !isNumbered(frame.id)) return;
    this.inbox.expect(frame.sequence);
    for (const packet of frame.records ?? [frame]) {
      const message = this.inbox.accept(packet, hello.maxMessageBytes);
      this.retries = 0;
      if (message) this.receiveNumbered(message);
      if (connection.closed) return;
    }
    if (this.inbox.ackDue) connection.flushSoon();
  }

  private receiveNumbered(message: Packet): void {
    const opened = this.terms?.open(message);
    if (!opened) {
      // A message is gone, so only a new login can follow.
      this.identity = undefined;
      throw failure("bad_seal");
    }
    if (!isTransferMessage(opened.id)) this.deliver(opened);
    else if (!opened.error && !opened.codec) this.transfers.receiveMessage(opened);
  }

  private deliver(packed: Packet): void {
    if (!this.limits) return;
    let message;
    try {
      message = inflate(packed, bodyLimit(packed, this.limits), this.terms?.compressor);
    } catch (reason) {
      this.events.unreadable(packed, reason as EvenstepError);
      return;
    }
    this.events.message(message);
  }
}

/** The most that a body may have, neither compressed nor sealed. */
function bodyLimit(message: Packet, { maxMessageBytes }: Limits): number {
  return isLatest(message) ? Math.min(maxMessageBytes, MAX_LATEST_BYTES) : maxMessageBytes;
}
