import { Unzlib, unzlibSync, zlibSync } from "fflate";
import type { Compressor } from "./compression.js";

/** Deflate grows at most 1,032 times, so a step overshoots the stated size by about 1 MiB at most. */
const STEP_BYTES = 1024;

/** RFC 1950. It is the default. */
export const zlib: Compressor = {
  name: "zlib",
  compress: (body) => zlibSync(body, { level: 3 }),
  inflate(data, size) {
    // This spares a small message the stream's buffers. The spare byte shows an overrun.
    if (data.length <= STEP_BYTES) return unzlibSync(data, { out: new Uint8Array(size + 1) });
    const body = new Uint8Array(size);
    let length = 0;
    const stream = new Unzlib((part) => {
      // This throws past the end.
      body.set(part, length);
      length += part.length;
    });
    for (let at = 0; at < data.length; ) {
      // The last step must hold the whole trailer, or that would be read as data.
      const end = data.length - at < STEP_BYTES + 4 ? data.length : at + STEP_BYTES;
      stream.push(data.subarray(at, end), end === data.length);
      at = end;
    }
    return body.subarray(0, length);
  },
};
