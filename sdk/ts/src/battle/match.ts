import { failure } from "../errors.js";
import type { Clock } from "../platform/platform.js";
import type { Seat } from "../seat.js";
import { SimError } from "../sim/errors.js";
import type { Setup } from "../sim/machine.js";
import { Backlog } from "./backlog.js";
import type { Core, Tuning } from "./core.js";
import type { Frame, Outcome, Receipt, Stats } from "./frame.js";
import type { Recording } from "./recording.js";
import { States, type Shown } from "./states.js";
import { Uplink, giveUp } from "./uplink.js";

export interface MatchOptions extends Tuning {
  /** How many events and notices may wait for `frame` before the match waits for it too. The default is 65,536. */
  maxBacklog?: number | undefined;
}

/** This client's part in one battle. It lasts through reconnects, and goes on by itself while `frame` is not called. */
export interface Match<State, Input, Event> {
  /** Its `roomId` is the match's id. There is none offline. */
  readonly seat: Seat | undefined;
  /** This player's index among the simulation's, or -1 for a spectator. */
  readonly place: number;
  readonly setup: Required<Setup>;
  readonly tickRate: number;
  readonly stats: Stats;
  /** Rejects with the simulation's error, or with why the seat ended before the server's word came. */
  readonly outcome: Promise<Outcome<Event>>;
  /** Runs just before the input of each tick is taken, with the state on display. It returns what is held, and may call `command`. */
  poll: ((tick: number, state: State) => Input) | undefined;
  /** Moves the match to the present, and returns what to draw. Call it from the render loop until the phase is `over`. */
  frame(): Frame<State, Event>;
  /** Sets the stick and the buttons for the coming ticks. A press that may be over before a tick takes it should be a command. */
  setHeld(held: Input): void;
  /** Gives a command, with up to four integers, for the next tick. */
  command(kind: number, ...args: (number | bigint)[]): Receipt;
  /** Hands the frames that the match makes by itself to `onFrame`, with their events and notices, and returns `outcome`. It is all that a bot needs. */
  play(onFrame?: (frame: Frame<State, Event>) => void): Promise<Outcome<Event>>;
  /** This player's own replay so far, with the states that the server found wrong. A clean match or a spectator has none. */
  replay(): Uint8Array | undefined;
  /** Gives the match up at once. */
  leave(): void;
}

export interface Host {
  readonly clock: Clock;
  /** Takes what the game's own callbacks throw. */
  readonly report: (error: unknown) => void;
}

const MAX_BACKLOG = 65_536;
/** Without a frame for two ticks, or for this long if that is more, the match takes over. */
const IDLE_MS = 50;

/** A match, with the parts that only the SDK uses. */
export class RunningMatch<State, Input, Event> implements Match<State, Input, Event> {
  readonly place: number;
  readonly setup: Required<Setup>;
  readonly tickRate: number;
  readonly outcome: Promise<Outcome<Event>>;
  poll: ((tick: number, state: State) => Input) | undefined;

  private readonly states: States<State>;
  private readonly uplink: Uplink | undefined;
  private readonly born: number;
  private standing: Pick<Frame<State, Event>, "phase" | "progress" | "blend"> = { phase: "waiting", progress: 1, blend: 1 };
  private figures: Stats;
  private readonly backlog = new Backlog<Event>();
  private onFrame: ((frame: Frame<State, Event>) => void) | undefined;
  private settle: (result: { outcome: Outcome<Event> } | { error: unknown }) => void = () => undefined;
  private left: unknown;
  private stepping = false;
  private framedAt = -Infinity;
  private steppedAt = -Infinity;
  private stopTimer: (() => void) | undefined;

  constructor(
    private readonly core: Core<State, Input, Event>,
    readonly seat: Seat | undefined,
    private readonly host: Host,
    private readonly maxBacklog = MAX_BACKLOG,
    private readonly recording?: Recording,
  ) {
    this.place = core.place;
    this.setup = core.setup;
    this.tickRate = core.tickRate;
    this.states = new States(core);
    this.uplink = seat && new Uplink(seat);
    this.born = host.clock.now();
    this.figures = core.summary().stats;
    this.outcome = new Promise<Parameters<typeof this.settle>[0]>((resolve) => (this.settle = resolve)).then((result) => {
      if ("error" in result) throw result.error;
      return result.outcome;
    });
    this.outcome.catch(() => undefined); // a game need not wait for it
  }

  get stats(): Stats {
    this.guard(() => (this.figures = this.core.summary().stats));
    return this.figures;
  }

