import { house, stall } from "../art/houses.js";
import { LAMP, wall, type Stone } from "../art/masonry.js";
import { drift, noiseAt } from "../art/noise.js";
import { tree, type Species } from "../art/plants.js";
import type { Sprite } from "../art/sprites.js";
import { Feature } from "../gen/town_evenstep.js";
import { CELL, grown, overlap, type Box } from "../geometry.js";
import type { Plan } from "./plan.js";

/** Something that stands up from the ground, and hides what is behind it. All is in units of art. */
export interface Thing {
  sprite: Sprite;
  x: number;
  y: number;
  /** Whoever is north of this is behind it. */
  depth: number;
  bounds: Box;
}

/** In cells: nothing shows further than this from the cell that it is filed under. */
const REACH = 6;

/** Returns what shows on some cells, from the back to the front. */
export function thingsOn(plan: Plan, area: Box): Thing[] {
  const shown = { x: area.x * CELL, y: area.y * CELL, width: area.width * CELL, height: area.height * CELL };
  const things: Thing[] = [];
  const add = (sprite: Sprite, x: number, y: number, depth = y) => {
    const bounds = { ...sprite.frame, x: x + sprite.frame.x, y: y + sprite.frame.y };
    if (overlap(grown(bounds, 2), shown)) things.push({ sprite, x, y, depth, bounds });
  };
  plan.each({ x: area.x - REACH, y: area.y - 1, width: area.width + REACH + 1, height: area.height + REACH }, (cover, x, y) => {
    const [west, north, south] = [x * CELL, y * CELL, (y + 1) * CELL];
    const seed = Math.floor(noiseAt(x, y, 7) * 4);
    const plant = (lift: number) => {
      const foot = south - 18 + noiseAt(x, y, 9) * 10;
      add(tree(speciesAt(plan, x, y), seed), west + 16 + noiseAt(x, y, 8) * 16, foot - lift, foot);
    };
    if (cover === "tree") plant(0);
    else if (cover === "house") {
      const building = buildingAt(plan, x, y);
      if (building) add(building, west, south, south - CELL);
    } else if (cover === "rampart" || cover === "ruin" || cover === "crag") {
      const stone = stoneAt(plan, x, y) ?? cover;
      const sides = [[0, -1], [1, 0], [0, 1], [-1, 0]] as const;
      const edges = sides.reduce((bits, [dx, dy], i) => bits | (Number(stoneAt(plan, x + dx, y + dy) !== stone) << i), 0);
      add(wall(stone, edges, seed), west, south, north);
      // Woods grow on wide crags, but not where they would hide the ground behind.
      const inland = cover === "crag" && edges === 0 && !plan.cells.open(x, y - 2);
      if (inland && noiseAt(x, y, 10) < drift(x, y, 5, 11)) plant(26);
    }
  });
  for (const { feature, x, y } of plan.landmarks) if (feature === Feature.LAMP) add(LAMP, (x + 0.5) * CELL, (y + 0.5) * CELL);
  return things.sort((a, b) => a.depth - b.depth);
}

function speciesAt(plan: Plan, x: number, y: number): Species {
  const chance = noiseAt(x, y, 12);
  const alone = plan.count(x, y, (atX, atY) => plan.cells.open(atX, atY)) > 6;
  if (alone && chance < 0.45) return "cherry";
  const soil = drift(x, y, 12, 13) + (chance - 0.5) * 0.3;
  if (soil < 0.42) return "pine";
  return soil > 0.82 ? "maple" : chance < 0.65 ? "oak" : "birch";
}

/** A rampart that is two cells thick is a tower. */
function stoneAt(plan: Plan, x: number, y: number): Stone | undefined {
  const cover = plan.at(x, y);
  if (cover !== "rampart") return cover === "ruin" || cover === "crag" ? cover : undefined;
  const built = (dx: number, dy: number) => plan.at(x + dx, y + dy) === "rampart";
  return [-1, 1].some((dx) => [-1, 1].some((dy) => built(dx, 0) && built(0, dy) && built(dx, dy))) ? "tower" : "rampart";
}

/** Cuts a block into houses, and returns the one whose south-west corner is here. A block one cell deep is a stall. */
function buildingAt(plan: Plan, x: number, y: number): Sprite | undefined {
  const run = (dx: number, dy: number) => {
    let count = 0;
    while (plan.at(x + dx * count, y + dy * count) === "house") count++;
    return count;
  };
  if (run(0, 1) > 1) return undefined;
  const [before, rows] = [run(-1, 0) - 1, run(0, -1)];
  const length = before + run(1, 0);
  if (rows === 1) return before ? undefined : stall(length, x + y / 4);
  const columns = length % 5 ? 4 : 5;
  return before % columns ? undefined : house(Math.min(columns, length - before), rows, Math.floor(noiseAt(x, y, 14) * 1000));
}
