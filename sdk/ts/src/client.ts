import { wishesOf, type BodyOptions } from "./bodies/terms.js";
import type { Download } from "./bulk/download.js";
import type { Source } from "./bulk/source.js";
import { upload, type TransferOptions } from "./bulk/upload.js";
import { Calls, type CallOptions, type Signal } from "./calls.js";
import { failure, hex, type EvenstepError } from "./errors.js";
import { createEvents, show, type EventListeners, type Events, type State } from "./events.js";
import { RoomCreateReq, RoomJoinReq, RoomListReq } from "./gen/room_evenstep.js";
import type { Seat as SeatMessage } from "./gen/room_pb.js";
import { checkBulk, checkDirection, packetOf, type Args, type MessageOptions, type NotifyType, type RequestType, type ViewType } from "./message.js";
import type { Clock, Platform } from "./platform/platform.js";
import type { DropReason, Quality } from "./quality.js";
import { Router, decodeBody, decodeError } from "./router.js";
import type { Route, Seat } from "./seat.js";
import { micros } from "./session/connection.js";
import { Credentials, type Token } from "./session/credentials.js";
import { ServerClock } from "./session/server-clock.js";
import { Session, type SessionConfig } from "./session/session.js";
import { schemaVersion } from "./version.js";
import { isNumbered, type Packet } from "./wire/frame.js";

const DEFAULT_CONNECT_TIMEOUT_MS = 10_000;
/** Of a listing. The server's rate limit allows twice as many at once. */
const MAX_PAGES = 10;

export interface ClientOptions extends Partial<Platform>, BodyOptions {
  /** The server, or several addresses of it. After a failed attempt the next one is tried. */
  url: string | readonly string[];
  /** What to log in with. Without it the stored credential is used, or else a new guest is made. */
  token?: Token | undefined;
  /** The schema version that the client states. The default is that of the generated code that the game imports. */
  version?: number | undefined;
  /** Where the credential is stored. The default is `evenstep:` and the first URL. */
  storageKey?: string | undefined;
  /** How long one attempt may take to open its socket, and as long again to log in. The default is 10,000. */
  connectTimeoutMs?: number | undefined;
  /** Keeps realtime and soft messages on the control connection. */
  noLane?: boolean | undefined;
}

/** A room by invite code or id, or any open room of a kind. */
export type JoinOptions = ({ inviteCode: string } | { roomId: string } | { kind: string }) & { args?: Args };

export interface RoomOptions {
  kind: string;
  /** Leaves the room out of lists; others join it by the seat's invite code. */
  private?: boolean;
  roomArgs?: Args;
  joinArgs?: Args;
}

export interface RoomInfo {
  readonly id: string;
  readonly kind: string;
  readonly label: string;
  readonly members: number;
  readonly capacity: number;
  readonly locked: boolean;
}

/** Leaves out what the protobuf runtime adds. */
function roomInfo({ id, kind, label, members, capacity, locked }: RoomInfo): RoomInfo {
  return { id, kind, label, members, capacity, locked };
}

function copyOf(packet: Packet): Packet {
  return { ...packet, body: new Uint8Array(packet.body) };
}

/** A player's link to a server. It resumes by itself until it is closed or refused for good. */
export class Client {
  /** @internal Hands an error to the `error` listeners or, if there are none, to the log. */
  readonly report: (error: unknown) => void;
  private readonly config: SessionConfig;
  private readonly events: EventListeners;
  private readonly calls: Calls;
  private readonly router: Router;
  private status: { state: State; reason?: EvenstepError | undefined } = { state: "idle" };
  private readonly drops: Partial<Record<DropReason, number>> = {};
  private readonly downloads = new Map<number, (description: Args, body: Download) => unknown>();
  private user: string | undefined;
  private serverSchema = 0;
  private session: Session | undefined;
  private stopWaking: (() => void) | undefined;
  /** The calls of `connect` that wait. */
  private readonly connecting = new Set<(outcome: { error: unknown } | undefined) => void>();

