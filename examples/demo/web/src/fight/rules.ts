// The numbers that package fight gives its constants. Its readers carry only the types.

import type { Shape } from "../art/figure.js";

export const TICK_RATE = 30;
export const FULL_CHARGE = 100;
export const ESCAPE_FRAMES = 12;
export const DRAW = -1;
export const WALL = 1;
export const CRATE = 2;
export const FIGHTING = 0;
export const HOLD = { run: 1, guard: 2 } as const;
export const COMMANDS = { attack: 1, launcher: 2, throw: 3, dodge: 4, ultimate: 5, potion: 6 } as const;
export const DIRECTIONS = 32;

const ACTIONS = [
  "idle", "walking", "running", "guarding", "jab", "cross", "kick", "launcher", "airSmash", "grabbing", "throwing", "held",
  "dodging", "ultimate", "hurt", "tumbling", "down", "rising", "out", "cheering", "hop", "pounce", "slam",
] as const;
const SHAPES: Shape[] = ["hero", "slime", "wolf", "ogre"];

export type Action = (typeof ACTIONS)[number];

export function actionOf(action: number): Action {
  return ACTIONS[action] ?? "idle";
}

export function shapeOf(kind: number): Shape {
  return SHAPES[kind] ?? "hero";
}
