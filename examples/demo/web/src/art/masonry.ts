// Here the origin is the south-west corner of what a thing stands on.

import { CELL } from "../geometry.js";
import { noise } from "./noise.js";
import { box, glow, line, oval, polygon, type Pen } from "./shapes.js";
import type { Sprite } from "./sprites.js";

const IRON = "#352c52";
const STONES = {
  rampart: { height: 40, top: "#d3cdcb", rim: "#ece6df", face: "#8f8a9e", block: "#a39db0" },
  tower: { height: 72, top: "#bfb8bf", rim: "#ece6df", face: "#858096", block: "#9b95aa" },
  ruin: { height: 36, top: "#b6bba6", rim: "#cfd3bd", face: "#6f7a76", block: "#86918a" },
  crag: { height: 26, top: "#4f8455", rim: "#9a96a0", face: "#6d6470", block: "#8c8189" },
};

export type Stone = keyof typeof STONES;

/** One cell of wall. `edges` has a bit for each side without its like: north, east, south and west. */
export function wall(stone: Stone, edges: number, seed: number): Sprite {
  const { top, rim, face, block } = STONES[stone];
  const height = STONES[stone].height - (stone === "ruin" ? seed * 7 : 0);
  const paint = (pen: Pen) => {
    box(pen, face, 0, -height - 1, CELL, height + 1);
    for (let y = 1 - height, row = 0; y < -4; y += 13, row++) {
      const joints = row % 2 ? [0, 13 + seed, 35, CELL] : [0, 21 + seed * 2, CELL];
      joints.slice(1).forEach((end, i) => {
        const start = joints[i] ?? 0;
        box(pen, block, start + 0.8, y, end - start - 1.6, Math.min(11.4, -y - 1), 2.5);
      });
    }
    box(pen, "#23284530", 0, -6, CELL, 6);
    pen.translate(0, -height - CELL);
    pen.fillStyle = top;
    pen.fillRect(0, -1, CELL, CELL + 1);
    for (let i = 0; i < 3; i++) box(pen, i ? "#23284512" : "#ffffff20", 4 + noise(seed, i) * 26, 4 + noise(seed, i + 5) * 30, 14, 8, 4);
    [[0, -1, CELL, 6], [CELL - 5, 0, 5, CELL], [0, CELL - 5, CELL, 6], [0, 0, 5, CELL]].forEach(([x = 0, y = 0, width = 0, depth = 0], side) => {
      if (!(edges & (1 << side))) return;
      box(pen, rim, x, y, width, depth);
      if (stone !== "rampart" && stone !== "tower") return;
      for (const along of [5, 29]) {
        const [left, upper, w, h] = side % 2 ? [Math.min(x, CELL - 8), along, 8, 12] : [along, y - 3, 14, 7];
        box(pen, block, left, upper, w, h + 1);
        box(pen, rim, left, upper - 6, w, h);
      }
    });
    if (stone === "ruin" || (stone === "crag" && edges & 4)) {
      for (let i = 0; i < 4; i++) oval(pen, stone === "ruin" ? "#6a9a58" : top, 8 + noise(seed, 10 + i) * 32, CELL - 1 + noise(seed, 20 + i) * 3, 7, 4.5);
    }
  };
  return { key: `${stone} ${edges} ${seed}`, frame: { x: 0, y: -height - CELL - 11, width: CELL, height: height + CELL + 11 }, paint };
}

/** Its origin is its foot. */
export const LAMP: Sprite = {
  key: "lamp",
  frame: { x: -28, y: -108, width: 56, height: 112 },
  paint(pen) {
    box(pen, IRON, -6, -11, 12, 13, [4, 4, 2, 2]);
    line(pen, IRON, 4, [0, -5], [0, -70]);
    glow(pen, 0.7, 0, -80, 27);
    polygon(pen, "#fff3c8", [-5, -71], [-8, -88], [8, -88], [5, -71]);
    polygon(pen, IRON, [-11, -87], [0, -97], [11, -87]);
    box(pen, IRON, -6, -72, 12, 3, 1);
  },
};

export const GATE_HEIGHT = 96;

/** Two leaves of bars under a beam, which slide aside as `shut` goes from 1 to 0. */
export function paintGate(pen: Pen, width: number, shut: number): void {
  const leaf = 8 + (width / 2 - 8) * shut;
  for (const side of [-1, 1]) {
    const post = width / 2 + (side * width) / 2;
    for (let out = leaf - 4; out > 0; out -= 13) {
      const x = post - side * out;
      polygon(pen, "#7f5537", [x - 4.5, -14], [x - 4.5, -68], [x, -77], [x + 4.5, -68], [x + 4.5, -14]);
    }
    for (const y of [-60, -30]) box(pen, IRON, Math.min(post, post - side * leaf), y, leaf, 5);
  }
  box(pen, "#5d4038", 0, -GATE_HEIGHT, width, 11, 2);
  for (let x = 8, i = 0; x < width - 20; x += 22.5, i++) {
    polygon(pen, i % 2 ? "#ffc875" : "#d9564f", [x, -88], [x + 18, -88], [x + 9, -72]);
  }
}
