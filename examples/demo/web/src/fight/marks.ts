// What is painted on the ground of a fight, and the streaks of its blows. Pens count in units of art.

import { GIRTH } from "../art/figure.js";
import { line, oval, ring, stroke, TURN, type Pen } from "../art/shapes.js";
import type { Arena } from "../gen/fight_sim.js";
import { CELL, type Box } from "../geometry.js";
import type { Body } from "./bodies.js";
import type { Action } from "./rules.js";

const ROUND = new Set<Action>(["ultimate", "slam"]);
/** How many cells an attack carries its fighter while it can hit. */
const LUNGES: Partial<Record<Action, number>> = { hop: 1, pounce: 2.8 };
/** Shorter wind-ups are over before a warning could be read. */
const WARNED_FRAMES = 7;
const STREAK_FRAMES = 5;

/** Dims the world around the arena. */
export function drawBounds(pen: Pen, { origin, width, height }: Arena, view: Box, nowMs: number): void {
  const edge = [origin.x * CELL, origin.y * CELL, width * CELL, height * CELL] as const;
  pen.beginPath();
  pen.rect(view.x - 2, view.y - 2, view.width + 4, view.height + 4);
  pen.rect(...edge);
  pen.fillStyle = "#1d1a3590";
  pen.fill("evenodd");
  pen.beginPath();
  pen.rect(...edge);
  pen.setLineDash([18, 14]);
  pen.lineDashOffset = -nowMs / 50;
  stroke(pen, "#ffc875", 4);
  pen.setLineDash([]);
  pen.lineDashOffset = 0;
}

/** The shadow stays on the ground and shrinks, which is how height is read. */
export function drawFooting(pen: Pen, { x, y, z, shape, stance: { heading }, fighter }: Body, colour: string): void {
  const [left, top, girth] = [x * CELL, y * CELL, GIRTH[shape] / (1 + z * 0.25)];
  oval(pen, "#23284560", left, top, girth * 1.1, girth * 0.42);
  if (fighter.health <= 0) return;
  const radius = GIRTH[shape] + 9;
  ring(pen, colour, 2.5, left, top, radius, radius / 2);
  oval(pen, colour, left + heading.x * radius, top + (heading.y * radius) / 2, 4.2, 3.2);
}

/** Shows where an attack will land, filling up until it does. */
export function drawWarning(pen: Pen, { x, y, action, frame, strikeFrame, fighter: { reach, facing } }: Body, friendly: boolean): void {
  if (reach === 0 || strikeFrame < WARNED_FRAMES || frame >= strikeFrame || action === "airSmash") return;
  const hue = friendly ? "255 200 117" : "255 56 72";
  const lunge = LUNGES[action];
  const outline = (share: number) => {
    pen.beginPath();
    if (lunge) pen.roundRect(0, -reach * CELL * 0.65, (lunge + reach) * CELL * share, reach * CELL * 1.3, [6, 30, 30, 6]);
    else if (ROUND.has(action)) pen.arc(0, 0, reach * CELL * share, 0, TURN);
    else {
      pen.moveTo(0, 0);
      pen.arc(0, 0, reach * CELL * share, -TURN / 6, TURN / 6);
      pen.closePath();
    }
  };
  pen.save();
  pen.translate(x * CELL, y * CELL);
  pen.rotate(facing);
  pen.fillStyle = `rgb(${hue} / 0.28)`;
  outline(frame / strikeFrame);
  pen.fill();
  outline(1);
  pen.fill();
  stroke(pen, `rgb(${hue})`, 2.5);
  pen.restore();
}

/** The arc of a blow, the wave of one that hits all around, or a guard's shield. */
export function drawStreak(pen: Pen, { x, y, z, action, frame, strikeFrame, fighter: { reach, facing } }: Body): void {
  const age = (frame - strikeFrame) / (ROUND.has(action) ? 2 * STREAK_FRAMES : STREAK_FRAMES);
  const striking = reach > 0 && age >= 0 && age < 1 && action !== "grabbing";
  if (!striking && action !== "guarding" && action !== "ultimate") return;
  pen.save();
  pen.translate(x * CELL, (y - z) * CELL);
  if (action === "guarding") {
    pen.beginPath();
    pen.ellipse(0, -28, 32, 36, 0, facing - 1.1, facing + 1.1);
    stroke(pen, "#6cc8ff70", 12);
    stroke(pen, "#e6f7ff", 3);
  } else if (!striking) {
    if (age < 0) drawGathering(pen, frame / strikeFrame);
  } else if (ROUND.has(action)) {
    const radius = reach * CELL * (0.75 + 0.35 * Math.sqrt(age));
    const colour = action === "slam" ? "#f3d9b0" : "#ffd23c";
    pen.globalAlpha = 1 - age;
    oval(pen, `${colour}50`, 0, 0, radius);
    ring(pen, colour, 22 * (1 - age), 0, 0, radius, radius);
    ring(pen, "#fff", 7 * (1 - age), 0, 0, radius, radius);
  } else {
    const upright = action === "launcher" || action === "airSmash";
    pen.translate(0, upright ? -44 : -26);
    if (upright) pen.scale(Math.cos(facing) < -0.01 ? -0.75 : 0.75, action === "launcher" ? -1 : 1);
    else pen.scale(1, 0.7);
    if (!upright) pen.rotate(facing);
    const [radius, sweep] = [reach * CELL * (0.85 + 0.15 * age), action === "jab" ? 0.6 : 1.15];
    pen.globalAlpha = 0.9 * (1 - age);
    pen.fillStyle = upright ? "#bfeaff" : action === "kick" ? "#ffe08a" : "#fff";
    pen.beginPath();
    pen.arc(0, 0, radius, -sweep, sweep);
    pen.quadraticCurveTo(radius * (0.95 + 0.3 * age) * (sweep < 1 ? 0.85 : 1), radius * 0.2, radius * Math.cos(sweep), -radius * Math.sin(sweep));
    pen.fill();
  }
  pen.restore();
}

function drawGathering(pen: Pen, share: number): void {
  for (let i = 0; i < 12; i++) {
    const [angle, out] = [(i / 12) * TURN + share, 30 + 90 * ((2 - share * 1.5 + i * 0.37) % 1)];
    const at = (far: number): [number, number] => [Math.cos(angle) * far, Math.sin(angle) * far - 48];
    line(pen, "#ffe9a0", 3, at(out), at(out + 20));
  }
}
