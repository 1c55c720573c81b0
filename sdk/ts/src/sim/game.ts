import { SimError } from "./errors.js";
import { Reader } from "./reader.js";
import { Writer } from "./writer.js";

/** The `game` that `evenstep build --ts-out` generates. Its members are for the SDK. */
export interface Game<State, Input, Event> {
  readonly name: string;
  /** The hash of the layouts of the state, the input and the events. */
  readonly layout: bigint;
  readonly stateLayout: bigint;
  readonly inputSize: number;
  readonly readState: (r: Reader) => State;
  readonly readInput: (r: Reader) => Input;
  readonly writeInput: (w: Writer, value: Input) => void;
  /** By kind. */
  readonly events: readonly ((r: Reader) => Event)[];
}

/** An event of the game's union, with what tells it from others after a rollback. */
export type Emitted<Event> = Event & {
  id: { tick: number; hash: bigint; ordinal: number };
  /** Marks the match's result. */
  final: boolean;
};

const ENCODING_VERSION = 1;

/** Reads an encoded state, such as a snapshot from a server. */
export function decodeState<S, I, E>(game: Game<S, I, E>, encoded: Uint8Array): S {
  return Reader.whole(encoded, (r) => {
    const version = r.uint8();
    if (version !== ENCODING_VERSION) throw new SimError("malformed", `the state is in version ${version} of the encoding`);
    if (r.uint64() !== game.stateLayout) throw stale(game, "the state has other fields");
    return game.readState(r);
  });
}

/** Reads an event that was kept as its kind and data, such as a match's result. */
export function decodeEvent<S, I, E>(game: Game<S, I, E>, kind: number, data: Uint8Array): E {
  const read = game.events[kind];
  if (!read) throw stale(game, `there is an event of kind ${kind}`);
  return Reader.whole(data, read);
}

/** Returns the bytes of a held input. */
export function encodeInput<S, I, E>(game: Game<S, I, E>, input: I): Uint8Array {
  const w = new Writer();
  game.writeInput(w, input);
  return w.written();
}

/** Reads one event of a module's reply. */
export function readEmitted<S, I, E>(game: Game<S, I, E>, r: Reader): Emitted<E> {
  const id = { tick: Number(r.uint64()), hash: r.uint64(), ordinal: r.uint32() };
  const kind = r.uint16();
  const final = r.bool();
  return { ...decodeEvent(game, kind, r.bytes(r.count())), id, final };
}

export function stale(game: { name: string }, how: string): SimError {
  return new SimError("stale", `the readers of "${game.name}" do not fit: ${how}; run \`evenstep build --ts-out\` again`);
}
