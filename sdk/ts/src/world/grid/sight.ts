import type { Place } from "../motion/space.js";
import type { Lines } from "./lines.js";

/** The server's positions have 32 bits of fraction. */
const ONE = 2 ** 32;
/** Products of coordinates that are whole multiples of 1 / COARSE are exact in a double. */
const COARSE = 2 ** 16;

const quantise = (cells: number) => Math.floor(cells * ONE) / ONE;
const isCoarse = (cells: number) => Number.isInteger(cells * COARSE);

/** Whether the line between two places, both in open cells, lies in open cells. It is exact. */
export function lineIsClear(rows: Lines, a: Place, b: Place): boolean {
  const ax = quantise(a.x);
  const ay = quantise(a.y);
  const dx = Math.abs(quantise(b.x) - ax);
  const dy = Math.abs(quantise(b.y) - ay);
  const endX = b.x | 0;
  const endY = b.y | 0;
  let x = ax | 0;
  let y = ay | 0;
  const stepX = endX > x ? 1 : -1;
  const stepY = endY > y ? 1 : -1;
  const gapX = stepX > 0 ? x + 1 - ax : ax - x;
  const gapY = stepY > 0 ? y + 1 - ay : ay - y;

  // The line leaves a cell sideways first if gapX / dx < gapY / dy. A step changes a gap by a whole
  // cell, so bits below the 32nd of the fraction never change and matter only for a tie.
  let difference = gapX * dy - gapY * dx;
  let canTie = true;
  if (x !== endX && y !== endY && !(isCoarse(gapX) && isCoarse(gapY) && isCoarse(dx) && isCoarse(dy))) {
    const exact = BigInt(gapX * ONE) * BigInt(dy * ONE) - BigInt(gapY * ONE) * BigInt(dx * ONE);
    difference = Number(exact >> BigInt(32)) / ONE;
    canTie = Number(BigInt.asUintN(32, exact)) === 0;
  }

  while (x !== endX || y !== endY) {
    if (y === endY || (x !== endX && difference < 0)) {
      x += stepX;
      difference += dy;
    } else if (x === endX || difference > 0 || !canTie) {
      y += stepY;
      difference -= dx;
    } else {
      if (!rows.isOpen(y, x + stepX) || !rows.isOpen(y + stepY, x)) return false;
      x += stepX;
      y += stepY;
      difference += dy - dx;
    }
    if (!rows.isOpen(y, x)) return false;
  }
  return true;
}
