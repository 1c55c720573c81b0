import type { Walk } from "./gen/plaza_evenstep.js";

export interface XY {
  x: number;
  y: number;
}

/** Where a walk has got to at a time on the server's clock. The server does the same sums, in walk.go. */
export function positionAt({ path, startMs, speed }: Walk, timeMs: number): XY {
  let left = (Math.max(0, timeMs - startMs) / 1000) * speed;
  let from: XY = path[0] ?? { x: 0, y: 0 };
  for (const to of path) {
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    if (left < length) return { x: from.x + ((to.x - from.x) * left) / length, y: from.y + ((to.y - from.y) * left) / length };
    left -= length;
    from = to;
  }
  return { x: from.x, y: from.y };
}
