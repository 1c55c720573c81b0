import type { EvenstepError } from "./errors.js";
import { Listeners } from "./listeners.js";
import type { Seat } from "./seat.js";

export type State = "idle" | "connecting" | "connected" | "resuming" | "closed";

/** The arguments of each event's listeners. */
export interface Events {
  /** `resuming` and `closed` come with a reason. */
  state: [state: State, reason: EvenstepError | undefined];
  /** A connection, or an attempt at one, failed. The next attempt starts after the delay. */
  retry: [reason: EvenstepError, delayMs: number];
  /** Messages may have been lost in both directions. Fetch again what is not in a view. */
  resync: [];
  /** The server refused a notify with this id. */
  refused: [error: EvenstepError, id: number, seat: Seat | undefined];
  /** The hook for localisation: an argument or logic error, for a call, for a notify, or as the reason for closing. */
  showError: [error: EvenstepError];
  /** A seat began, or a login found it still held. */
  joined: [seat: Seat];
  left: [seat: Seat, reason: EvenstepError];
  /** A listener, a codec, the storage or the token function failed. Unheard, it goes to the console. */
  error: [error: unknown];
}

export type EventListeners = { readonly [E in keyof Events]: Listeners<Events[E]> };

/** Passes on what the player should be told. */
export function show(events: EventListeners, error: EvenstepError): void {
  if (error.type !== "system") events.showError.emit(error);
}

/** Makes a client's listeners, and the function through which failures reach the game. */
export function createEvents(log: (error: unknown) => void): [EventListeners, (error: unknown) => void] {
  const error = new Listeners<Events["error"]>(log);
  const report = (thrown: unknown) => {
    if (error.empty) log(thrown);
    else error.emit(thrown);
  };
  const events: EventListeners = {
    state: new Listeners(report),
    retry: new Listeners(report),
    resync: new Listeners(report),
    refused: new Listeners(report),
    showError: new Listeners(report),
    joined: new Listeners(report),
    left: new Listeners(report),
    error,
  };
  return [events, report];
}
