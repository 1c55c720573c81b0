import { CELL, type Box, type XY } from "../geometry.js";
import { headOffset, paintBody, paintHead } from "./hero.js";
import { paintOgre, paintSlime, paintWolf } from "./monsters.js";
import { outfit } from "./outfit.js";
import { oval, SHADOW, TURN, type Pen } from "./shapes.js";
import type { Sprites } from "./sprites.js";
import type { Stance } from "./stance.js";

export type Shape = "hero" | "slime" | "wolf" | "ogre";

/** A hero or a monster, as any scene draws it. */
export interface Figure {
  shape: Shape;
  look: number;
  /** Of the feet, in cells. */
  position: XY;
  stance: Stance;
  eyesShut: boolean;
}

const FRAMES: Record<Shape, Box> = {
  hero: { x: -24, y: -70, width: 48, height: 77 },
  slime: { x: -26, y: -50, width: 52, height: 58 },
  wolf: { x: -45, y: -60, width: 90, height: 68 },
  ogre: { x: -56, y: -94, width: 112, height: 105 },
};
export const NAMES: Record<Shape, string> = { hero: "Hero", slime: "Slime", wolf: "Wolf", ogre: "Ogre" };
/** Half the width of a shadow. */
export const GIRTH: Record<Shape, number> = { hero: 15, slime: 21, wolf: 28, ogre: 32 };
export const HEIGHT: Record<Shape, number> = { hero: 62, slime: 36, wolf: 52, ogre: 88 };
const BODY: Box = { x: -21, y: -36, width: 42, height: 43 };
const HEAD: Box = { x: -23, y: -23, width: 46, height: 43 };
const STEPS = 8;

/** What a figure covers, in units of art. */
export function boundsOf({ shape, position }: Figure): Box {
  const { x, y, width, height } = FRAMES[shape];
  return { x: position.x * CELL + x, y: position.y * CELL + y, width, height };
}

/** Rounds an angle to one of eight. */
function step(radians: number): number {
  return Math.round((radians / TURN) * STEPS) & (STEPS - 1);
}

export function drawFigure(pen: Pen, sprites: Sprites, { shape, look, position, stance: exact, eyesShut }: Figure): void {
  const [x, y] = [position.x * CELL, position.y * CELL];
  const pace = Math.round(exact.pace);
  const way = step(Math.atan2(exact.heading.y, exact.heading.x));
  // A monster at rest still breathes.
  const phase = pace || shape !== "hero" ? step(exact.stride) : 0;
  const heading = { x: Math.cos((way / STEPS) * TURN), y: Math.sin((way / STEPS) * TURN) };
  const stance = { heading, pace, stride: (phase / STEPS) * TURN };
  const key = `${shape} ${way} ${phase} ${pace}`;
  if (shape === "hero") {
    const clothes = outfit(look);
    const head = headOffset(stance);
    sprites.draw(pen, { key: `${key} ${clothes.hue}`, frame: BODY, paint: (own) => paintBody(own, clothes, stance) }, x, y);
    const paint = (own: Pen) => paintHead(own, clothes, heading, eyesShut);
    sprites.draw(pen, { key: `head ${look} ${way} ${eyesShut}`, frame: HEAD, paint }, x + head.x, y + head.y);
  } else {
    const variant = shape === "slime" ? look % 3 : 0;
    const paint = (own: Pen) => {
      oval(own, SHADOW, 0, 0, GIRTH[shape], GIRTH[shape] * 0.3);
      ({ slime: paintSlime, wolf: paintWolf, ogre: paintOgre })[shape](own, stance, variant);
    };
    sprites.draw(pen, { key: `${key} ${variant}`, frame: FRAMES[shape], paint }, x, y);
  }
}
