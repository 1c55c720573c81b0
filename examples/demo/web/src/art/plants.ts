import { noise, pick } from "./noise.js";
import { box, oval, polygon, type Pen } from "./shapes.js";
import type { Sprite } from "./sprites.js";

const FRAME = { x: -42, y: -104, width: 84, height: 110 };
const LEAVES = {
  oak: ["#2f6b4f", "#46905a", "#74b566"],
  birch: ["#4a7f45", "#6da44e", "#a2c864"],
  maple: ["#a9552f", "#d67f36", "#f0b14e"],
  cherry: ["#b2608e", "#e08fae", "#f9c0cb"],
  pine: ["#1f5149", "#2c6d58", "#438a66"],
};

export type Species = keyof typeof LEAVES;

/** The origin is the foot of the trunk. `seed` should be small, since each makes a sprite. */
export function tree(species: Species, seed: number): Sprite {
  const paint = (pen: Pen) => {
    const size = pick([0.84, 0.92, 1], noise(seed, 9));
    pen.scale(size, size);
    box(pen, "#5d4038", -5, -34, 10, 36, 4);
    (species === "pine" ? paintNeedles : paintLeaves)(pen, LEAVES[species], seed);
  };
  return { key: `${species} ${seed}`, frame: FRAME, paint };
}

function paintLeaves(pen: Pen, tones: string[], seed: number): void {
  tones.forEach((tone, layer) => {
    const [x, y] = [-layer * 3, -50 - layer * 6];
    for (let i = 0; i < 7; i++) {
      const angle = i * 0.9 + noise(seed, layer) * 6;
      const spread = 20 - layer * 4.5;
      oval(pen, tone, x + Math.cos(angle) * spread, y + Math.sin(angle) * spread * 0.85, 17 - layer * 4);
    }
    oval(pen, tone, x, y, 14 - layer * 2);
  });
}

function paintNeedles(pen: Pen, tones: string[]): void {
  tones.forEach((tone, tier) => {
    const [half, y] = [33 - tier * 7, -16 - tier * 21];
    polygon(pen, tone, [-half, y], [0, y - 44], [half, y], [half / 2, y + 3], [0, y + 6], [-half / 2, y + 3]);
    polygon(pen, "#ffffff16", [-half, y], [0, y - 44], [-3, y + 5]);
  });
}
