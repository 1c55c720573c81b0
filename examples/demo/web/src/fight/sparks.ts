// Each paints one moment of an effect around the origin, at an age from 0 to 1.

import { noise } from "../art/noise.js";
import { box, DARK, line, oval, polygon, ring, TURN, type Pen } from "../art/shapes.js";

export function paintBurst(pen: Pen, age: number, size: number, colour: string, seed: number): void {
  const out = 1 - (1 - age) ** 3;
  if (age < 0.45) {
    const star = (scale: number) => Array.from({ length: 16 }, (_, i): [number, number] => {
      const far = scale * (1 - age * 1.6) * (i % 2 ? 0.28 : 0.6 + noise(seed, i) * 0.6);
      return [Math.cos((i / 16) * TURN + seed) * far, Math.sin((i / 16) * TURN + seed) * far];
    });
    polygon(pen, colour, ...star(size));
    polygon(pen, "#fff", ...star(size * 0.6));
  }
  for (let i = 0; i < 10; i++) {
    const [angle, far] = [noise(seed, i + 20) * TURN, size * (1 + noise(seed, i + 40))];
    const at = (share: number): [number, number] => [Math.cos(angle) * far * share, Math.sin(angle) * far * share + 14 * age * age];
    line(pen, i % 2 ? "#fff" : colour, 3.5 * (1 - age) + 0.1, at(out * 0.7 + age * 0.3), at(out));
  }
}

export function paintWord(pen: Pen, age: number, text: string, size: number, colour: string): void {
  const pop = 1 + Math.max(0, 1 - age * 7) * 0.7;
  pen.translate(0, -34 * (1 - (1 - age) ** 3));
  pen.scale(pop, pop);
  pen.globalAlpha = Math.min(1, 4 * (1 - age));
  letter(pen, text, size, colour);
}

/** Outlined text around the origin. */
export function letter(pen: Pen, text: string, size: number, colour: string): void {
  Object.assign(pen, { font: `italic 900 ${size}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { lineJoin: "round", lineWidth: size / 4.5, strokeStyle: DARK, fillStyle: colour });
  pen.strokeText(text, 0, 0);
  pen.fillText(text, 0, 0);
}

export function paintDust(pen: Pen, age: number): void {
  pen.globalAlpha = 0.75 * (1 - age);
  for (let i = 0; i < 9; i++) {
    const far = 12 + 34 * Math.sqrt(age);
    oval(pen, "#fff6e4", Math.cos((i / 9) * TURN) * far, Math.sin((i / 9) * TURN) * far * 0.4 - age * 8, 5 + 6 * age);
  }
}

export function paintWave(pen: Pen, age: number, size: number, colour: string): void {
  const radius = size * (1 - (1 - age) ** 3);
  pen.globalAlpha = 1 - age;
  ring(pen, colour, 9 * (1 - age) + 0.1, 0, 0, radius, radius * 0.7);
}

export function paintHealing(pen: Pen, age: number): void {
  pen.globalAlpha = Math.min(1, 2 * (1 - age));
  for (let i = 0; i < 7; i++) {
    const [x, y] = [(noise(i, 1) - 0.5) * 56, 20 - noise(i, 2) * 30 - age * 50];
    line(pen, "#7dffb0", 3.5, [x - 4, y], [x + 4, y]);
    line(pen, "#7dffb0", 3.5, [x, y - 4], [x, y + 4]);
  }
}

export function paintSplinters(pen: Pen, age: number, seed: number): void {
  pen.globalAlpha = Math.min(1, 3 * (1 - age));
  for (let i = 0; i < 10; i++) {
    pen.save();
    pen.translate((noise(seed, i) - 0.5) * 130 * age, -10 - (70 + 110 * noise(seed, i + 10)) * age + 150 * age * age);
    pen.rotate(i + age * 9);
    box(pen, i % 2 ? "#e0ab6a" : "#96602f", -9, -2.5, 18, 5, 1);
    pen.restore();
  }
}
