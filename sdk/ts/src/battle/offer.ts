import type { Seat } from "../seat.js";
import { SimError } from "../sim/errors.js";
import { Reader, decodeText } from "../sim/reader.js";
import type { Identity } from "../sim/simulation.js";

/** What is known of a match before a module is chosen for it. */
export interface Offer {
  /** Its `kind` is the kind of battle, and its `roomId` the match's id. */
  readonly seat: Seat;
  /** The build that the server runs. */
  readonly identity: Identity;
  /** The SHA-256 of its module in hex, if the server has one. */
  readonly module: string | undefined;
  /** Gets that module through the session, checked against its hash. */
  download(): Promise<Uint8Array>;
}

const VERSION = 1;

/** Reads the head of a start, which is all of docs/battle-protocol.md that cannot be left to a module. */
export function readIdentity(start: Uint8Array): Identity {
  const r = new Reader(start);
  const version = r.uint8() >> 2;
  if (version !== VERSION) {
    throw new SimError("load", `the server speaks version ${version} of the battle protocol and this SDK version ${VERSION}; update the older one`);
  }
  return { name: text(r), version: text(r), kit: r.uint32(), layout: r.uint64(), assets: r.uint64() };
}

/** A blob that starts on a byte: its length in exponential Golomb of order 4, padding, and its bytes. */
function text(r: Reader): string {
  let bits = 1; // the unread ones, below a mark
  const bit = () => {
    if (bits === 1) bits = r.uint8() | 256;
    const lowest = bits & 1;
    bits >>= 1;
    return lowest;
  };
  let width = 4;
  while (bit() === 0) width++;
  let length = 2 ** width - 16;
  for (let i = 0; i < width; i++) length += bit() * 2 ** i;
  return decodeText(r.bytes(length));
}
