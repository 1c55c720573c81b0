import { drift, noiseAt, pick } from "../art/noise.js";
import { box, line, oval, stroke, type Pen } from "../art/shapes.js";
import { Feature } from "../gen/town_evenstep.js";
import { CELL, grown, type Box } from "../geometry.js";
import type { Cover, Plan } from "./plan.js";

type Chance = (salt: number) => number;

const ONWARD = [[0, 0], [1, 0], [1, 1], [0, 1], [-1, 1]] as const;
const SHORE = [["#e9d9a6", 78], ["#d5f1ee", 55], ["#63bfd6", 49]] as const;

/** Paints what lies flat on some cells, a layer at a time. What spills over from their neighbours is included, so chunks join. */
export function paintGround(pen: Pen, plan: Plan, area: Box): void {
  const layer = (covers: Cover[] | "all", paint: (chance: Chance, x: number, y: number) => void) =>
    plan.each(grown(area, covers === "all" ? 1 : 2), (cover, x, y) => {
      if (covers !== "all" && !covers.includes(cover)) return;
      pen.translate(x * CELL, y * CELL);
      paint((salt) => noiseAt(x, y, salt), x, y);
      pen.translate(-x * CELL, -y * CELL);
    });
  const patch = (paint: string, spill: number, radius: number) => box(pen, paint, -spill, -spill, CELL + 2 * spill, CELL + 2 * spill, radius);
  const wet = (x: number, y: number) => ["water", "bridge"].includes(plan.at(x, y));
  const deep = (x: number, y: number) => wet(x, y) && plan.count(x, y, wet) === 8;
  // Joins a cell to its like, also across corners, which turns stairs into slopes.
  const flow = (paint: string, width: number, alike: (x: number, y: number) => boolean, x: number, y: number) => {
    pen.beginPath();
    for (const [dx, dy] of ONWARD) {
      if (!alike(x + dx, y + dy)) continue;
      pen.moveTo(CELL / 2, CELL / 2);
      pen.lineTo((dx + 0.5) * CELL + 0.01, (dy + 0.5) * CELL);
    }
    stroke(pen, paint, width);
  };

  layer("all", (_, x, y) => patch(`hsl(${92 + drift(x, y, 11, 3) * 18} 42% ${52 + drift(x, y, 5, 4) * 8}%)`, 12, 34));
  layer(["grass"], (chance, x, y) => paintTufts(pen, chance, drift(x, y, 4, 5) > 0.66));
  layer(["tree"], () => oval(pen, "#1f51493a", CELL / 2 + 5, CELL - 12, 36, 24));
  const trodden = (x: number, y: number) => plan.at(x, y) === "track";
  layer(["track"], (_, x, y) => flow("#b5b56f", 68, trodden, x, y));
  layer(["track"], (_, x, y) => flow("#dcc391", 58, trodden, x, y));
  layer(["track"], (chance) => oval(pen, chance(2) < 0.5 ? "#c9ae7c" : "#ead6ab", chance(3) * CELL, chance(4) * CELL, 3 + chance(5) * 3, 2.4));
  for (const [paint, width] of SHORE) layer(["water", "bridge"], (_, x, y) => deep(x, y) || flow(paint, width, wet, x, y));
  layer(["water", "bridge"], (_, x, y) => deep(x, y) && flow("#4fa9d0", 80, deep, x, y));
  layer(["water"], (chance, x, y) => paintRipple(pen, chance, plan.count(x, y, wet) < 8));
  layer(["bridge"], (chance, x, y) => paintPlanks(pen, chance, (dy) => plan.at(x, y + dy) !== "bridge"));
  layer(["paving"], (_, x, y) => plan.isIn(Feature.RUINS, x, y) || patch("#a89d94", 4, 6));
  layer(["paving"], (chance, x, y) => paintFlags(pen, chance, plan.isIn(Feature.RUINS, x, y), drift(x, y, 5, 6)));

  // One path, so that shadows that overlap are no darker.
  pen.beginPath();
  layer(["house", "rampart", "ruin", "crag"], () => pen.roundRect(0, 0, CELL + 15, CELL + 9, [0, 8, 8, 0]));
  pen.fillStyle = "#23284538";
  pen.fill();
}

function paintTufts(pen: Pen, chance: Chance, meadow: boolean): void {
  if (chance(17) < 0.012) {
    oval(pen, "#23284530", 26, 29, 12, 5);
    box(pen, "#a39db0", 14, 17, 20, 13, [9, 7, 3, 3]);
    oval(pen, "#cfcad6", 22, 21, 5.5, 2.6);
  } else if (chance(17) < 0.022) {
    box(pen, "#fff6ea", 22, 22, 4, 9, 2);
    box(pen, "#d9564f", 16, 16, 16, 8, [8, 8, 2, 2]);
    oval(pen, "#fff6ea", 22, 19.5, 1.6);
  }
  for (let i = 0; i < 2; i++) {
    const [x, y] = [chance(10 + i) * CELL, chance(12 + i) * CELL];
    if (chance(14 + i) < 0.45) line(pen, "#4e8a4a80", 1.6, [x - 4, y - 5], [x - 1, y], [x, y - 7], [x + 1, y], [x + 4, y - 5]);
    else if (meadow) {
      oval(pen, pick(["#fff6ea", "#ffd95e", "#ffb0c4", "#cdb8ff"], chance(16)), x, y, 3.6, 3);
      oval(pen, "#e39b35", x, y, 1.2);
    }
  }
}

function paintRipple(pen: Pen, chance: Chance, shallow: boolean): void {
  const [x, y] = [12 + chance(2) * 22, 12 + chance(3) * 24];
  if (chance(4) < 0.3) line(pen, "#ffffff70", 1.8, [x - 9, y], [x - 4, y - 2], [x + 2, y], [x + 8, y - 2]);
  else if (shallow && chance(4) > 0.88) {
    oval(pen, "#4e9a58", x, y, 8, 5.5);
    oval(pen, "#ffc9d6", x + 2, y - 2, 3, 2.4);
  }
}

function paintPlanks(pen: Pen, chance: Chance, endsAt: (dy: number) => boolean): void {
  box(pen, "#6b4a3e", -1, -1, CELL + 1, CELL + 1);
  for (let i = 0; i < 4; i++) box(pen, `hsl(30 42% ${54 + chance(i) * 8}%)`, i * 12, -1, 11, CELL + 1);
  if (endsAt(1)) box(pen, "#23284540", 0, CELL, CELL, 12);
  for (const y of [endsAt(-1) ? 0 : undefined, endsAt(1) ? CELL : undefined]) {
    if (y === undefined) continue;
    box(pen, "#7f5537", -1, y - 11, CELL + 2, 5);
    box(pen, "#5d4038", 20, y - 16, 8, 21, 3);
  }
}

function paintFlags(pen: Pen, chance: Chance, ruined: boolean, wear: number): void {
  for (let i = 0; i < 4; i++) {
    if (ruined && chance(i + 20) < 0.2) continue;
    const split = 18 + chance(30 + (i >> 1)) * 12;
    const [x, width] = i % 2 ? [split, CELL - split] : [0, split];
    const light = 72 + wear * 5 + chance(i) * 4;
    box(pen, ruined ? `hsl(80 12% ${light - 8}%)` : `hsl(${28 + chance(i + 4) * 12} 24% ${light}%)`, x + 0.7, (i >> 1) * 24 + 0.7, width - 1.4, 22.6, 5);
  }
}