  private readonly route: Route = {
    send: (seat, type, init) => {
      this.post({ ...packetOf(type, init), seat }, type.options);
    },
    call: (seat, type, init, options = {}) => {
      if (!type.options.idempotent) return this.callOnce(seat, type, () => packetOf(type, init), options);
      const session = this.session;
      // The caller may change `init` before a retry.
      let packet: Packet | undefined;
      const encode = () => (packet ??= copyOf(packetOf(type, init)));
      return this.calls.retrying((left) => this.callOnce(seat, type, encode, left), options, this.config.random, () => this.session === session);
    },
    forget: (seat) => {
      this.session?.forgetSeat(seat);
    },
  };

  constructor(options: ClientOptions & Platform) {
    const { url, token, storage, storageKey, random = Math.random, logError = () => undefined } = options;
    const urls = typeof url === "string" ? [url] : [...url];
    if (!urls[0]) throw new TypeError('url is empty; give the address of the server, such as "wss://example.com"');
    if (options.version !== undefined && options.version !== options.version >>> 0) {
      throw new RangeError(`version is ${options.version}; give the schema's version, a whole number, or leave it out`);
    }
    [this.events, this.report] = createEvents(logError);
    this.calls = new Calls(options.clock);
    this.router = new Router(this.calls, this.route, this.events, this.report);
    this.config = {
      urls,
      random,
      platform: options,
      connectTimeoutMs: options.connectTimeoutMs ?? DEFAULT_CONNECT_TIMEOUT_MS,
      lane: !options.noLane,
      version: () => options.version ?? schemaVersion(),
      instance: Uint8Array.from({ length: 16 }, () => random() * 256),
      credentials: new Credentials(token, storage, storageKey ?? `evenstep:${urls[0]}`, this.report),
      serverClock: new ServerClock(),
      wishes: wishesOf(options),
      dropped: (reason) => {
        this.drops[reason] = (this.drops[reason] ?? 0) + 1;
      },
    };
  }

  get state(): State {
    return this.status.state;
  }

  /** Why the client is resuming or closed. */
  get reason(): EvenstepError | undefined {
    return this.status.reason;
  }

  /** Who logged in last. */
  get userId(): string | undefined {
    return this.user;
  }

  /** The server's schema version as of the last login, or 0. */
  get serverVersion(): number {
    return this.serverSchema;
  }

  /** Whether the server is new enough for messages of this type. */
  supports(type: { readonly options: Readonly<MessageOptions> }): boolean {
    return (type.options.since ?? 0) <= this.serverSchema;
  }

  /** The seats that the player holds. */
  get seats(): Seat[] {
    return [...this.router.seats.values()];
  }

  /** The newest round-trip time in milliseconds, or 0 before the server has been reached. */
  get rttMs(): number {
    return (this.config.serverClock.roundTrip ?? 0) / 1000;
  }

  /** How the link is doing now. */
  get quality(): Quality {
    return this.session?.quality ?? { rttMs: this.rttMs, loss: 0, lane: false, weak: true };
  }

  /** How many datagrams, and realtime or soft messages, this client has dropped, by reason. */
  get dropped(): Partial<Record<DropReason, number>> {
    return { ...this.drops };
  }

  /** The platform's clock and timers. An entity's pose is asked for on it. */
  get clock(): Clock {
    return this.config.platform.clock;
  }

  /** The server's clock in milliseconds since the Unix epoch; the local one until the server has been reached. */
  serverTimeMs(): number {
    const time = this.config.serverClock.read(micros(this.config.platform.clock));
    return time === undefined ? Date.now() : time / 1000;
  }

