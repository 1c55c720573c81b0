import { SimError } from "../sim/errors.js";
import { decodeEvent, decodeState, readEmitted, type Game } from "../sim/game.js";
import type { Instance } from "../sim/instance.js";
import { writeArgs, writeSetup, type Setup } from "../sim/machine.js";
import { Reader } from "../sim/reader.js";
import { Writer } from "../sim/writer.js";
import { ENDINGS, FATES, PHASES, REFUSALS, STATUSES, eventKey } from "./frame.js";
import type { BattleEvent, Notice, Outcome, Phase, Receipt, Stats } from "./frame.js";

/** In ticks. 0 is the default. */
export interface Tuning {
  /** Bounds the unconfirmed ticks on display, up to 64. Beyond it the display freezes. The default is a third of a second, and at least 8. */
  maxPrediction?: number | undefined;
  /** Bounds the new ticks that one frame simulates. The default is 32. */
  maxSteps?: number | undefined;
  /** The least input delay: 1 by default, and none if negative. */
  minDelay?: number | undefined;
  /** The most input delay, up to 60. The default is a fifth of a second. */
  maxDelay?: number | undefined;
}

/** The bytes of a BattleStart, or a match without a server. */
export type Origin = Uint8Array | { setup: Setup; tickRate: number };

export const Moment = { current: 0, previous: 1, corrected: 3 } as const;

/** The live state is the same for as long as these are. */
export interface Position {
  readonly tick: number;
  /** Resyncs count too. */
  readonly rollbacks: number;
}

export interface Step<Event> {
  readonly phase: Phase;
  readonly progress: number;
  readonly blend: number;
  readonly events: BattleEvent<Event>[];
  readonly notices: Notice[];
  readonly reports: Uint8Array[];
  /** Empty if none is due. */
  readonly input: Uint8Array;
}

export interface Summary<Event> {
  readonly stats: Stats;
  readonly outcome: Outcome<Event> | undefined;
  readonly error: SimError | undefined;
}

/** What a replay's header says that the core does not know. */
export interface Labels {
  readonly module: Uint8Array;
  readonly match: string;
  readonly kind: string;
  readonly recordedBy: string;
  readonly start: number;
}

const FRAME_DONE = 2 ** 32 - 1;

/** The module's player core, spoken to as docs/webassembly.md specifies. */
export class Core<State, Input, Event> {
  readonly place: number;
  readonly tickRate: number;
  readonly setup: Required<Setup>;
  /** How the server's build differs, if it does. */
  readonly difference: string;
  position: Position = { tick: 0, rollbacks: 0 };
  private readonly writer = new Writer();

  constructor(
    private readonly game: Game<State, Input, Event>,
    private readonly instance: Instance,
    origin: Origin,
    { maxPrediction, maxSteps, minDelay, maxDelay }: Tuning,
  ) {
    const w = this.writer;
    for (const ticks of [maxPrediction, maxSteps, minDelay, maxDelay]) w.int32(ticks ?? 0);
    w.bool("setup" in origin);
    w.int32("setup" in origin ? origin.tickRate : 0);
    w.sized("setup" in origin ? writeSetup(new Writer(), origin.setup) : origin);
    const r = new Reader(instance.call("evenstep_player_open", w.written()));
    this.place = r.int32();
    this.tickRate = r.int32();
    this.setup = { seed: r.uint64(), players: r.int32(), data: r.bytes(r.count()) };
    this.difference = r.string();
  }

  receive(message: Uint8Array): void {
    this.instance.call("evenstep_player_receive", message);
  }

  /** Says that the seat has ended. */
  close(): void {
    this.instance.call("evenstep_player_close");
  }

  hold(held: Input): void {
    this.game.writeInput(this.writer.reset(), held);
    this.instance.call("evenstep_player_hold", this.writer.written());
  }

