import { fromBinary } from "@bufbuild/protobuf";
import type { Calls } from "./calls.js";
import { errorFromWire, failure, hex, type EvenstepError } from "./errors.js";
import { show, type EventListeners } from "./events.js";
import { ErrorSchema } from "./gen/error_pb.js";
import { RoomJoined, RoomLeft } from "./gen/room_evenstep.js";
import type { Seat as SeatMessage } from "./gen/room_pb.js";
import { Listeners } from "./listeners.js";
import { checkDirection, type NotifyType, type ViewType } from "./message.js";
import { HeldSeat, type Route, type Seat } from "./seat.js";
import { Kind, kindOf, type Packet } from "./wire/frame.js";

/** Keeps the seats, and hands each incoming message to its call, seat or listeners. */
export class Router {
  readonly seats = new Map<number, HeldSeat>();
  /** A listener may close the client before a seat is announced; then its end is no news either. */
  private readonly announced = new WeakSet<Seat>();
  private readonly subscriptions = new Map<number, Listeners<[Packet, HeldSeat | undefined]>>();

  constructor(
    private readonly calls: Calls,
    private readonly route: Route,
    private readonly events: EventListeners,
    private readonly report: (error: unknown) => void,
  ) {}

  subscribe<T>(type: NotifyType<T, never> | ViewType<T>, listener: (message: T, seat?: Seat) => unknown): () => void {
    const listeners = this.subscriptions.get(type.id) ?? new Listeners(this.report);
    this.subscriptions.set(type.id, listeners);
    return listeners.add((packet, seat) => {
      checkDirection(type, "toClient");
      const sealed = type.kind === "notify" ? packet.sealed : seat?.isSealed(type.id);
      if (type.options.sealed && !sealed) throw failure("sealing_required", { id: hex(type.id) });
      if (type.kind === "notify") return listener(decodeBody(packet, type), seat);
      const view = decodeBody(packet, { decode: () => seat?.view(type) });
      return view === undefined ? undefined : listener(view, seat);
    });
  }

  /** A message that cannot be decoded is reported. Closing would not help: it would come again. */
  deliver(message: Packet): void {
    try {
      if (kindOf(message.id) === Kind.response) this.calls.answer(message);
      else this.push(message);
    } catch (error) {
      this.report(error);
    }
  }

  /** Takes a message whose body was refused. A view is dropped, as after any bad update. */
  unreadable(message: Packet, reason: EvenstepError): void {
    if (kindOf(message.id) === Kind.sync) this.seats.get(message.seat ?? 0)?.dropView(message.id);
    if (kindOf(message.id) === Kind.response) this.calls.abandon(message, reason);
    else this.report(reason);
  }

  /**
   * Makes the seats those listed, without views; the others end for `reason`. It returns the
   * announcements, so that the caller can finish changing state before any listener runs.
   */
  resetSeats(listed: readonly SeatMessage[], reason: EvenstepError): (() => void)[] {
    // A server that has restarted counts its seats from 1 again, so the number alone proves nothing.
    const rooms = new Map(listed.map((seat) => [Number(seat.number), seat.roomId]));
    for (const seat of this.seats.values()) seat.dropViews();
    const gone = [...this.seats.values()].filter((seat) => rooms.get(seat.number) !== seat.roomId);
    return [...gone.map((seat) => this.remove(seat, reason)), ...listed.map((seat) => this.add(seat))];
  }

  private push(message: Packet): void {
    const seat = this.seats.get(message.seat ?? 0);
    if (message.error) {
      const reason = decodeError(message);
      this.events.refused.emit(reason, message.id, seat);
      show(this.events, reason);
    } else if (message.id === RoomJoined.id) {
      const joined = decodeBody(message, RoomJoined).seat;
      if (joined) this.add(joined)();
    } else if (message.id === RoomLeft.id) {
      const left = decodeBody(message, RoomLeft);
      const ended = this.seats.get(Number(left.seat));
      if (ended) this.remove(ended, left.reason ? errorFromWire(left.reason) : failure("left"))();
    } else if (seat || !message.seat) {
      if (kindOf(message.id) === Kind.sync) {
        decodeBody(message, { decode: (body) => seat?.updateView(message.id, body, message.sealed ?? false) });
      }
      this.subscriptions.get(message.id)?.emit(message, seat);
    }
  }

  private add(message: SeatMessage): () => void {
    const known = this.seats.has(Number(message.number));
    const seat = new HeldSeat(message, this.route);
    if (!known) this.seats.set(seat.number, seat);
    return () => {
      if (known || seat.ended) return;
      this.announced.add(seat);
      this.events.joined.emit(seat);
    };
  }

  private remove(seat: HeldSeat, reason: EvenstepError): () => void {
    this.seats.delete(seat.number);
    seat.ended = true;
    this.route.forget(seat.number);
    return () => {
      if (this.announced.has(seat)) this.events.left.emit(seat, reason);
    };
  }
}

/** Decodes a message, or throws `bad_body` with its id. */
export function decodeBody<T>(message: Packet, codec: { decode(body: Uint8Array): T }): T {
  try {
    return codec.decode(message.body);
  } catch (cause) {
    throw failure("bad_body", { id: hex(message.id) }, cause);
  }
}

/** Decodes a message that has the error mark. */
export function decodeError(message: Packet): EvenstepError {
  return errorFromWire(decodeBody(message, { decode: (body) => fromBinary(ErrorSchema, body) }));
}