  /**
   * Logs in, and keeps trying until the server refuses for good, the signal aborts or `close` is
   * called. A closed client may connect again.
   */
  async connect({ signal }: { signal?: Signal | undefined } = {}): Promise<void> {
    if (signal?.aborted) throw signal.reason;
    if (this.state === "connected") return;
    const outcome = await new Promise<{ error: unknown } | undefined>((resolve) => {
      const settle: typeof resolve = (result) => {
        this.connecting.delete(settle);
        signal?.removeEventListener("abort", abort);
        resolve(result);
      };
      const abort = () => {
        settle({ error: signal?.reason });
        if (this.state === "connecting" && this.connecting.size === 0) this.end(failure("disconnected"), false);
      };
      this.connecting.add(settle);
      signal?.addEventListener("abort", abort);
      if (!this.session) this.begin();
    });
    if (outcome) throw outcome.error;
  }

  /** Logs out and gives up every seat. To keep them, as over a reload, do not call it. */
  close(): void {
    if (this.state !== "closed") this.end(failure("logged_out"), true);
  }

  /** Retries at once if disconnected. If connected, drops the connection unless the server answers soon. */
  wake(): void {
    this.session?.wake();
  }

  /** Deletes the credential, so that the next login uses `token` or makes a new guest. */
  forgetCredential(): void {
    this.config.credentials.forget();
  }

  /**
   * Sends a request and returns its response. Once the request is accepted, a deadline, an abort,
   * a resync or the end of the session rejects as `outcome_unknown`.
   */
  call<Init, Rsp>(type: RequestType<Init, Rsp>, init: NoInfer<Init>, options?: CallOptions): Promise<Rsp> {
    return this.route.call(0, type, init, options);
  }

  /** Queues a notify by its class, also while resuming, or throws `queue_full`, `too_large`, `too_many_keys` or `no_session`. */
  send<Init>(type: NotifyType<unknown, Init>, init: NoInfer<Init>): void {
    this.route.send(0, type, init);
  }

  /** Listens until the result is called. Do it before `connect`, so that nothing is missed. */
  on<E extends keyof Events>(event: E, listener: (...args: Events[E]) => unknown): () => void;
  on<T>(type: ViewType<T>, listener: (view: T, seat: Seat) => unknown): () => void;
  on<T>(type: NotifyType<T, never>, listener: (message: T, seat: Seat | undefined) => unknown): () => void;
  on(what: keyof Events | ViewType<unknown> | NotifyType<unknown, never>, listener: (...args: never) => unknown) {
    const untyped = listener as (...args: unknown[]) => unknown;
    return typeof what === "string" ? this.events[what].add(untyped) : this.router.subscribe(what, untyped);
  }

  /**
   * Streams bytes to the server, described by a bulk notify. It resolves, through reconnects, once
   * the server has checked them and its handler has returned. A fifth at once waits its turn.
   */
  async transfer<Init>(type: NotifyType<unknown, Init>, init: NoInfer<Init>, source: Source, options: TransferOptions = {}): Promise<void> {
    checkBulk(type);
    checkDirection(type, "toServer");
    if (!this.session) throw failure("no_session");
    await upload(this.session.transfers, type.args(init), source, options);
  }

  /**
   * Handles the downloads that a bulk notify describes, in place of any earlier handler, until the
   * result is called. An `EvenstepError` that it throws goes to the server; any other as `internal`.
   */
  onBulk<T>(type: NotifyType<T, never>, handler: (message: T, body: Download) => unknown): () => void {
    checkBulk(type);
    const handle = (description: Args, body: Download) => {
      checkDirection(type, "toClient");
      return handler(decodeBody(description, type), body);
    };
    this.downloads.set(type.id, handle);
    return () => {
      if (this.downloads.get(type.id) === handle) this.downloads.delete(type.id);
    };
  }

  /** Takes a seat, or returns the one that the player already has there. */
  async join(target: JoinOptions, options?: CallOptions): Promise<Seat> {
    return this.held((await this.call(RoomJoinReq, target, options)).seat);
  }

  /** Opens a room and takes its first seat. */
  async createRoom(room: RoomOptions, options?: CallOptions): Promise<Seat> {
    return this.held((await this.call(RoomCreateReq, room, options)).seat);
  }

