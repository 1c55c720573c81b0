import type { Seat } from "../seat.js";
import type { MapCache } from "./atlas.js";
import type { Entity } from "./entity.js";
import type { GridMap } from "./grid/map.js";
import type { Navigator, Place, Point, Pose } from "./motion/space.js";
import type { CAUSES } from "./pack/update.js";

/** Why the server overruled the player's movement. docs/typescript.md explains each. */
export type Cause = Exclude<(typeof CAUSES)[number], "spawned">;

/** A place to go to, in cells. The height is 0 unless given. */
export interface Goal extends Place {
  readonly z?: number;
}

export interface WorldOptions {
  /** Packed maps that the game ships with, which need no download. */
  maps?: readonly Uint8Array[] | undefined;
  /** Where downloaded maps are kept between runs. The last eight are kept in memory anyway. */
  mapCache?: MapCache | undefined;
  /** Returns the terrain of a world that has no grid. */
  navigator?: ((seat: Seat) => Navigator) | undefined;
}

/** The arguments of each event's listeners. */
export interface WorldEvents<S> {
  /** The player is in a world: the first, another, or the same after a resync. The entities of the one before have left. */
  world: [seat: Seat];
  /** An entity has come into view. The player's own is among them. */
  enter: [entity: Entity<S>];
  /** Its `state`, `busy` or `distant` has changed. */
  change: [entity: Entity<S>, before: S];
  leave: [entity: Entity<S>];
  /** The server has overruled the player's movement. */
  displaced: [cause: Cause];
  /** A listener, a map or a state failed. Unheard, it goes to the client's `error`. */
  error: [error: unknown];
}

/** Whichever world the player is in, as its client sees it. Outside one, every order returns false. */
export interface World<S> {
  /** Listens until the result is called. */
  on<E extends keyof WorldEvents<S>>(event: E, listener: (...args: WorldEvents<S>[E]) => unknown): () => void;
  /** The player's seat in the world, for the game's own messages. */
  readonly seat: Seat | undefined;
  /** The cells as they are now. A door that moves makes a new object. */
  readonly map: GridMap | undefined;
  readonly self: Entity<S> | undefined;
  /** Where the player is and each turn still ahead; empty when there is none. */
  readonly route: Point[];
  entity(id: number | bigint): Entity<S> | undefined;
  /** Those in view, the player's own among them, by id. */
  entities(): Entity<S>[];

  /**
   * Finds a way and starts walking at once, or returns false if there is none. Of orders that come
   * faster than the server's least interval, or during a stun, the last one counts.
   */
  walkTo(goal: Goal): boolean;
  /** Walks straight to each point in turn. False if that is blocked, has over 63 points or is over 8,192 cells long. */
  walk(points: readonly Goal[]): boolean;
  stop(): boolean;
  /** Stops the player and turns it. */
  face(radians: number): boolean;
  /** Holds a stick until the next call. Full tilt has length 1, and (0, 0) lets go. The player slides along walls. */
  steer(x: number, y: number): boolean;
  /**
   * Claims a pose that the game's own character controller has worked out. Call it on every frame,
   * keep to the speed and the walls, and start again from `self.pose()` after `displaced`.
   */
  place(pose: Goal & Partial<Pose>): boolean;
  /** Stops watching: every entity leaves. The player keeps its seat. */
  close(): void;
}
