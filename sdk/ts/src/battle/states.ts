import { SimError } from "../sim/errors.js";
import { Moment, type Position } from "./core.js";
import type { Frame } from "./frame.js";

interface Source<State> {
  readonly position: Position;
  state(moment: number): State | undefined;
}

export type Shown<State> = Pick<Frame<State, unknown>, "tick" | "previous" | "current" | "correction">;

/** Decodes each state once: an ordinary tick costs one, and a frame between ticks none. */
export class States<State> {
  private live: { at: Position; state: State };
  private last: { at: Position; shown: Shown<State> };

  constructor(private readonly core: Source<State>) {
    const [at, state] = [core.position, this.need(Moment.current)];
    this.live = { at, state };
    this.last = { at, shown: { tick: at.tick, previous: state, current: state, correction: undefined } };
  }

  /** What was last shown. */
  get shown(): Shown<State> {
    return this.last.shown;
  }

  current(): State {
    const at = this.core.position;
    if (!same(at, this.live.at)) this.live = { at, state: this.need(Moment.current) };
    return this.live.state;
  }

  /** Returns the states after a step that began at `from`. */
  show(from: Position): Shown<State> {
    const { at: was, shown } = this.last;
    const at = this.core.position;
    if (same(at, was)) return shown;
    const [ticks, rolledBack] = [at.tick - was.tick, at.rollbacks !== was.rollbacks];
    const current = this.current();
    const previous = ticks === 1 && !rolledBack ? shown.current : this.need(Moment.previous);
    this.last = { at, shown: { tick: at.tick, previous, current, correction: undefined } };
    // There is no jump to hide from a state that nobody saw.
    if (!rolledBack || !same(from, was)) return this.last.shown;
    const corrected = ticks === 0 ? current : ticks === 1 ? previous : this.core.state(Moment.corrected);
    return corrected === undefined ? this.last.shown : { ...this.last.shown, correction: { mispredicted: shown.current, corrected } };
  }

  private need(moment: number): State {
    const state = this.core.state(moment);
    if (state === undefined) throw new SimError("malformed", "the module gave no state");
    return state;
  }
}

function same(a: Position, b: Position): boolean {
  return a.tick === b.tick && a.rollbacks === b.rollbacks;
}
