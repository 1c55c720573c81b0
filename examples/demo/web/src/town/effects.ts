import { noise } from "../art/noise.js";
import { outfit } from "../art/outfit.js";
import { line, oval, ring, TURN, type Pen } from "../art/shapes.js";
import { Skill, type TownEffect } from "../gen/town_evenstep.js";
import { CELL, type XY } from "../geometry.js";

const LIFE_MS = 1900;
const MAX_EFFECTS = 24;

/** Blinks and fireworks in the air. Pens here count in units of art. */
export class Effects {
  private live: { effect: TownEffect; atMs: number }[] = [];

  add(effect: TownEffect): void {
    this.live = [...this.live.slice(1 - MAX_EFFECTS), { effect, atMs: performance.now() }];
  }

  draw(pen: Pen, nowMs: number): void {
    this.live = this.live.filter(({ atMs }) => nowMs - atMs < LIFE_MS);
    for (const { effect: { skill, look, from, to }, atMs } of this.live) {
      const ms = Math.max(0, nowMs - atMs);
      if (from && skill === Skill.FIREWORK) drawFirework(pen, from, outfit(look).hue, ms);
      else if (from && to && ms < 500) drawBlink(pen, from, to, ms / 500);
      pen.globalAlpha = 1;
    }
  }
}

function drawFirework(pen: Pen, from: XY, hue: number, ms: number): void {
  const [climbMs, height] = [450, 200];
  const [x, ground] = [from.x * CELL, from.y * CELL - 40];
  if (ms < climbMs) {
    const y = ground - height * (1 - (1 - ms / climbMs) ** 2);
    line(pen, "#ffb347b0", 4, [x, Math.min(ground, y + 40)], [x, y]);
    oval(pen, "#fff", x, y, 4.5);
    return;
  }
  const age = (ms - climbMs) / (LIFE_MS - climbMs);
  pen.globalAlpha = Math.min(1, 2.5 * (1 - age));
  for (let i = 0; i < 36; i++) {
    const [angle, reach] = [(i / 36) * TURN, [120, 82, 48][i % 3] ?? 0];
    const at = (time: number): [number, number] => {
      const out = reach * (1 - (1 - Math.max(0, time)) ** 4);
      return [x + Math.cos(angle) * out, ground - height + Math.sin(angle) * out + 50 * time * time];
    };
    line(pen, `hsl(${hue + (i % 3) * 40} 100% 60%)`, 5 - 3 * age, at(age - 0.16), at(age));
    oval(pen, "#fff", ...at(age), 2 + noise(i, Math.floor(ms / 70)) * 2);
  }
}

function drawBlink(pen: Pen, from: XY, to: XY, age: number): void {
  pen.globalAlpha = 1 - age;
  const ends = [from, to].map(({ x, y }): [number, number] => [x * CELL, y * CELL - 26]);
  line(pen, "#a58bffa0", 22 * (1 - age), ...ends);
  line(pen, "#fff", 5 * (1 - age), ...ends);
  for (const [x, y] of ends) ring(pen, "#d9ccff", 4, x, y + 26, 14 + 40 * age, 7 + 20 * age);
}

/** Dust behind a sprinter. */
export function drawDust(pen: Pen, feet: XY, heading: XY, nowMs: number): void {
  for (let i = 0; i < 4; i++) {
    const age = (nowMs / 320 + i / 4) % 1;
    const behind = 10 + 55 * age;
    oval(pen, `rgb(255 250 235 / ${(0.8 * (1 - age)).toFixed(2)})`, feet.x * CELL - heading.x * behind, feet.y * CELL - heading.y * behind - 8 * age, 4 + 7 * age);
  }
}

/** Dots along the way ahead, counted from its end so that they stay put, and a ring on that. */
export function drawRoute(pen: Pen, route: XY[], nowMs: number): void {
  const points = route.map(({ x, y }): [number, number] => [x * CELL, y * CELL]).reverse();
  const [goal] = points;
  if (!goal) return;
  pen.setLineDash([0.1, 17]);
  line(pen, "#6b4a3e90", 10, ...points);
  line(pen, "#fff3cf", 6.5, ...points);
  pen.setLineDash([]);
  const radius = 16 + Math.sin(nowMs / 140) * 2.5;
  ring(pen, "#6b4a3e90", 7, ...goal, radius, radius * 0.6);
  ring(pen, "#fff3cf", 3.5, ...goal, radius, radius * 0.6);
}
