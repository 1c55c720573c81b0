//   | generation u8 | applied varint | missing varint | then, if there are moves,
//   | epoch varint | first varint | for each: time zigzag, figure

import { varint } from "../../wire/bytes.js";
import { item } from "../lists.js";
import type { Move } from "../motion/body.js";
import { ORIGIN } from "../motion/space.js";
import { packFigure } from "./figure.js";
import { zigzag } from "./numbers.js";

const MAX_INPUT = 1000;

/** What the client has applied, and every move that the server has yet to acknowledge. */
export interface Input {
  readonly generation: number;
  /** The number of the newest update, or 0. */
  readonly applied: number;
  /** Bit i is set unless the update i + 1 before that was applied too. */
  readonly missing: number;
  readonly epoch: number;
  /** The number of the first move in its epoch, from 1. */
  readonly first: number;
  readonly moves: readonly Move[];
}

/** Packs as many of the moves as fit in a packet. */
export function packInput(input: Input): Uint8Array {
  const bytes = [input.generation, ...varint(input.applied), ...varint(input.missing)];
  if (input.moves.length > 0) bytes.push(...varint(input.epoch), ...varint(input.first));
  let before: Move | undefined;
  for (const move of input.moves) {
    const packed = [...zigzag(move.time - (before?.time ?? 0)), ...packFigure(move, before ? item(before.spots, 0) : ORIGIN)];
    if (bytes.length + packed.length > MAX_INPUT) break;
    bytes.push(...packed);
    before = move;
  }
  return Uint8Array.from(bytes);
}
