// A hero is painted in two parts, so that a crowd shares few sprites.

import type { XY } from "../geometry.js";
import type { Outfit } from "./outfit.js";
import { box, DARK, line, oval, SHADOW, stroke, TURN, type Pen } from "./shapes.js";
import type { Stance } from "./stance.js";

/** Where the middle of the head is. */
export function headOffset({ heading, pace, stride }: Stance): XY {
  return { x: heading.x * pace * 2.5, y: -43 - Math.abs(Math.cos(stride)) * 2.2 * pace };
}

/** The origin is between the feet. */
export function paintBody(pen: Pen, clothes: Outfit, { heading, pace, stride }: Stance): void {
  oval(pen, SHADOW, 1, 0, 15, 5.5);
  for (const side of [-1, 1]) {
    const swing = Math.sin(stride) * side * pace;
    const x = side * 4.5 * (1 - Math.abs(heading.x) * 0.6);
    const foot: [number, number] = [x + swing * 8 * heading.x, -2 - Math.max(0, Math.cos(stride) * side) * 4.5 * pace];
    line(pen, DARK, 5.5, [x, -14], foot);
    oval(pen, "#fff6ea", foot[0] + heading.x * 1.5, foot[1] + 1, 4, 2.5);
  }
  pen.save();
  pen.translate(0, -Math.abs(Math.cos(stride)) * 2.2 * pace);
  pen.rotate(heading.x * pace * 0.06);
  box(pen, clothes.coat, -10, -32, 20, 22, [9, 9, 5, 5]);
  box(pen, "#4b3438", -10, -17, 20, 3);
  for (const side of [-1, 1]) {
    const swing = -Math.sin(stride) * side * pace;
    const x = side * (10 - Math.abs(heading.x) * 2);
    const hand: [number, number] = [x * 1.2 + swing * 5 * heading.x, -16 + swing * 2.5 * heading.y];
    line(pen, clothes.sleeve, 5, [x * 0.9, -27], hand);
    oval(pen, "#fff6ea", hand[0], hand[1] + 1, 2.9);
  }
  box(pen, clothes.accent, -8, -32, 16, 5, 2.5);
  pen.restore();
}

export function paintHead(pen: Pen, { skin, hair, style, accent, sleeve }: Outfit, heading: XY, eyesShut: boolean, gasping = false): void {
  const turn = heading.x * 4.5;
  if (style === "bun") oval(pen, hair, -turn, -15, 6);
  if (style === "bunches") for (const side of [-1, 1]) oval(pen, hair, side * 15 - turn / 2, 1, 5, 7);
  if (style === "long") for (const side of [-1, 1]) box(pen, hair, side * 11.5 - 4 - turn / 2, -4, 8, 23, 4);
  oval(pen, hair, 0, -1, 14.5, 13.5);
  if (heading.y > -0.6) {
    oval(pen, skin, turn * 0.5, 2, 12.2, 10.8);
    oval(pen, hair, turn * 0.5 - 4, -7.5, 9, 4.8);
    oval(pen, hair, turn * 0.5 + 6, -7, 6, 4);
    for (const side of [-1, 1]) {
      oval(pen, DARK, turn + side * 4.6, 2.5, eyesShut ? 2.2 : 1.6, eyesShut ? 0.6 : 2.2);
      oval(pen, "#ff6f6f50", turn * 0.7 + side * 8, 6.3, 2.4, 1.6);
    }
    pen.beginPath();
    pen.arc(turn, 5.6, 2.3, TURN * 0.07, TURN * 0.43);
    stroke(pen, DARK, 1);
    if (gasping) oval(pen, "#7a2b3a", turn, 7.6, 3, 3.2);
  }
  if (style === "beanie") {
    box(pen, sleeve, -13.5, -17, 27, 12, [12, 12, 0, 0]);
    box(pen, accent, -15, -9, 30, 5, 2.5);
    oval(pen, accent, 0, -18, 3.5);
  } else if (style === "hat") {
    oval(pen, "#e8c582", 0, -8, 20, 4.8);
    box(pen, "#f4d79b", -10.5, -19, 21, 11, [7, 7, 1, 1]);
    box(pen, sleeve, -10.5, -11.5, 21, 3.5);
  }
}
