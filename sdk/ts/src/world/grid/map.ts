import { Reader, varint } from "../../wire/bytes.js";
import { item } from "../lists.js";
import type { Navigator, Place } from "../motion/space.js";
import { upTo } from "../pack/numbers.js";
import { shortestPath } from "./finder.js";
import { Lines } from "./lines.js";
import { Regions } from "./regions.js";
import { lineIsClear } from "./sight.js";

const MAX_SIDE = 4096;
/** Bounds a packed map: the largest checkerboard. */
export const MAX_PACKED = MAX_SIDE * MAX_SIDE + 16;

/** Open and blocked cells, with the same lines of sight and routes as the server's. It never changes. */
export class GridMap implements Navigator {
  readonly width: number;
  readonly height: number;
  private regions: Regions | undefined;

  private constructor(
    private readonly rows: Lines,
    private readonly columns: Lines,
  ) {
    this.width = rows.length;
    this.height = rows.count;
  }

  /** @internal Reads a packed map, or throws a RangeError. */
  static unpack(packed: Uint8Array): GridMap {
    const reader = new Reader(packed);
    const width = reader.varint();
    const height = reader.varint();
    if (Math.min(width, height) < 1 || Math.max(width, height) > MAX_SIDE) {
      throw new RangeError(`a map of ${width} by ${height} cells; each side must be from 1 to ${MAX_SIDE}`);
    }
    const map = new GridMap(new Lines(height, width), new Lines(width, height));
    let at = 0;
    for (let open = true; !reader.done; open = !open) {
      const end = at + upTo(reader, width * height - at);
      for (; open && at < end; at++) map.set(at % width, (at / width) | 0, true);
      at = end;
    }
    if (at !== width * height) throw new RangeError("the map's runs do not add up to its size");
    return map;
  }

  /** The map as it travels: its size, then the lengths of its runs of cells. */
  pack(): Uint8Array {
    const bytes = [...varint(this.width), ...varint(this.height)];
    let open = true;
    let run = 0;
    for (let y = 0; y < this.height; y++) {
      for (let x = 0; x < this.width; x++, run++) {
        if (this.rows.isOpen(y, x) === open) continue;
        bytes.push(...varint(run));
        open = !open;
        run = 0;
      }
    }
    return Uint8Array.from(bytes.concat(varint(run)));
  }

  /** Whether the cell that holds this place is on the map and free of obstacles. */
  open(x: number, y: number): boolean {
    return this.contains(x, y) && this.rows.isOpen(y | 0, x | 0);
  }

  /** Whether one can walk straight from a to b. A line exactly through a corner needs all four cells open. */
  clear(a: Place, b: Place): boolean {
    return this.open(a.x, a.y) && this.open(b.x, b.y) && lineIsClear(this.rows, a, b);
  }

  /** The two ends if the line between them is clear, or else a shortest grid path, smoothed. */
  route(from: Place, to: Place): Place[] | undefined {
    if (this.clear(from, to)) return [from, to];
    if (!this.open(from.x, from.y) || !this.open(to.x, to.y)) return undefined;
    const start = { x: from.x | 0, y: from.y | 0 };
    const goal = { x: to.x | 0, y: to.y | 0 };
    this.regions ??= new Regions(this.rows);
    if (this.regions.of(start.x, start.y) !== this.regions.of(goal.x, goal.y)) return undefined;
    const cells = shortestPath(this.rows, this.columns, start, goal);
    if (!cells) return undefined;
    const kept = [from];
    for (const next of [...cells.map(({ x, y }) => ({ x: x + 0.5, y: y + 0.5 })), to]) {
      while (kept.length >= 2 && this.clear(item(kept, kept.length - 2), next)) kept.pop();
      kept.push(next);
    }
    return kept;
  }

  /** @internal A copy with some cells blocked and then some opened, each given as `y * 4096 + x`. */
  changed(blocked: readonly number[], opened: readonly number[]): GridMap {
    if (blocked.length + opened.length === 0) return this;
    const { width, height } = this;
    const map = new GridMap(new Lines(height, width, this.rows), new Lines(width, height, this.columns));
    blocked.concat(opened).forEach((cell, i) => {
      const x = cell % MAX_SIDE;
      const y = Math.floor(cell / MAX_SIDE);
      if (map.contains(x, y)) map.set(x, y, i >= blocked.length);
    });
    return map;
  }

  private contains(x: number, y: number): boolean {
    return x >= 0 && x < this.width && y >= 0 && y < this.height;
  }

  private set(x: number, y: number, open: boolean): void {
    this.rows.set(y, x, open);
    this.columns.set(x, y, open);
  }
}
