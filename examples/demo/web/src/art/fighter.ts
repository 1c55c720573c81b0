// A fighter takes any pose, so unlike a crowd it is painted afresh on each frame.

import { HEIGHT, type Shape } from "./figure.js";
import { paintHead } from "./hero.js";
import { paintOgre, paintSlime, paintWolf } from "./monsters.js";
import { outfit } from "./outfit.js";
import type { Limb, Pose } from "./pose.js";
import { box, DARK, line, oval, type Pen } from "./shapes.js";
import { required } from "./sprites.js";
import type { Stance } from "./stance.js";

export interface Posed {
  shape: Shape;
  look: number;
  stance: Stance;
  pose: Pose;
  pained: boolean;
}

const HIPS = 14;
/** No pose reaches further than this from the feet. */
export const REACH = { x: -90, y: -135, width: 180, height: 175 };

/** The origin is between the feet. */
export function paintFighter(pen: Pen, { shape, look, stance, pose, pained }: Posed): void {
  const heading = { x: Math.abs(stance.heading.x), y: stance.heading.y };
  const middle = HEIGHT[shape] * 0.42;
  pen.save();
  pen.scale((stance.heading.x < -0.01 ? -1 : 1) * pose.squash, 1 / pose.squash);
  // A hero sinks at the knees, unless the whole body is off its feet.
  const bent = shape === "hero" && pose.spin === 0 ? Math.max(0, pose.sink) : 0;
  pen.translate(0, pose.sink - bent - middle);
  pen.rotate(pose.spin);
  pen.translate(0, middle);
  if (shape === "hero") paintHero(pen, { shape, look, stance: { ...stance, heading }, pose, pained }, bent);
  else if (shape === "slime") paintSlime(pen, { ...stance, heading }, look);
  else if (shape === "wolf") paintWolf(pen, { ...stance, heading });
  else paintOgre(pen, { ...stance, heading }, pose.club);
  pen.restore();
}

function paintHero(pen: Pen, { look, stance: { heading }, pose, pained }: Posed, bent: number): void {
  const clothes = outfit(look);
  const across = Math.max(heading.x, 0.4);
  const place = ([ahead, up]: Limb, side: number): [number, number] => [ahead * across + side * (1 - across) * 8, ahead * heading.y * 0.55 - up];
  const leg = (foot: Limb, side: number) => {
    const [x, y] = place(foot, side);
    line(pen, DARK, 6, [side * 3, bent - HIPS], [(x + side * 3) / 2 + bent * 0.6 + 1, (bent - HIPS + y) / 2 - 1], [x, y - 2]);
    oval(pen, "#fff6ea", x + 1.5, y - 1, 4.6 + Math.max(0, foot[0] - 20) / 9, 3 + Math.max(0, foot[0] - 20) / 7);
  };
  const arm = (hand: Limb, side: number) => {
    const [x, y] = place(hand, side * 1.6);
    const fist = 4 + Math.max(0, Math.hypot(hand[0], hand[1] - 27) - 18) / 7;
    line(pen, clothes.sleeve, 5.5, [side * 6, -27], [(x + side * 6) / 2, (y - 27) / 2 + 3], [x, y]);
    oval(pen, DARK, x, y, fist + 0.9);
    oval(pen, "#fff6ea", x, y, fist);
  };
  leg(pose.rearFoot, -1);
  leg(pose.leadFoot, 1);
  pen.translate(0, bent - HIPS);
  pen.rotate(pose.lean * across);
  pen.translate(0, HIPS);
  const turnedAway = heading.y < -0.6;
  arm(pose.leadHand, 1);
  if (turnedAway) arm(pose.rearHand, -1);
  box(pen, clothes.coat, -10, -32, 20, 22, [9, 9, 5, 5]);
  box(pen, "#4b3438", -10, -17, 20, 3);
  box(pen, clothes.accent, -8, -32, 16, 5, 2.5);
  pen.translate(0, -43);
  paintHead(pen, clothes, heading, pained, pained);
  pen.translate(0, 43);
  if (heading.y > 0.6) arm(pose.leadHand, 1);
  if (!turnedAway) arm(pose.rearHand, -1);
}

const stencil = required(new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));

/** Paints a fighter under a wash of colour, which may be translucent. `zoom` is the pen's, in pixels to a unit of art. */
export function paintTinted(pen: Pen, fighter: Posed, colour: string, zoom: number): void {
  const { x, y, width, height } = REACH;
  Object.assign(stencil.canvas, { width: Math.ceil(width * zoom), height: Math.ceil(height * zoom) });
  stencil.setTransform(zoom, 0, 0, zoom, -x * zoom, -y * zoom);
  paintFighter(stencil, fighter);
  stencil.globalCompositeOperation = "source-atop";
  box(stencil, colour, x, y, width, height);
  pen.drawImage(stencil.canvas, x, y, width, height);
}

/** The origin is the middle of its cell. */
export function paintCrate(pen: Pen): void {
  box(pen, "#23284540", -21, -4, 47, 27, 7);
  box(pen, "#6f4528", -21, -34, 42, 54, 3);
  box(pen, "#e0ab6a", -19, -32, 38, 19, 2);
  box(pen, "#b97c45", -19, -11, 38, 29, 2);
  for (const y of [-26, -19]) line(pen, "#c48f52", 1.2, [-18, y], [18, y]);
  box(pen, "#96602f", -14, -6, 28, 19);
  line(pen, "#cf9455", 4.5, [-14, 13], [14, -6]);
  line(pen, "#cf9455", 4.5, [-14, -6], [14, 13]);
  for (const [x, y] of [[-16, -8], [16, -8], [-16, 15], [16, 15]] as const) oval(pen, "#4b3438", x, y, 1.2);
}
