import { bytesToHex } from "@noble/hashes/utils.js";
import { Inflate } from "fflate";
import type { Setup } from "../sim/machine.js";
import { Reader, decodeText } from "../sim/reader.js";
import type { Identity } from "../sim/simulation.js";
import { ReplayError } from "./errors.js";

/** What a replay says of itself. Its texts are its writer's, so show them as text. */
export interface Header {
  /** The build that played the match. */
  readonly identity: Identity;
  /** The SHA-256 of its module in hex, if the recorder had one. */
  readonly module: string | undefined;
  readonly match: string;
  /** The kind of battle. */
  readonly kind: string;
  readonly recordedBy: string;
  /** Since the Unix epoch. */
  readonly startMs: number;
  readonly tickRate: number;
  /** Above 0 if the recorder joined late. */
  readonly firstTick: number;
  readonly setup: Required<Setup>;
  /** Who had each place at the start. */
  readonly roster: readonly string[];
}

/** Who plays as `player` from `tick` on. */
export interface Place {
  readonly tick: number;
  readonly player: number;
  readonly userId: string;
}

export interface End {
  readonly ticks: number;
  /** Of the last state, or 0. */
  readonly hash: bigint;
  /** The final event, for `decodeEvent`. */
  readonly result: { readonly kind: number; readonly data: Uint8Array } | undefined;
  /** Why the match did not finish, if it did not. */
  readonly abort: string;
  /** How the result was established. */
  readonly established: string;
}

export interface KeyFrame {
  readonly size: number;
  readonly packed: Uint8Array;
}

export const MAX_TICKS = 1 << 24;
export const MAX_STATE = 64 << 20;
const [MAX_TEXT, MAX_EVENT, MAX_DATA, MAX_PLAYERS, MAX_INPUT, MAX_RATE] = [4096, 4096, 16 << 20, 256, 32, 1 << 16];
const DESCRIPTION_VERSION = 1;

/** Reads a chunk's body. */
export class Fields extends Reader {
  constructor(private readonly body: Uint8Array) {
    super(body);
  }

  get left(): number {
    return this.body.length - this.skip(0);
  }

  number(what: string, most: number): number {
    let value = 0;
    for (let shift = 0; shift < 64; shift += 7) {
      const byte = this.uint8();
      value += (byte & 0x7f) * 2 ** shift;
      if (value > most) break;
      if (byte < 0x80) return value;
    }
    throw new RangeError(`${what} is outside 0 to ${most}`);
  }

  sized(what: string, most: number): Uint8Array {
    return this.bytes(this.number(`the length of ${what}`, most));
  }

  text(what: string): string {
    return decodeText(this.sized(what, MAX_TEXT));
  }
}

export function readHeader(f: Fields): { header: Header; inputSize: number } {
  const module = f.bytes(32);
  const d = new Reader(f.sized("the description", MAX_DATA));
  if (d.uint8() !== DESCRIPTION_VERSION) throw new RangeError("the description is in an unknown format");
  const identity = { name: d.string(), version: d.string(), kit: d.uint32(), layout: d.uint64(), assets: d.uint64() };
  const inputSize = d.uint32();
  if (inputSize > MAX_INPUT) throw new RangeError(`a held input takes ${inputSize} bytes`);
  const names = { match: f.text("the match's id"), kind: f.text("the kind of battle"), recordedBy: f.text("the recorder's name") };
  const [startMs, seed] = [Number(f.int64()), f.uint64()];
  const [tickRate, firstTick] = [f.number("the tick rate", MAX_RATE), f.number("the first tick", MAX_TICKS - 1)];
  const players = f.number("the number of players", MAX_PLAYERS);
  const roster = f.array(f.number("the length of the roster", players), () => f.text("a user's id"));
  const setup = { seed, players, data: f.sized("the set-up data", MAX_DATA) };
  return { inputSize, header: { identity, module: module.some(Boolean) ? bytesToHex(module) : undefined, ...names, startMs, tickRate, firstTick, setup, roster } };
}

export function readPlace(f: Fields, players: number): Place {
  return { tick: f.number("a place's tick", MAX_TICKS), player: f.number("a place's player", players - 1), userId: f.text("a user's id") };
}

export function readEnd(f: Fields, first: number, next: number): End {
  const [ticks, hash, kind] = [f.number("the match's length in ticks", next), f.uint64(), f.number("the result's kind", 1 << 16)];
  const result = kind === 0 ? undefined : { kind: kind - 1, data: f.sized("the result", MAX_EVENT) };
  if (ticks < first || (ticks === 0 && (hash !== 0n || result))) throw new RangeError("the match ends before its first tick");
  return { ticks, hash, result, abort: f.text("the reason"), established: f.text("how the result was established") };
}

/** Deflate grows at most 1,032 times, so a step overshoots the stated size by about 1 MiB at most. */
const STEP_BYTES = 1024;

export function unpack(tick: number, { size, packed }: KeyFrame): Uint8Array {
  const state = new Uint8Array(size);
  let length = 0;
  const stream = new Inflate((part) => {
    state.set(part, length); // throws past the end
    length += part.length;
  });
  try {
    for (let at = 0; at < packed.length; at += STEP_BYTES) stream.push(packed.subarray(at, at + STEP_BYTES), at + STEP_BYTES >= packed.length);
  } catch {
    length = -1;
  }
  if (length !== size) throw new ReplayError("damaged", `the key frame of tick ${tick} does not unpack to its ${size} bytes`);
  return state;
}
