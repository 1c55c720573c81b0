// The client's side of an open world. It needs neither the DOM nor Node.

export type { Cause, Goal, World, WorldEvents, WorldOptions } from "./api.js";
export type { MapCache } from "./atlas.js";
export type { Entity } from "./entity.js";
export type { GridMap } from "./grid/map.js";
export type { Navigator, Place, Point, Pose } from "./motion/space.js";
export { watchWorld } from "./world.js";
