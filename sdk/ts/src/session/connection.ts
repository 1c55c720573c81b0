import { fromBinary } from "@bufbuild/protobuf";
import { PROTOCOL_VERSION, type Terms } from "../bodies/terms.js";
import { schemaCodec } from "../codec.js";
import { EvenstepError, errorFromWire, failure } from "../errors.js";
import { CloseSchema, HeartbeatSchema, HelloRspSchema, type HelloRsp } from "../gen/session_pb.js";
import type { Clock, Platform, Socket } from "../platform/platform.js";
import { concat } from "../wire/bytes.js";
import { Decoder } from "../wire/decoder.js";
import { Id, encodeFrame, type Frame } from "../wire/frame.js";
import { Liveness } from "./liveness.js";
import type { ServerClock } from "./server-clock.js";

const WRITE_BYTES = 32 * 1024;
/** With this much in the socket's buffer, whatever can still be replaced or can yield stays out of it. */
const BACKLOG_BYTES = 8 * 1024;
/** A WebSocket does not say when its buffer has drained. */
const DRAIN_POLL_MS = 10;

/** What a connection asks of its session. It calls nothing once it has closed. */
export interface Owner {
  /** The socket is open and hello is on its way: time to log in or resume. */
  opened(): void;
  /** The server's hello has come, and has settled the terms. */
  greeted(): void;
  /** Any frame after hello. Throwing closes the connection. */
  frame(frame: Frame, hello: HelloRsp): void;
  /**
   * What is ready to leave on an established connection. Control always is; the other classes get
   * about `room` bytes, which is infinite for the last write, and `more` says that some are left.
   */
  outgoing(room: number): { frames: Frame[]; ackDue: boolean; more: boolean };
  /** One of the socket's own datagrams, borrowed until this returns. */
  datagram(packet: Uint8Array): void;
  /** The ack for a frame that is leaving, or 0. */
  takeAck(): number;
  /** The connection ended, other than by `close`. */
  lost(reason: EvenstepError, final: boolean): void;
}

/** Reads a clock as heartbeats state it: in whole microseconds, and never 0. */
export function micros(clock: Clock): number {
  return Math.round(clock.now() * 1000) || 1;
}

/** One socket, from dialling to its end: framing, hello, heartbeats and deadlines. */
export class Connection {
  private phase: "dialling" | "handshake" | "established" | "closed" = "dialling";
  private readonly clock: Clock;
  private readonly socket: Socket;
  private readonly decoder = new Decoder();
  private liveness: Liveness;
  private cancelTimer: (() => void) | undefined;
  private cancelPoll: (() => void) | undefined;
  private hello: HelloRsp | undefined;
  private helloLeftAt = 0;
  private control: Frame[] = [];
  private flushing = false;
  /** The heartbeat to send with the next write. It is stamped only then. */
  private heartbeat: { answer: boolean } | undefined;
  private unechoed: { timeUs: bigint; arrivedAt: number } | undefined;

  constructor(
    url: string,
    platform: Platform,
    openTimeoutMs: number,
    private readonly timeoutMs: number,
    private readonly serverClock: ServerClock,
    readonly terms: Terms,
    private readonly owner: Owner,
  ) {
    this.clock = platform.clock;
    this.liveness = new Liveness(this.clock.now() + openTimeoutMs);
    this.socket = platform.dial(url, {
      open: () => {
        this.open();
      },
      data: (bytes) => {
        this.receive(bytes);
      },
      datagram: (packet) => {
        if (this.established) owner.datagram(packet);
      },
      close: (cause) => {
        this.drop(failure("disconnected", {}, cause), false);
      },
    });
    this.arm();
  }

  get closed(): boolean {
    return this.phase === "closed";
  }

  get established(): boolean {
    return this.phase === "established";
  }

  /** Whether a heartbeat should have come by now. */
  get overdue(): boolean {
    return this.liveness.overdue(this.clock.now());
  }

  /** Sends a datagram, if the socket has its own. */
  get sendDatagram(): ((packet: Uint8Array) => void) | undefined {
    return this.socket.sendDatagram?.bind(this.socket);
  }

  /** Ends the handshake. */
  establish(hello: HelloRsp): void {
    this.phase = "established";
    this.decoder.allow(hello.maxMessageBytes);
    this.liveness.start(this.clock.now(), hello.heartbeatIntervalMs, hello.heartbeatTimeoutMs);
    this.beat(true);
    this.arm();
  }

  /** Sends a frame of module 0. */
  send(id: number, body: Uint8Array, sealed = false): void {
    this.control.push(this.terms.seal({ id, sequence: 0, sealed, body }));
    this.flushSoon();
  }

  /** Writes once the running code is done. A timer would merge more, but hidden tabs delay those. */
  flushSoon(): void {
    if (this.flushing) return;
    this.flushing = true;
    void Promise.resolve().then(() => {
      this.flushing = false;
      this.flush();
    });
  }

  /** Gives the server a few seconds to show that this connection still works. */
  probe(): void {
    if (!this.liveness.doubt(this.clock.now())) return;
    this.beat(true);
    this.arm();
  }

  /** Writes what waits, tells the server why, and closes. */
  close(reason: EvenstepError, final: boolean): void {
    const { code, key, args } = reason;
    const body = schemaCodec(CloseSchema).encode({ reason: { code, key, args }, final });
    this.control.push({ id: Id.close, sequence: 0, body });
    this.flush(Infinity);
    this.release();
  }

