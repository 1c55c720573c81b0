import type { Lines } from "./lines.js";

/**
 * Which open cells are connected. No step cuts a corner, so it is enough to join each run of open
 * cells in a row to those that it touches in the row above.
 */
export class Regions {
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];
  private readonly parents: number[] = [];
  private readonly firstOfRow: number[] = [];

  constructor(rows: Lines) {
    const { starts, ends, parents } = this;
    let above = 0;
    for (let y = 0; y < rows.count; y++) {
      const first = starts.length;
      this.firstOfRow.push(first);
      for (let x = rows.next(y, 0, true); x < rows.length; ) {
        const end = rows.next(y, x, false);
        const run = starts.push(x) - 1;
        ends.push(end);
        parents.push(run);
        while (above < first && (ends[above] ?? 0) <= x) above++;
        for (let other = above; other < first && (starts[other] ?? 0) < end; other++) parents[this.root(run)] = this.root(other);
        x = rows.next(y, end, true);
      }
      above = first;
    }
  }

  /** Names the region of an open cell. */
  of(x: number, y: number): number {
    let run = this.firstOfRow[y] ?? 0;
    while ((this.ends[run] ?? Infinity) <= x) run++;
    return this.root(run);
  }

  private root(run: number): number {
    const { parents } = this;
    for (let parent = parents[run] ?? run; parent !== run; parent = parents[run] ?? run) {
      run = parents[run] = parents[parent] ?? parent;
    }
    return run;
  }
}