  frame(): Frame<State, Event> {
    if (this.stepping) throw new Error("frame() cannot be called from poll");
    this.framedAt = this.host.clock.now();
    return this.take(this.step(true));
  }

  setHeld(held: Input): void {
    this.guardCall(() => this.core.hold(held));
  }

  command(kind: number, ...args: (number | bigint)[]): Receipt {
    const receipt = this.guardCall(() => this.core.command(kind, args)) ?? { refusal: "not_playing" };
    if (receipt.id !== undefined) this.backlog.gave(receipt.id, kind);
    return receipt;
  }

  play(onFrame: (frame: Frame<State, Event>) => void = () => undefined): Promise<Outcome<Event>> {
    this.onFrame = onFrame;
    if (this.over) this.hand(this.states.shown);
    return this.outcome;
  }

  replay(): Uint8Array | undefined {
    return this.recording?.replay();
  }

  leave(): void {
    giveUp(this.seat);
    this.end(failure("left"));
  }

  /** From now on the match goes on by itself. Its first step tells the server that this client has loaded. */
  start(): void {
    if (this.over) return;
    const wait = Math.max(this.untilIdle(), 500 / this.tickRate);
    this.stopTimer = this.host.clock.after(wait, () => {
      this.goOn();
      this.start();
    });
  }

  /** A hidden tab's timers are throttled, but its messages are not. */
  receive(message: Uint8Array): void {
    this.guard(() => this.core.receive(message));
    if (this.stopTimer && this.host.clock.now() - this.steppedAt >= 250 / this.tickRate) this.goOn();
  }

  /** The seat has ended. The ticks that have come are still played out. */
  end(reason: unknown): void {
    this.left ??= reason;
    this.guard(() => this.core.close());
    if (this.stopTimer) this.goOn();
  }

  /** Ends the match here and now. */
  finish(result: Parameters<typeof this.settle>[0]): void {
    this.standing = { phase: "over", progress: 1, blend: 1 };
    this.stopTimer?.();
    this.recording?.drop();
    this.backlog.abandon();
    this.core.free();
    this.settle(result);
  }

  private get over(): boolean {
    return this.standing.phase === "over";
  }

  private untilIdle(): number {
    return this.framedAt + Math.max(IDLE_MS, 2000 / this.tickRate) - this.host.clock.now();
  }

  private goOn(): void {
    if (this.over || this.stepping || this.untilIdle() > 0) return;
    if (this.onFrame) this.hand(this.step(true));
    else if (this.backlog.size < this.maxBacklog) this.step(false);
  }

  private hand(shown: Shown<State>): void {
    try {
      this.onFrame?.(this.take(shown));
    } catch (error) {
      this.host.report(error);
    }
  }

  private take(shown: Shown<State>): Frame<State, Event> {
    return { ...this.standing, ...shown, ...this.backlog.take() };
  }

  /** Decodes no state unless it is `seen`, or is the last. */
  private step(seen: boolean): Shown<State> {
    const { core, states } = this;
    let shown = states.shown;
    this.stepping = true;
    this.guard(() => {
      const from = core.position;
      this.steppedAt = this.host.clock.now();
      const step = core.frame(this.steppedAt - this.born, this.uplink?.wantsReports ?? false, this.poll && this.ask);
      const { phase, progress, blend } = step;
      this.backlog.add(step);
      this.uplink?.send(step);
      if (phase !== "over") {
        this.standing = { phase, progress, blend };
        if (seen) shown = states.show(from);
        return;
      }
      const { stats, outcome, error } = core.summary();
      this.figures = stats;
      this.recording?.end();
      if (error) throw error;
      shown = states.show(from);
      this.finish(outcome ? { outcome } : { error: this.left });
    });
    this.stepping = false;
    return shown;
  }

  private readonly ask = (tick: number): void => {
    try {
      if (this.poll) this.core.hold(this.poll(tick, this.states.current()));
    } catch (error) {
      this.host.report(error);
    }
  };

  /** A failure of the module ends its match, and nothing else. */
  private guard(use: () => void): void {
    if (this.over) return;
    try {
      use();
    } catch (error) {
      this.fail(error);
    }
  }

  /** As `guard`, but a bad argument is thrown back at the caller. */
  private guardCall<T>(use: () => T): T | undefined {
    try {
      return this.over ? undefined : use();
    } catch (error) {
      if (!(error instanceof SimError && error.reason === "crashed")) throw error;
      this.fail(error);
      return undefined;
    }
  }

  private fail(error: unknown): void {
    if (this.over) return;
    giveUp(this.seat);
    this.finish({ error });
    if (this.onFrame && !this.stepping) this.hand(this.states.shown);
  }
}
