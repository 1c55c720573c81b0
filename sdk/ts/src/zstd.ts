// The entry point of Zstandard, which is apart so that only a game that uses it bundles it.

import { Decompress } from "fzstd";
import type { Compressor } from "./bodies/compression.js";
import { Reader } from "./wire/bytes.js";

const MAGIC = 0xfd2fb528;
/** The window that RFC 8878 asks every decoder to allow. */
const MAX_WINDOW_BYTES = 8 << 20;
const RUN_LENGTH_BLOCK = 1;

/** Zstandard, from the server only: the library cannot compress, so what the client sends stays as it is. */
export const zstd: Compressor = {
  name: "zstd",
  inflate(data, size) {
    checkFrame(data, size);
    const body = new Uint8Array(size);
    let length = 0;
    new Decompress((block) => {
      // This throws past the end.
      body.set(block, length);
      length += block.length;
    }).push(data, true);
    return body.subarray(0, length);
  },
};

/** Walks RFC 8878's headers, because the library sets aside whatever window any frame in the data claims. */
function checkFrame(data: Uint8Array, size: number): void {
  const reader = new Reader(data);
  const integer = (bytes: number) => reader.take(bytes).reduceRight((value, byte) => value * 256 + byte, 0);
  if (integer(4) !== MAGIC) throw new RangeError("not a Zstandard frame");
  const flags = reader.byte();
  const singleSegment = (flags >> 5) & 1;
  const window = singleSegment ? 0 : 2 ** (10 + (reader.byte() >> 3));
  const dictionary = integer((1 << (flags & 3)) >> 1);
  const sizeBytes = flags >> 6 ? 1 << (flags >> 6) : singleSegment;
  const stated = sizeBytes ? integer(sizeBytes) + (sizeBytes === 2 ? 256 : 0) : size;
  if (window > MAX_WINDOW_BYTES || dictionary || stated !== size) throw new RangeError("the frame's header does not fit");
  for (let header = 0; !(header & 1); ) {
    header = integer(3);
    reader.take(((header >> 1) & 3) === RUN_LENGTH_BLOCK ? 1 : header >> 3);
  }
  if (flags & 4) reader.take(4);
  if (!reader.done) throw new RangeError("something follows the frame");
}
