import { paintFighter } from "../art/fighter.js";
import { HEIGHT } from "../art/figure.js";
import { line, oval, ring } from "../art/shapes.js";
import { poseOf } from "../fight/poses.js";
import { paintDust } from "../fight/sparks.js";
import { CELL } from "../geometry.js";
import type { Frame } from "../stage.js";
import type { Actor } from "./actor.js";

const BLOWS = { hero: ["jab", "cross", "kick"], slime: ["hop"], wolf: ["pounce"], ogre: ["slam"] } as const;
const BLOW_MS = 600;

/** The world is not told how a fight goes, so whoever is in one swings on the spot, under crossed swords. */
export function drawScuffle({ pen, camera }: Frame, { shape, look, position, stance }: Actor, ms: number): void {
  const blows = ms / BLOW_MS;
  const action = BLOWS[shape][Math.floor(blows) % BLOWS[shape].length] ?? "jab";
  const pose = poseOf(shape, { action, frame: (blows % 1) * 18, frames: 18, strikeFrame: 6 });
  const heading = { x: Math.floor(blows / 3) % 2 ? -1 : 1, y: 0 };
  pen.save();
  camera.aim(pen, "art");
  pen.translate(position.x * CELL, position.y * CELL);
  ring(pen, "#ff3848b0", 3, 0, 0, 32, 15);
  paintFighter(pen, { shape, look, stance: { ...stance, heading }, pose, pained: false });
  pen.save();
  paintDust(pen, blows % 1);
  pen.restore();
  pen.translate(0, -HEIGHT[shape] - 26 + Math.sin(ms / 200) * 2);
  oval(pen, "#fff", 0, 0, 17);
  oval(pen, "#e0344b", 0, 0, 14.5);
  for (const side of [-1, 1]) {
    line(pen, "#fff", 2.8, [side * 7, -7], [side * -7, 7]);
    line(pen, "#fff", 2.4, [side * -7.5, 1.5], [side * -1.5, 7.5]);
  }
  pen.restore();
}
