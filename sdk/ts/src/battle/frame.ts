import type { Emitted } from "../sim/game.js";

// Each list is in the order of the module's numbers.
export const PHASES = ["waiting", "catching_up", "playing", "settling", "over"] as const;
export const STATUSES = ["predicted", "confirmed", "cancelled"] as const;
export const FATES = ["ran", "late", "excluded", "too_many", "early", "ended"] as const;
export const REFUSALS = ["not_playing", "excluded", "too_many"] as const;
export const ENDINGS = ["finished", "disputed", "aborted", "abandoned", "too_long", "shutdown", "failed"] as const;

/** `waiting` is for the others to load. In `settling` the final tick is confirmed, and the server has yet to say so. */
export type Phase = (typeof PHASES)[number];
/** Start an effect when `predicted`, reward when `confirmed`, and take the effect back when `cancelled`. */
export type Status = (typeof STATUSES)[number];
/** That a command ran, or why it never will. */
export type Fate = (typeof FATES)[number];
export type Refusal = (typeof REFUSALS)[number];
export type Ending = (typeof ENDINGS)[number];

/** Each event comes once as predicted, and once more as confirmed or cancelled, with the same `key`. */
export type BattleEvent<Event> = Emitted<Event> & { status: Status; key: string };

export function eventKey({ tick, hash, ordinal }: Emitted<unknown>["id"]): string {
  return `${tick}/${hash.toString(16)}/${ordinal}`;
}

/** What to draw. Only read its states: frames share them until they change. */
export interface Frame<State, Event> {
  readonly phase: Phase;
  /** How much of catching up is done, from 0 to 1. */
  readonly progress: number;
  /** How many ticks `current` has been through. */
  readonly tick: number;
  readonly previous: State;
  readonly current: State;
  /** How far to draw from `previous` to `current`, from 0 to 1. */
  readonly blend: number;
  /** Only if this frame rolled back: one tick as it was shown and as it is now, for a `Smoother`. */
  readonly correction: { readonly mispredicted: State; readonly corrected: State } | undefined;
  /** All since the last frame. After catching up or a hidden tab, some are old news: see `id.tick`. */
  readonly events: readonly BattleEvent<Event>[];
  readonly notices: readonly Notice[];
}

/** A command was taken, and exactly one notice with this id will tell its fate; or it was refused. */
export type Receipt = { id: number; refusal?: undefined } | { id?: undefined; refusal: Refusal };

export interface Notice {
  readonly id: number;
  readonly kind: number;
  readonly fate: Fate;
  /** The tick that it ran on, if it did. */
  readonly tick: number;
}

/** The server's word on a match. A finished one has its final event, and the hash of its last state. */
export type Outcome<Event> =
  | { readonly ending: "finished"; readonly ticks: number; readonly result: Event; readonly hash: bigint }
  | { readonly ending: Exclude<Ending, "finished">; readonly ticks: number; readonly result?: undefined; readonly hash?: undefined };

/** Counts are of ticks unless they say otherwise. */
export interface Stats {
  /** How many rollbacks there were, how many ticks they ran again, and how many the newest did. */
  readonly rollbacks: number;
  readonly resimulated: number;
  readonly lastRollback: number;
  /** The most unconfirmed ticks that were ever on display. */
  readonly maxPrediction: number;
  readonly confirmed: number;
  readonly displayed: number;
  /** This client's newest confirmed hash, of the state after `hashTicks` ticks. */
  readonly hash: bigint;
  readonly hashTicks: number;
  /** For how long the display stood still for want of confirmed ticks. */
  readonly frozen: number;
  /** How many inputs were given, and how many ticks closed without one. */
  readonly inputs: number;
  readonly late: number;
  /** The mean time by which inputs came early to the server. */
  readonly lead: number;
  /** The present depth of prediction, and input delay. */
  readonly prediction: number;
  readonly delay: number;
  readonly commandsRun: number;
  readonly commandsDropped: number;
  /** How many messages from the server made no sense. */
  readonly malformed: number;
  /** How many times the server replaced a wrong state. */
  readonly resyncs: number;
}
