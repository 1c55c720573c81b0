import type { BattleEvent, Frame } from "@evenstep/client/battle";
import type { Arena, GameEvent } from "../gen/fight_sim.js";
import type { Scene } from "../stage.js";

export type Picture = Frame<Arena, GameEvent>;
export type News = BattleEvent<GameEvent>;

/** Where a fight's pictures come from, and where the visitor's input goes: a match or a replay. */
export interface Show extends Partial<Pick<Scene, "point" | "steer" | "key" | "release">> {
  readonly name: "fight" | "watch" | "replay";
  /** The match's id. */
  readonly id: string;
  /** The visitor's fighter, or -1. */
  readonly place: number;
  /** How fast its time passes. */
  readonly speed: number;
  frame(): Picture;
  close(): void;
}
