import type { Frame } from "@evenstep/client/battle";
import type { Arena, GameEvent, Hit } from "./gen/duel_sim.js";

const METRE = 50; // in pixels
const FLOOR = 310;
const COLOURS = ["#5ab0ff", "#ff8a5a"];

const pen = document.querySelector("canvas")?.getContext("2d");
const hits = new Map<number, { damage: number; at: number }>(); // the last that each fighter took

export function showHit({ target, damage }: Hit): void {
  hits.set(target, { damage, at: performance.now() });
}

/** Draws between two ticks, so that 30 of them a second look smooth on any screen. */
export function draw({ previous, current, blend }: Frame<Arena, GameEvent>, me: number, tickRate: number): void {
  if (!pen) throw new Error("index.html has no canvas");
  const box = (colour: string, x: number, y: number, width: number, height: number) => {
    pen.fillStyle = colour;
    pen.fillRect(x, y, width, height);
  };
  const label = (text: string, x: number, y: number) => {
    pen.fillStyle = "white";
    pen.font = "bold 20px system-ui";
    pen.textAlign = "center";
    pen.fillText(text, x, y);
  };

  pen.clearRect(0, 0, 800, 360);
  box("#343b52", 0, FLOOR, 800, 50);
  label(String(Math.ceil(current.ticksLeft / tickRate)), 400, 37);
  current.fighters.forEach((fighter, i) => {
    const before = previous.fighters[i] ?? fighter;
    const x = 400 + (before.x + (fighter.x - before.x) * blend) * METRE;
    const y = FLOOR - (before.y + (fighter.y - before.y) * blend) * METRE;
    const facing = (current.fighters[1 - i]?.x ?? 0) < fighter.x ? -1 : 1;
    const colour = COLOURS[i] ?? "white";
    const hit = hits.get(i);
    const age = hit ? performance.now() - hit.at : Infinity;

    box("#14161f", 30 + i * 440, 20, 300, 20);
    box(colour, 30 + i * 440, 20, 3 * fighter.hp, 20);
    box(age < 100 ? "white" : colour, x - 18, y - 80, 36, 80);
    box("#14161f", x + facing * 9 - 3, y - 70, 6, 6);
    box(colour, x, y - 52, facing * (26 + 4 * fighter.swing), 12);
    if (i === me) label("you", x, FLOOR + 32);
    if (hit && age < 500) label(`-${hit.damage}`, x, y - 90 - age / 20);
  });
}
