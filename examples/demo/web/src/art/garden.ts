import { HOUSE, TOWER } from "./houses.js";
import { STREET_Y, type Box, type Layout } from "./layout.js";
import { noise, pick } from "./noise.js";
import { box, fade, glow, line, oval, polygon, stroke, type Pen } from "./shapes.js";

const IRON = "#352c52";
/** The paving reaches this far beyond where players can walk. */
const VERGE = 34;

/** The lawn, trees and lamps around the paving. */
export function drawGarden(pen: Pen, { width, depth }: Layout, range: Box): void {
  const top = STREET_Y + 21;
  const bottom = range.y + range.height;
  pen.beginPath();
  pen.roundRect(-VERGE, top, width + 2 * VERGE, depth + VERGE - top, [0, 0, 60, 60]);
  pen.rect(range.x - 20, top, range.width + 40, bottom - top + 20);
  pen.fillStyle = fade(pen, top, bottom, "#4d7470", "#456f66", "#31525a");
  pen.fill("evenodd");
  pen.beginPath();
  pen.roundRect(-VERGE, top - 100, width + 2 * VERGE, depth + VERGE - top + 100, [0, 0, 60, 60]);
  pen.save();
  pen.clip(new Path2D(`M${range.x} ${top}h${range.width}V${bottom}H${range.x}z`));
  stroke(pen, "#c9afb2", 7);
  pen.restore();

  for (let i = 0; i < (range.width * (bottom - top)) / 900; i++) {
    const [x, y] = [range.x + noise(i, 20) * range.width, top + 10 + noise(i, 21) * (bottom - top)];
    if (x > -VERGE - 12 && x < width + VERGE + 12 && y < depth + VERGE + 12) continue;
    line(pen, "#7aa88560", 1.3, [x - 3, y - 5], [x, y], [x + 3, y - 6]);
    if (i % 3 === 0) oval(pen, pick(["#ffd9e0", "#ffe19a", "#cdb8ff"], noise(i, 22)), x + 3, y - 7, 2);
  }
  for (let x = 30, i = 0; x < width; x += 47, i++) drawBush(pen, x, depth + VERGE + 36 + noise(i, 23) * 6, i);
  for (let out = VERGE + 56, column = 0; -out > range.x - 60; out += 118, column++) {
    for (let y = 62 + (column % 2) * 70, i = column * 9; y < depth + 130; y += 146, i++) {
      drawTree(pen, -out - noise(i, 24) * 14, y, i);
      drawTree(pen, width + out + noise(i, 25) * 14, y, i + 1);
    }
  }

  for (const side of [-1, 1]) {
    const between = (house: number) => width / 2 + side * (TOWER / 2 + house * HOUSE);
    for (let house = 0; house * HOUSE < range.width / 2; house++) {
      drawLanterns(pen, between(house), between(house + 1), STREET_Y - 116);
      if (house % 2 === 1) drawLamp(pen, between(house), top - 4);
    }
  }
  for (const y of [depth * 0.42, depth * 0.88]) for (const x of [-VERGE - 4, width + VERGE + 4]) drawLamp(pen, x, y);
}

function drawBush(pen: Pen, x: number, y: number, seed: number): void {
  oval(pen, "#1f2f4850", x, y + 6, 32, 9);
  oval(pen, "#33615e", x, y - 7, 29, 18);
  oval(pen, "#4b8570", x - 4, y - 12, 21, 12);
  const petals = pick(["#ff9db0", "#ffe19a", "#fff3f0", "#cdb8ff"], noise(seed, 26));
  for (let i = 0; i < 6; i++) oval(pen, petals, x - 20 + i * 8, y - 20 + noise(seed, 30 + i) * 18, 2.3);
}

function drawTree(pen: Pen, x: number, y: number, seed: number): void {
  const tones = seed % 2 ? ["#b2608e", "#da86a4", "#f5b1bd"] : ["#2f5f62", "#43806f", "#69a37c"];
  oval(pen, "#1f2f4850", x + 3, y, 44, 14);
  box(pen, "#55394f", x - 6, y - 50, 12, 52, 4);
  tones.forEach((tone, layer) => {
    for (let i = 0; i < 7; i++) {
      const angle = i * 0.9 + noise(seed, layer) * 6;
      const spread = 29 - layer * 6;
      oval(pen, tone, x - layer * 4 + Math.cos(angle) * spread, y - 76 - layer * 7 + Math.sin(angle) * spread * 0.8, 25 - layer * 5.5);
    }
    oval(pen, tone, x - layer * 4, y - 76 - layer * 7, 20 - layer * 3);
  });
}

function drawLamp(pen: Pen, x: number, y: number): void {
  glow(pen, 0.42, x, y + 8, 115, 55);
  box(pen, IRON, x - 6, y - 12, 12, 14, [4, 4, 2, 2]);
  line(pen, IRON, 4, [x, y - 5], [x, y - 92]);
  glow(pen, 0.8, x, y - 102, 48);
  polygon(pen, "#fff3c8", [x - 5, y - 93], [x - 9, y - 112], [x + 9, y - 112], [x + 5, y - 93]);
  polygon(pen, IRON, [x - 12, y - 111], [x, y - 121], [x + 12, y - 111]);
  box(pen, IRON, x - 6, y - 94, 12, 3, 1);
}

function drawLanterns(pen: Pen, from: number, to: number, y: number): void {
  const count = Math.round(Math.abs(to - from) / 19);
  const points = Array.from({ length: count + 1 }, (_, i): [number, number] => {
    const share = i / count;
    return [from + (to - from) * share, y + 40 * share * (1 - share)];
  });
  line(pen, IRON, 1.2, ...points);
  points.slice(1, -1).forEach(([x, wire], i) => {
    glow(pen, 0.6, x, wire + 4, 13);
    oval(pen, pick(["#fff0b8", "#ffb3a0", "#b5f5dc"], (i % 3) / 3 + 0.1), x, wire + 4, 3.2, 3.8);
  });
}
