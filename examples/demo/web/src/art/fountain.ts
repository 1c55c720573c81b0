import { noise } from "./noise.js";
import { box, fade, glow, oval, ring, stroke, TURN, type Pen } from "./shapes.js";
import type { Sprite } from "./sprites.js";

const SLANT = 0.55;
const WALL = 20;
const JETS = 10;
/** The water's motion repeats after this many seconds. */
const LOOP = 1.25;
const FRAMES = 30;

/** The origin is its middle, on the ground. */
export function fountain(radius: number, seconds: number): Sprite {
  const step = Math.floor((seconds / LOOP) * FRAMES) % FRAMES;
  const frame = { x: -radius - 4, y: -130, width: 2 * radius + 8, height: 132 + radius * SLANT };
  return { key: `fountain ${radius} ${step}`, frame, paint: (pen) => paintFountain(pen, radius, (step / FRAMES) * LOOP) };
}

function paintFountain(pen: Pen, radius: number, seconds: number): void {
  const depth = radius * SLANT;
  oval(pen, "#a39aa6", 0, 0, radius, depth);
  box(pen, "#a39aa6", -radius, -WALL, radius * 2, WALL);
  pen.translate(0, -WALL);
  oval(pen, "#f3e2da", 0, 0, radius + 3, depth + 2);
  oval(pen, "#8d7a9c", 0, 0, radius - 13, depth - 9);
  oval(pen, fade(pen, -depth, depth, "#3f86b8", "#6fd3d6"), 0, 3.5, radius - 14, depth - 12.5);
  glow(pen, 0.35, 0, 6, radius * 0.7, depth * 0.6);
  for (let i = 0; i < 3; i++) {
    const spread = (seconds / LOOP / 3 + i / 3) % 1;
    const r = 30 + spread * (radius - 52);
    ring(pen, `rgb(255 255 255 / ${(0.45 * Math.sin(spread * Math.PI)).toFixed(2)})`, 1.5, 0, 4, r, r * SLANT * 0.92);
  }

  drawJets(pen, seconds, -1);
  oval(pen, "#b9afb8", 0, 3, 22, 11);
  oval(pen, "#e6d2d0", 0, -1, 22, 10);
  drawBowl(pen, 0, 44, 42);
  drawBowl(pen, -44, 34, 21);
  for (let i = 0; i < 16; i++) {
    const flight = (seconds / LOOP + noise(i, 0)) % 1;
    oval(pen, "#e4fbffd8", (noise(i, 1) - 0.5) * 62 * flight, -80 - 125 * flight + 158 * flight ** 2, 2, 2.6);
  }
  box(pen, "#e4fbffc0", -2, -106 + Math.sin(seconds * 10) * 1.5, 4, 28, 2);
  drawJets(pen, seconds, 1);
}

function drawBowl(pen: Pen, base: number, height: number, radius: number): void {
  const rim = base - height;
  box(pen, "#d8c2c6", -radius / 5, rim, radius / 2.5, height, 3);
  pen.beginPath();
  pen.ellipse(0, rim, radius, radius * 0.58, 0, 0, TURN / 2);
  pen.fillStyle = "#b9afb8";
  pen.fill();
  oval(pen, "#f3e2da", 0, rim, radius + 1, radius * 0.36);
  oval(pen, "#74cddc", 0, rim, radius - 5, radius * 0.24);
}

/** The water that falls from the lower bowl, behind it (-1) or in front (1). */
function drawJets(pen: Pen, seconds: number, side: number): void {
  for (let i = 0; i < JETS; i++) {
    const angle = ((i + 0.5) / JETS) * TURN + TURN / 4;
    const [across, towards] = [Math.cos(angle), Math.sin(angle)];
    if (towards * side < -0.01) continue;
    const [endX, endY] = [across * 64, 5 + towards * 30];
    pen.beginPath();
    pen.moveTo(across * 41, -44 + towards * 14);
    pen.quadraticCurveTo(across * 61, -46 + towards * 20, endX, endY);
    stroke(pen, "#c9f4ff70", 3.5);
    pen.setLineDash([5, 11]);
    pen.lineDashOffset = -((seconds / LOOP) * 64 + i * 7) % 16;
    stroke(pen, "#ffffffc8", 2);
    pen.setLineDash([]);
    oval(pen, "#ffffff90", endX, endY, 6 + Math.sin(seconds * 10 + i * 2), 2.6);
  }
}