  private open(): void {
    if (this.phase !== "dialling") return;
    this.phase = "handshake";
    this.liveness = new Liveness(this.clock.now() + this.timeoutMs);
    this.arm();
    this.helloLeftAt = micros(this.clock);
    this.send(Id.helloReq, this.terms.helloReq);
    this.owner.opened();
  }

  private receive(bytes: Uint8Array): void {
    if (this.phase === "closed") return;
    // Read once, so that slow listeners do not count as network delay.
    const arrivedAt = micros(this.clock);
    this.liveness.heard(this.clock.now());
    this.decoder.push(bytes);
    try {
      for (let frame; !this.closed && (frame = this.decoder.next()); ) this.handle(frame, arrivedAt);
    } catch (error) {
      this.fail(error instanceof EvenstepError ? error : failure("bad_frame", {}, error));
    }
  }

  private handle(frame: Frame, arrivedAt: number): void {
    if (frame.id === Id.close) {
      const { reason, final } = fromBinary(CloseSchema, frame.body);
      this.drop(reason ? errorFromWire(reason) : failure("disconnected"), final);
    } else if (!this.hello) {
      this.greeted(frame, arrivedAt);
    } else {
      if (frame.id === Id.heartbeat) this.heardHeartbeat(frame, arrivedAt);
      this.owner.frame(frame, this.hello);
    }
  }

  private greeted(frame: Frame, arrivedAt: number): void {
    if (frame.id !== Id.helloRsp) throw failure("protocol");
    const hello = fromBinary(HelloRspSchema, frame.body);
    if (hello.version !== PROTOCOL_VERSION) {
      this.drop(failure("version"), true);
      return;
    }
    // A zero would have the timer spin.
    if (hello.heartbeatIntervalMs === 0 || hello.heartbeatTimeoutMs === 0) throw failure("protocol");
    if (!this.terms.settle(hello, frame.body)) {
      this.drop(failure("sealing_required", { cause: "the server does not seal" }), true);
      return;
    }
    this.hello = hello;
    this.serverClock.sample(arrivedAt, Number(hello.timeUs), this.helloLeftAt, 0);
    this.owner.greeted();
  }

  private heardHeartbeat(frame: Frame, arrivedAt: number): void {
    const { timeUs, echoUs, heldUs, answer } = fromBinary(HeartbeatSchema, frame.body);
    if (echoUs) this.serverClock.sample(arrivedAt, Number(timeUs), Number(echoUs), Number(heldUs));
    this.unechoed = { timeUs, arrivedAt };
    if (answer) this.beat(false);
  }

  private beat(answer: boolean): void {
    if (!this.established) return;
    this.heartbeat = { answer: answer || (this.heartbeat?.answer ?? false) };
    this.flushSoon();
  }

  private takeHeartbeat(): Frame[] {
    if (!this.heartbeat) return [];
    const now = micros(this.clock);
    const echo = this.unechoed && { echoUs: this.unechoed.timeUs, heldUs: BigInt(now - this.unechoed.arrivedAt) };
    const body = schemaCodec(HeartbeatSchema).encode({ timeUs: BigInt(now), ...echo, ...this.heartbeat });
    this.heartbeat = this.unechoed = undefined;
    this.liveness.spoke(this.clock.now());
    return [{ id: Id.heartbeat, sequence: 0, body }];
  }

  private flush(room = this.room): void {
    if (this.phase === "dialling" || this.phase === "closed") return;
    let frames = this.control;
    this.control = [];
    let ack = 0;
    if (this.established) {
      const outgoing = this.owner.outgoing(room);
      if (outgoing.more) this.flushWhenDrained(room);
      // The heartbeat goes first, so that a backlog does not count as round trip.
      frames = [...this.takeHeartbeat(), ...outgoing.frames, ...frames];
      if (frames.length === 0 && outgoing.ackDue) frames.push({ id: Id.ack, sequence: 0, body: new Uint8Array(0) });
      if (frames.length > 0) ack = this.owner.takeAck();
    }
    const bytes = concat(frames.map((frame, i) => encodeFrame(frame, i === 0 ? ack : 0)));
    for (let at = 0; at < bytes.length; at += WRITE_BYTES) this.socket.send(bytes.subarray(at, at + WRITE_BYTES));
  }

  private get room(): number {
    return BACKLOG_BYTES - (this.socket.bufferedAmount ?? 0);
  }

  private flushWhenDrained(room: number): void {
    // The socket may take this write at once.
    if (room > 0) this.flushSoon();
    else {
      this.cancelPoll ??= this.clock.after(DRAIN_POLL_MS, () => {
        this.cancelPoll = undefined;
        this.flush();
      });
    }
  }

  private arm(): void {
    this.cancelTimer?.();
    const expected = this.liveness.due;
    this.cancelTimer = this.clock.after(Math.max(0, expected - this.clock.now()), () => {
      const verdict = this.liveness.check(this.clock.now(), expected);
      if (verdict === "dead") {
        this.fail(failure("timeout"));
        return;
      }
      if (verdict === "ask") this.beat(true);
      this.arm();
    });
  }

  private fail(reason: EvenstepError): void {
    if (this.closed) return;
    this.close(reason, false);
    this.owner.lost(reason, false);
  }

  private drop(reason: EvenstepError, final: boolean): void {
    if (this.closed) return;
    this.release();
    this.owner.lost(reason, final);
  }

  private release(): void {
    if (this.closed) return;
    this.phase = "closed";
    this.cancelTimer?.();
    this.cancelPoll?.();
    this.socket.close();
  }
}
