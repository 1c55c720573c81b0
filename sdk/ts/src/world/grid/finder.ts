// A* over jump points, with the costs and the tie rules of docs/grid.md.

import { last } from "../lists.js";
import type { Place } from "../motion/space.js";
import type { Lines } from "./lines.js";
import { Queue } from "./queue.js";

const STRAIGHT = 13860;
const DIAGONAL = 19601;

/** A cell just past an obstacle, where a shortest path may have to turn. */
class Corner {
  cost = Infinity;
  parent: Corner | undefined = undefined;
  /** The straight step by which it was reached. */
  dx = 0;
  dy = 0;
  settled = false;

  constructor(
    readonly x: number,
    readonly y: number,
  ) {}
}

/** By cell number, a place in a search's corners. It is believed only if that corner agrees, so it is never cleared. */
let index = new Int32Array(0);

/** The ends and turns of a shortest path between two open cells, or undefined. */
export function shortestPath(rows: Lines, columns: Lines, from: Place, to: Place): Place[] | undefined {
  if (index.length < rows.count * rows.length) index = new Int32Array(rows.count * rows.length);
  const end = new Search(rows, columns, to.x | 0, to.y | 0).run(new Corner(from.x | 0, from.y | 0));
  return end && trace(end, to);
}

class Search {
  private readonly corners: Corner[] = [];
  private readonly queue = new Queue();
  // How far the goal's row and column are open around it.
  private readonly left: number;
  private readonly right: number;
  private readonly top: number;
  private readonly bottom: number;

  constructor(
    private readonly rows: Lines,
    private readonly columns: Lines,
    private readonly goalX: number,
    private readonly goalY: number,
  ) {
    this.right = rows.next(goalY, goalX, false) - 1;
    this.bottom = columns.next(goalX, goalY, false) - 1;
    for (this.left = goalX; rows.isOpen(goalY, this.left - 1); ) this.left--;
    for (this.top = goalY; columns.isOpen(goalX, this.top - 1); ) this.top--;
  }

  /** Returns the last corner before the goal. */
  run(start: Corner): Corner | undefined {
    if (this.seesGoal(start)) return start;
    start.cost = 0;
    for (const step of [1, -1]) {
      this.scanRow(start, start.x, start.y, step, 0);
      this.scanColumn(start, start.x, start.y, step, 0);
      this.scanDiagonal(start, step, 1);
      this.scanDiagonal(start, step, -1);
    }
    while (this.queue.size > 0) {
      const corner = this.corners[index[this.queue.pop()] ?? 0];
      if (!corner || corner.settled) continue;
      corner.settled = true;
      if (this.seesGoal(corner)) return corner;
      this.scanOnward(corner);
    }
    return undefined;
  }

  /** Looks ahead, and round any obstacle that has just been passed. */
  private scanOnward(from: Corner): void {
    const { x, y, dx, dy, cost } = from;
    if (dx !== 0) this.scanRow(from, x, y, dx, cost);
    else this.scanColumn(from, x, y, dy, cost);
    for (let side = 1; side >= -1; side -= 2) {
      if (dx !== 0 && !this.rows.isOpen(y + side, x - dx) && this.rows.isOpen(y + side, x)) {
        this.scanColumn(from, x, y, side, cost);
        this.scanDiagonal(from, dx, side);
      } else if (dy !== 0 && !this.rows.isOpen(y - dy, x + side) && this.rows.isOpen(y, x + side)) {
        this.scanRow(from, x, y, side, cost);
        this.scanDiagonal(from, side, dy);
      }
    }
  }

  private scanDiagonal(from: Corner, dx: number, dy: number): void {
    for (let { x, y, cost } = from; this.canStep(x, y, dx, dy); ) {
      x += dx;
      y += dy;
      cost += DIAGONAL;
      this.scanRow(from, x, y, dx, cost);
      this.scanColumn(from, x, y, dy, cost);
    }
  }

  private scanRow(from: Corner, x: number, y: number, dx: number, cost: number): void {
    const n = this.rows.jump(y, x, dx);
    if (n > 0) this.relax(from, x + n * dx, y, dx, 0, cost + n * STRAIGHT);
  }

  private scanColumn(from: Corner, x: number, y: number, dy: number, cost: number): void {
    const n = this.columns.jump(x, y, dy);
    if (n > 0) this.relax(from, x, y + n * dy, 0, dy, cost + n * STRAIGHT);
  }

  private relax(from: Corner, x: number, y: number, dx: number, dy: number, cost: number): void {
    const cell = y * this.rows.length + x;
    const known = index[cell] ?? 0;
    let corner = known < this.corners.length ? this.corners[known] : undefined;
    if (corner?.x !== x || corner.y !== y) index[cell] = this.corners.push((corner = new Corner(x, y))) - 1;
    if (corner.cost <= cost || corner.settled) return;
    corner.cost = cost;
    corner.parent = from;
    corner.dx = dx;
    corner.dy = dy;
    const across = Math.abs(this.goalX - x);
    const down = Math.abs(this.goalY - y);
    this.queue.push(cost + Math.max(across, down) * STRAIGHT + Math.min(across, down) * (DIAGONAL - STRAIGHT), cell);
  }

  /** Whether going diagonally and then straight reaches the goal. */
  private seesGoal({ x, y }: Place): boolean {
    let n = Math.min(Math.abs(this.goalX - x), Math.abs(this.goalY - y));
    const dx = this.goalX < x ? -1 : 1;
    const dy = this.goalY < y ? -1 : 1;
    if (x + n * dx < this.left || x + n * dx > this.right || y + n * dy < this.top || y + n * dy > this.bottom) return false;
    for (; n > 0; n--, x += dx, y += dy) if (!this.canStep(x, y, dx, dy)) return false;
    return true;
  }

  private canStep(x: number, y: number, dx: number, dy: number): boolean {
    return this.rows.isOpen(y, x + dx) && this.rows.isOpen(y + dy, x) && this.rows.isOpen(y + dy, x + dx);
  }
}

function trace(end: Corner, goal: Place): Place[] {
  const path = [goal];
  let going: Place | undefined;
  for (let corner: Corner | undefined = end; corner; corner = corner.parent) {
    for (const next of [elbow(corner, last(path)), { x: corner.x, y: corner.y }]) {
      const step = { x: Math.sign(next.x - last(path).x), y: Math.sign(next.y - last(path).y) };
      if (step.x === 0 && step.y === 0) continue;
      if (step.x === going?.x && step.y === going.y) path.pop();
      path.push(next);
      going = step;
    }
  }
  return path.reverse();
}

/** Where the way from a to b stops being diagonal. */
function elbow(a: Place, b: Place): Place {
  const n = Math.min(Math.abs(b.x - a.x), Math.abs(b.y - a.y));
  return { x: a.x + n * Math.sign(b.x - a.x), y: a.y + n * Math.sign(b.y - a.y) };
}
