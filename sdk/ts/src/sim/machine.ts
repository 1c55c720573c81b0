import { SimError } from "./errors.js";
import { decodeState, readEmitted, type Emitted, type Game } from "./game.js";
import type { Instance } from "./instance.js";
import { Reader } from "./reader.js";
import { Writer } from "./writer.js";

/** What a match starts from, the same on every machine. */
export interface Setup {
  seed: bigint;
  players: number;
  data?: Uint8Array;
}

export interface Player<Input> {
  /** Neutral if left out. */
  held?: Input;
  away?: boolean;
  vacant?: boolean;
  joined?: boolean;
  left?: boolean;
}

/** The `player` of a command that no player sent. */
export const SERVER = -1;

export interface Command {
  player: number;
  kind: number;
  slot?: number;
  /** Up to four integers. */
  args?: readonly (number | bigint)[];
}

export interface Tick<Input> {
  number: number;
  /** As many as the setup said. */
  players: readonly Player<Input>[];
  commands?: readonly Command[];
}

const ARGS = 4;

/** One match, in an instance of its own. Its methods are those of Go's `sim.Machine`, and throw a {@link SimError}. */
export class Machine<State, Input, Event> {
  private readonly writer = new Writer();

  /** @internal */
  constructor(
    private readonly game: Game<State, Input, Event>,
    private readonly instance: Instance,
    setup: Setup,
  ) {
    instance.call("evenstep_open", writeSetup(this.writer, setup));
  }

  /** Simulates one tick, and returns its events. */
  step({ number, players, commands = [] }: Tick<Input>): Emitted<Event>[] {
    const w = this.writer.reset();
    w.uint64(BigInt(number));
    w.uint32(players.length * this.game.inputSize);
    for (const { held } of players) {
      if (held === undefined) w.skip(this.game.inputSize);
      else this.game.writeInput(w, held);
    }
    w.uint32(players.length);
    for (const p of players) w.uint8((p.away ? 1 : 0) | (p.vacant ? 2 : 0) | (p.joined ? 4 : 0) | (p.left ? 8 : 0));
    w.uint32(commands.length);
    for (const command of commands) writeCommand(w, command);
    const reply = this.instance.call("evenstep_step", w.written());
    return Reader.whole(reply, (r) => r.array(r.count(), () => readEmitted(this.game, r)));
  }

  /** Returns a copy of the live state. */
  state(): State {
    return decodeState(this.game, this.instance.call("evenstep_encode"));
  }

  /** Keeps a snapshot in a slot below 256. */
  save(slot: number): void {
    this.withSlot("evenstep_save", slot);
  }

  load(slot: number): void {
    this.withSlot("evenstep_load", slot);
  }

  hash(): bigint {
    return Reader.whole(this.instance.call("evenstep_hash"), (r) => r.uint64());
  }

  encode(): Uint8Array {
    return this.instance.call("evenstep_encode").slice();
  }

  /** Replaces the state. If it throws, the state is unchanged. */
  decode(encoded: Uint8Array): void {
    this.instance.call("evenstep_decode", encoded);
  }

  close(): void {
    this.instance.stop(new SimError("closed", "the machine is closed"));
  }

  private withSlot(name: `evenstep_${string}`, slot: number): void {
    this.writer.reset().int32(slot);
    this.instance.call(name, this.writer.written());
  }
}

export function writeSetup(w: Writer, { seed, players, data = new Uint8Array(0) }: Setup): Uint8Array {
  w.uint64(seed);
  w.int32(players);
  w.sized(data);
  return w.written();
}

function writeCommand(w: Writer, { player, slot = 0, kind, args = [] }: Command): void {
  w.int32(player);
  w.uint8(slot);
  w.uint16(kind);
  writeArgs(w, args);
}

export function writeArgs(w: Writer, args: readonly (number | bigint)[]): void {
  if (args.length > ARGS) throw new RangeError(`a command has at most ${ARGS} args`);
  for (let i = 0; i < ARGS; i++) w.int64(BigInt(args[i] ?? 0));
}
