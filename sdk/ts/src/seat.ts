import type { CallOptions } from "./calls.js";
import { Codes, EvenstepError, failure } from "./errors.js";
import { RoomLeaveReq } from "./gen/room_evenstep.js";
import type { Seat as SeatMessage } from "./gen/room_pb.js";
import type { NotifyType, RequestType, ViewType } from "./message.js";
import { updateView, viewBytes, type Fields } from "./wire/view.js";

/** One membership of one room. The same object lasts through resumes and resyncs. */
export interface Seat {
  readonly number: number;
  readonly roomId: string;
  readonly kind: string;
  /** Empty unless the room is private. */
  readonly inviteCode: string;
  /** As `Client.call`, to the room. Once the seat has ended it fails as `no_seat`. */
  call<Init, Rsp>(type: RequestType<Init, Rsp>, init: NoInfer<Init>, options?: CallOptions): Promise<Rsp>;
  /** As `Client.send`, to the room. Once the seat has ended it throws `no_seat`. */
  send<Init>(type: NotifyType<unknown, Init>, init: NoInfer<Init>): void;
  /** Gives up the seat. It does nothing if the seat has ended. */
  leave(options?: CallOptions): Promise<void>;
  /** The newest value of a view: undefined until one arrives, also after a resync. Do not change it. */
  view<T>(type: ViewType<T>): T | undefined;
}

/** How a seat reaches the server. Seat 0 is the session itself. */
export interface Route {
  call<Init, Rsp>(seat: number, type: RequestType<Init, Rsp>, init: Init, options?: CallOptions): Promise<Rsp>;
  send<Init>(seat: number, type: NotifyType<unknown, Init>, init: Init): void;
  /** The seat has ended. */
  forget(seat: number): void;
}

/** A seat, with the parts that only the client uses. */
export class HeldSeat implements Seat {
  readonly number: number;
  readonly roomId: string;
  readonly kind: string;
  readonly inviteCode: string;
  ended = false;
  private readonly views = new Map<number, { fields: Fields; sealed: boolean; type?: unknown; value?: unknown }>();

  constructor(
    seat: SeatMessage,
    private readonly route: Route,
  ) {
    this.number = Number(seat.number);
    this.roomId = seat.roomId;
    this.kind = seat.kind;
    this.inviteCode = seat.inviteCode;
  }

  call<Init, Rsp>(type: RequestType<Init, Rsp>, init: Init, options?: CallOptions): Promise<Rsp> {
    return this.ended ? Promise.reject(failure("no_seat")) : this.route.call(this.number, type, init, options);
  }

  send<Init>(type: NotifyType<unknown, Init>, init: Init): void {
    if (this.ended) throw failure("no_seat");
    this.route.send(this.number, type, init);
  }

  async leave(options?: CallOptions): Promise<void> {
    if (this.ended) return;
    try {
      await this.route.call(0, RoomLeaveReq, { seat: BigInt(this.number) }, options);
    } catch (error) {
      // The room ended the seat first, which is as good.
      if (!(error instanceof EvenstepError && error.code === Codes.no_seat)) throw error;
    }
  }

  view<T>(type: ViewType<T>): T | undefined {
    const view = this.views.get(type.id);
    if (type.options.sealed && !view?.sealed) return undefined;
    if (view && view.type !== type) {
      view.value = type.decode(viewBytes(view.fields));
      view.type = type;
    }
    return view?.value as T | undefined;
  }

  /** A bad update drops the view: changes on top of it would show a state that the room never had. */
  updateView(id: number, update: Uint8Array, sealed: boolean): void {
    const before = this.views.get(id);
    const whole = update[0] === 0;
    this.views.delete(id);
    this.views.set(id, { fields: updateView(before?.fields, update), sealed: sealed && (whole || !!before?.sealed) });
  }

  /** Whether every update that the view is made of was sealed. */
  isSealed(id: number): boolean {
    return this.views.get(id)?.sealed ?? false;
  }

  dropView(id: number): void {
    this.views.delete(id);
  }

  dropViews(): void {
    this.views.clear();
  }
}