  command(kind: number, args: readonly (number | bigint)[]): Receipt {
    this.writer.reset().uint16(kind);
    writeArgs(this.writer, args);
    const r = new Reader(this.instance.call("evenstep_player_command", this.writer.written()));
    const refusal = r.uint8();
    return refusal === 0 ? { id: r.uint32() } : { refusal: named(REFUSALS, refusal - 1) };
  }

  /** Moves the match to a time in milliseconds. `poll` must not throw. */
  frame(now: number, wantReports: boolean, poll?: (tick: number) => void): Step<Event> {
    for (;;) {
      const w = this.writer.reset();
      w.uint64(BigInt(Math.round(now * 1e6)));
      w.uint8((poll ? 1 : 0) | (wantReports ? 2 : 0));
      const r = new Reader(this.instance.call("evenstep_player_frame", w.written()));
      const polled = r.uint32();
      this.position = { tick: r.uint32(), rollbacks: r.uint32() };
      if (polled === FRAME_DONE) return this.readStep(r);
      poll?.(polled);
    }
  }

  state(moment: number): State | undefined {
    const encoded = this.instance.call("evenstep_player_state", Uint8Array.of(moment));
    return encoded.length === 0 ? undefined : decodeState(this.game, encoded);
  }

  summary(): Summary<Event> {
    const r = new Reader(this.instance.call("evenstep_player_stats"));
    const stats: Stats = {
      rollbacks: r.uint32(),
      resimulated: r.uint32(),
      lastRollback: r.uint32(),
      maxPrediction: r.uint32(),
      confirmed: r.uint32(),
      displayed: r.uint32(),
      hashTicks: r.uint32(),
      frozen: r.uint32(),
      inputs: r.uint32(),
      late: r.uint32(),
      prediction: r.int32(),
      delay: r.int32(),
      commandsRun: r.uint32(),
      commandsDropped: r.uint32(),
      malformed: r.uint32(),
      resyncs: r.uint32(),
      lead: r.num(),
      hash: r.uint64(),
    };
    const outcome = this.readOutcome(r);
    const error = r.string();
    return { stats, outcome, error: error === "" ? undefined : new SimError("refused", error) };
  }

  /** Gives nothing for a clean match. */
  replay({ module, match, kind, recordedBy, start }: Labels): Uint8Array | undefined {
    const w = this.writer.reset();
    w.sized(module);
    for (const text of [match, kind, recordedBy]) w.sized(new TextEncoder().encode(text));
    w.int64(BigInt(Math.round(start)));
    const file = this.instance.call("evenstep_player_replay", w.written());
    return file.length === 0 ? undefined : file.slice();
  }

  /** Lets go of the module's memory. */
  free(): void {
    this.instance.stop(new SimError("closed", "the match is over"));
  }

  private readStep(r: Reader): Step<Event> {
    const [phase, progress, blend] = [named(PHASES, r.uint8()), r.num(), r.num()];
    const events = r.array(r.count(), () => {
      const event = readEmitted(this.game, r);
      return Object.assign(event, { status: named(STATUSES, r.uint8()), key: eventKey(event.id) });
    });
    const notices = r.array(r.count(), () => ({ id: r.uint32(), kind: r.uint32(), fate: named(FATES, r.uint32()), tick: r.uint32() }));
    const reports: Uint8Array[] = [];
    for (let size = r.count(); size > 0; size = r.count()) reports.push(r.bytes(size));
    return { phase, progress, blend, events, notices, reports, input: r.bytes(r.count()) };
  }

  private readOutcome(r: Reader): Outcome<Event> | undefined {
    const [number, ticks, hash, kind, data] = [r.uint8(), r.uint32(), r.uint64(), r.uint16(), r.bytes(r.count())];
    if (number === 0) return undefined;
    const ending = named(ENDINGS, number - 1);
    return ending === "finished" ? { ending, ticks, hash, result: decodeEvent(this.game, kind, data) } : { ending, ticks };
  }
}

function named<Name>(names: readonly Name[], number: number): Name {
  const name = names[number];
  if (name === undefined) throw new SimError("malformed", `the module gave ${number} for one of ${names.join(", ")}; update the SDK`);
  return name;
}