  /** Lists the oldest 1,000 public rooms of a kind, oldest first. The deadline applies to each page. */
  async listRooms(kind: string, options?: CallOptions): Promise<RoomInfo[]> {
    const rooms: RoomInfo[] = [];
    let after = BigInt(0);
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await this.call(RoomListReq, { kind, after }, options);
      rooms.push(...page.rooms.map(roomInfo));
      after = page.next;
      if (!after) break;
    }
    return rooms;
  }

  private async callOnce<Rsp>(seat: number, type: RequestType<never, Rsp>, encode: () => Packet, options: CallOptions): Promise<Rsp> {
    const response = await this.calls.start((call) => {
      this.post({ ...encode(), seat, call }, type.options);
    }, options);
    if ((type.options.sealed || type.options.responseSealed) && !response.sealed) {
      throw failure("outcome_unknown", {}, failure("sealing_required"));
    }
    if (!response.error) return decodeBody(response, type.response);
    const reason = decodeError(response);
    if (!options.quiet) show(this.events, reason);
    throw reason;
  }

  private held(message: SeatMessage | undefined): Seat {
    const seat = this.router.seats.get(Number(message?.number));
    if (!seat) throw failure("no_seat");
    return seat;
  }

  private post(message: Packet, { compression }: MessageOptions): void {
    if (!isNumbered(message.id)) throw new RangeError(`${hex(message.id)} is in module 0, which is Evenstep's own`);
    if (!this.session) throw failure("no_session");
    this.session.send(message, compression);
  }

  private begin(): void {
    const session: Session = new Session(this.config, {
      established: (userId, afresh) => {
        this.serverSchema = session.serverVersion;
        this.established(userId, afresh?.seats);
      },
      message: (message) => {
        this.router.deliver(message);
      },
      unreadable: (message, reason) => {
        this.router.unreadable(message, reason);
      },
      download: (description, body) => {
        const handle = this.downloads.get(description.id);
        if (!handle) throw failure("unknown_message", { id: hex(description.id) });
        return handle(description, body);
      },
      holds: (seat) => this.router.seats.has(seat),
      retrying: (reason, delayMs) => {
        if (this.state === "connected") this.enter("resuming", reason)();
        if (this.session === session) this.events.retry.emit(reason, delayMs);
      },
      ended: (reason) => {
        this.end(reason, false);
        show(this.events, reason);
      },
      error: this.report,
    });
    this.session = session;
    this.stopWaking = this.config.platform.wakeSignal?.(() => {
      this.wake();
    });
    this.enter("connecting")();
    if (this.session === session) session.start();
  }

  private established(userId: string, seats: readonly SeatMessage[] | undefined): void {
    const resync = seats && this.state === "resuming";
    this.user = userId;
    if (resync) this.calls.abandonAll();
    const seatNews = seats ? this.router.resetSeats(seats, failure("expired")) : [];
    for (const settle of this.connecting) settle(undefined);
    const announce = this.enter("connected");
    const status = this.status;
    // Any listener may close the client, which makes the news after it stale.
    announce();
    if (resync && this.status === status) this.events.resync.emit();
    for (const tell of seatNews) tell();
  }

  private end(reason: EvenstepError, logOut: boolean): void {
    this.session?.stop(reason, logOut);
    this.stopWaking?.();
    this.session = this.stopWaking = undefined;
    this.calls.abandonAll(reason);
    for (const settle of this.connecting) settle({ error: reason });
    const seatNews = this.router.resetSeats([], reason);
    const announce = this.enter("closed", reason);
    for (const tell of seatNews) tell();
    announce();
  }

  /** Changes the state, and returns a function that announces it unless it has changed again. */
  private enter(state: State, reason?: EvenstepError): () => void {
    const status = (this.status = { state, reason });
    return () => {
      if (this.status === status) this.events.state.emit(state, reason);
    };
  }
}
