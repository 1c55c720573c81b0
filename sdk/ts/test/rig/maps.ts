import { GridMap } from "../../src/world/grid/map.js";
import { varint } from "../../src/wire/bytes.js";

/** Packs a map without the code under test. */
export function packMap(width: number, height: number, blocked: (x: number, y: number) => boolean): Uint8Array {
  const runs = [];
  let run = 0;
  for (let i = 0; i < width * height; i++, run++) {
    if (blocked(i % width, Math.floor(i / width)) === (runs.length % 2 === 1)) continue;
    runs.push(run);
    run = 0;
  }
  return Uint8Array.from([width, height, ...runs, run].flatMap(varint));
}

/** Reads the text of a Moving AI map. */
export function parseMap(text: string): GridMap {
  const rows = text.trimEnd().split(/\r?\n/).slice(4);
  return GridMap.unpack(packMap(rows[0]?.length ?? 0, rows.length, (x, y) => !".GS".includes(rows[y]?.[x] ?? "@")));
}
