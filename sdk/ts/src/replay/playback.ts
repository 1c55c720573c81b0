import { eventKey, type BattleEvent, type Frame } from "../battle/frame.js";
import type { Clock } from "../platform/platform.js";
import { decodeEvent } from "../sim/game.js";
import { identityText, sameIdentity } from "../sim/identity.js";
import type { Simulation } from "../sim/simulation.js";
import { ReplayError } from "./errors.js";
import { Replay } from "./replay.js";
import { Run, type Mismatch } from "./run.js";

export interface PlaybackOptions {
  /** Bounds the ticks that one frame simulates. A longer seek goes on in the next. The default is 256. */
  maxSteps?: number | undefined;
  clock?: Pick<Clock, "now"> | undefined;
}

const [MAX_STEPS, DEFAULT_RATE] = [256, 30];
/** A longer wait for a frame, as in a hidden tab, counts as this. */
const MAX_FRAME_MS = 250;

/** Plays a replay from a render loop, with the frames of a battle. It has no timer: only `frame` moves it. */
export class Playback<State, Input, Event> {
  /** As recorded. Reaching the end checks it. */
  readonly result: Event | undefined;
  readonly tickRate: number;
  paused = false;

  private pace = 1;
  /** In ticks. Its fraction is the blend. */
  private position: number;
  private seekFrom: number | undefined;
  private framedAt: number | undefined;
  private shown: Pick<Frame<State, Event>, "tick" | "previous" | "current">;

  private constructor(
    readonly replay: Replay,
    private readonly run: Run<State, Input, Event>,
    { game }: Simulation<State, Input, Event>,
    private readonly maxSteps: number,
    private readonly clock: Pick<Clock, "now">,
  ) {
    const recorded = replay.end?.result;
    this.result = recorded && decodeEvent(game, recorded.kind, recorded.data);
    this.tickRate = replay.header.tickRate || DEFAULT_RATE;
    this.position = run.next;
    const state = run.machine.state();
    this.shown = { tick: run.next, previous: state, current: state };
  }

  /** Opens a replay, or a file's bytes, at its start. Another build than the replay's is refused as `wrong_build`. */
  static async open<S, I, E>(source: Replay | Uint8Array | ArrayBuffer, simulation: Simulation<S, I, E>, options: PlaybackOptions = {}): Promise<Playback<S, I, E>> {
    const { maxSteps = MAX_STEPS, clock = performance } = options;
    if (!(maxSteps >= 1)) throw new RangeError(`maxSteps is ${maxSteps}, and must be at least 1`);
    const replay = source instanceof Replay ? source : Replay.read(source);
    const { identity, module } = replay.header;
    if (!sameIdentity(identity, simulation.identity)) {
      const remedy = module === undefined ? "" : `; its module is ${module}.wasm`;
      throw new ReplayError("wrong_build", `it is of ${identityText(identity)}, and the simulation is ${identityText(simulation.identity)}${remedy}`);
    }
    if (replay.track.inputSize !== simulation.game.inputSize) throw new ReplayError("damaged", "it describes other fields than its simulation has");
    return new Playback(replay, new Run(replay, simulation.game, await simulation.instantiate()), simulation, maxSteps, clock);
  }

  /** 1 is as it was played. */
  get speed(): number {
    return this.pace;
  }

  set speed(speed: number) {
    if (!(speed >= 0 && speed < Infinity)) throw new RangeError(`${speed} is not a speed`);
    this.pace = speed;
  }

  /** The tick on display, or the one that a seek is heading for. */
  get tick(): number {
    return Math.ceil(this.position);
  }

  /** The earliest so far. Playing goes on with the simulation's own state. */
  get mismatch(): Mismatch | undefined {
    return this.run.mismatch;
  }

  /** Heads for the state after so many ticks, or the nearest that the replay has. The events on the way are left out. */
  seek(tick: number): void {
    if (Number.isNaN(tick)) throw new RangeError("NaN is not a tick");
    this.position = Math.min(Math.max(Math.round(tick), this.replay.header.firstTick), this.replay.ticks);
    this.run.approach(this.position);
    this.seekFrom = this.run.next;
  }

  /**
   * Returns what to draw. The phase is `catching_up` during a long seek, and `over` at the end until a
   * seek back. Each event comes as predicted and as confirmed at once. A module that fails throws here.
   */
  frame(): Frame<State, Event> {
    const { run, replay, seekFrom } = this;
    const now = this.clock.now();
    const ms = Math.min(now - (this.framedAt ?? now), MAX_FRAME_MS);
    this.framedAt = now;
    if (seekFrom === undefined && !this.paused) {
      this.position = Math.min(this.position + (ms * this.pace * this.tickRate) / 1000, run.next + this.maxSteps, replay.ticks);
    }
    const events = this.playTo(Math.min(this.tick, run.next + this.maxSteps), seekFrom !== undefined);
    const frame = { ...this.shown, events, notices: [], correction: undefined };
    if (seekFrom !== undefined && run.next < this.tick) {
      return { ...frame, phase: "catching_up", progress: (run.next - seekFrom) / (this.tick - seekFrom), blend: 1 };
    }
    this.seekFrom = undefined;
    return { ...frame, phase: this.position === replay.ticks ? "over" : "playing", progress: 1, blend: 1 - (this.tick - this.position) };
  }

  /** Lets go of the module's memory. */
  close(): void {
    this.run.machine.close();
  }

  private playTo(tick: number, seeking: boolean): BattleEvent<Event>[] {
    const { run, shown } = this;
    const events: BattleEvent<Event>[] = [];
    if (run.next === tick && !seeking) return events;
    let previous: State | undefined;
    while (run.next < tick) {
      if (run.next === tick - 1) previous = run.next === shown.tick && !seeking ? shown.current : run.machine.state();
      const emitted = run.step();
      if (seeking) continue;
      for (const status of ["predicted", "confirmed"] as const) {
        for (const event of emitted) events.push({ ...event, status, key: eventKey(event.id) });
      }
    }
    const current = run.machine.state();
    this.shown = { tick, previous: previous ?? current, current };
    return events;
  }
}
