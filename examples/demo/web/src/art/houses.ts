// Here the origin is the south-west corner of what a thing stands on.

import { CELL } from "../geometry.js";
import { noise, pick } from "./noise.js";
import { box, line, oval, polygon, type Pen } from "./shapes.js";
import type { Sprite } from "./sprites.js";

const TIMBER = "#6b4a3e";
const FRONT = 84;
/** How far a roof rises over the ground behind its house. */
const RISE = 30;

export function house(columns: number, rows: number, seed: number): Sprite {
  const [width, top] = [columns * CELL, -rows * CELL - RISE];
  const paint = (pen: Pen) => {
    paintFront(pen, columns, seed);
    paintRoof(pen, width, top + Math.floor(noise(seed, 4) * 3) * 7, seed);
  };
  return { key: `house ${columns} ${rows} ${seed}`, frame: { x: -4, y: top - 14, width: width + 8, height: 20 - top }, paint };
}

function paintFront(pen: Pen, columns: number, seed: number): void {
  const width = columns * CELL;
  const accent = pick(["#3f7f8c", "#b8503f", "#4e7d4a", "#5b5aa0"], noise(seed, 1));
  box(pen, pick(["#f6e7cd", "#f3d5b5", "#e9e6da", "#f1cfc4"], noise(seed, 0)), 1, -FRONT, width - 2, FRONT);
  box(pen, "#a39aa6", 1, -12, width - 2, 12);
  const door = Math.floor(noise(seed, 2) * columns);
  for (let column = 0; column < columns; column++) {
    const x = (column + 0.5) * CELL;
    box(pen, TIMBER, column * CELL + 1, -FRONT, column ? 3 : 5, FRONT - 12);
    if (column === door) {
      box(pen, TIMBER, x - 16, -59, 34, 59, [17, 17, 0, 0]);
      box(pen, accent, x - 13, -56, 28, 56, [14, 14, 0, 0]);
      oval(pen, "#ffd98a", x + 9, -26, 2.2);
      box(pen, "#d3cdcb", x - 19, -2, 40, 7, 2);
      continue;
    }
    box(pen, TIMBER, x - 11, -58, 25, 29, 3);
    box(pen, noise(seed, 9 + column) < 0.5 ? "#ffe2a0" : "#9fd0e6", x - 9, -56, 21, 25, 2);
    line(pen, TIMBER, 1.6, [x + 1.5, -56], [x + 1.5, -31], [x + 1.5, -44], [x - 9, -44], [x + 12, -44]);
    for (let i = 0; i < 5; i++) oval(pen, i % 2 ? "#4e9a58" : "#f2768f", x - 9 + i * 5.2, -30, 3.4);
    box(pen, accent, x - 13, -28, 29, 6, 2);
  }
  box(pen, TIMBER, width - 6, -FRONT, 5, FRONT - 12);
  box(pen, "#23284540", 1, -FRONT, width - 2, 20);
}

function paintRoof(pen: Pen, width: number, top: number, seed: number): void {
  const [hue, colour] = pick<[number, number]>([[10, 56], [22, 60], [208, 30], [352, 40], [172, 26]], noise(seed, 3));
  const tone = (light: number) => `hsl(${hue} ${colour}% ${light}%)`;
  const eaves = 12 - FRONT;
  const ridge = top + (eaves - top) * 0.3;
  box(pen, tone(33), -3, top, width + 6, eaves - top, 4);
  box(pen, tone(60), -1, top + 2, width + 2, ridge - top, 3);
  for (let y = top + 11; y < ridge; y += 10) box(pen, tone(54), -1, y, width + 2, 1.5);
  for (let y = eaves - 16, row = 0; y > ridge - 12; y -= 13, row++) {
    for (let x = row % 2 ? -8 : 0; x < width; x += 16) {
      const left = Math.max(0, x);
      box(pen, tone(44 + row + noise(seed + row, x) * 6), left, y, Math.min(x + 15, width) - left, 14, [0, 0, 6, 6]);
    }
  }
  box(pen, tone(68), -3, ridge - 7, width + 6, 8, 3);
  const chimney = 16 + noise(seed, 5) * (width - 54);
  box(pen, "#23284530", chimney + 6, ridge, 22, 20);
  box(pen, "#a39aa6", chimney, ridge - 18, 20, 32, 2);
  box(pen, "#d3cdcb", chimney - 2, ridge - 26, 24, 13, 2);
  box(pen, "#4a4258", chimney + 3, ridge - 23, 14, 6, 2);
}

export function stall(columns: number, seed: number): Sprite {
  const width = columns * CELL;
  const paint = (pen: Pen) => {
    for (const x of [8, width - 8]) line(pen, TIMBER, 5, [x, -4], [x, -70]);
    box(pen, "#7f5537", 5, -26, width - 10, 26, 3);
    box(pen, "#b98a5a", 2, -44, width - 4, 24, 3);
    for (let x = 10, i = 0; x < width - 30; x += 32, i++) {
      box(pen, TIMBER, x, -41, 28, 17, 3);
      const goods = pick(["#e8574a", "#f5b942", "#8fc45a", "#b07ad1", "#f3e0b5"], noise(seed, i));
      for (let n = 0; n < 6; n++) oval(pen, goods, x + 6 + (n % 3) * 8, -38 + Math.floor(n / 3) * 7, 4.4);
    }
    const colour = pick(["#d9564f", "#3f8fb5", "#e39b35", "#7a62b8"], (seed % 4) / 4);
    const stripe = width / 9;
    for (let i = 0; i < 9; i++) {
      const [x, cloth] = [i * stripe, i % 2 ? "#fff6ea" : colour];
      polygon(pen, cloth, [x * 0.92 + 6, -96], [(x + stripe) * 0.92 + 6.5, -96], [x + stripe + 0.5, -64], [x, -64]);
      box(pen, cloth, x, -65, stripe, 13, [0, 0, 8, 8]);
    }
    box(pen, "#23284520", 0, -64, width, 4);
  };
  return { key: `stall ${columns} ${seed}`, frame: { x: -1, y: -98, width: width + 2, height: 100 }, paint };
}
