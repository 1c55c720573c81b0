// The entry point of Snappy, which is apart so that only a game that uses it bundles it.

import { compress, decompress } from "@stablelib/snappy";
import type { Compressor } from "./bodies/compression.js";
import { Reader } from "./wire/bytes.js";

/** The Snappy block format: faster than zlib, and not as tight. */
export const snappy: Compressor = {
  name: "snappy",
  compress: (body) => compress(body),
  inflate(data, size) {
    // The library sets aside as much as the block claims.
    if (new Reader(data).varint() !== size) throw new RangeError("the block states another length");
    return decompress(data);
  },
};
