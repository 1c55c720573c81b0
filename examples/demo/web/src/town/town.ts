import type { Client } from "@evenstep/client";
import { watchWorld, type World } from "@evenstep/client/world";
import { BeingSchema, ChatLine, TownSceneryReq, type Being } from "../gen/town_evenstep.js";
import { apart, type XY } from "../geometry.js";
import { Plan } from "../terrain/plan.js";
import { Terrain } from "../terrain/terrain.js";
import { Actor } from "./actor.js";

const RETRY_MS = 1000;
/** How many cells from a click on a wall or water the player may end up. */
const LEEWAY = 5;

/** The world as the page knows it, whichever scene is shown. */
export class Town {
  readonly world: World<Being>;
  readonly actors = new Map<number, Actor>();
  terrain: Terrain | undefined;
  /** Whom the player is walking up to, until it is told to go elsewhere. */
  quarry: Actor | undefined;

  constructor(client: Client) {
    this.world = watchWorld(client, BeingSchema);
    this.world.on("world", () => this.survey());
    this.world.on("enter", (entity) => this.actors.set(entity.id, new Actor(entity)));
    this.world.on("leave", ({ id }) => this.actors.delete(id));
    client.on(ChatLine, ({ entity, text }) => {
      const actor = this.actors.get(Number(entity));
      if (actor) actor.speech = { text, atMs: performance.now() };
    });
  }

  get me(): Actor | undefined {
    const { self } = this.world;
    return self && this.actors.get(self.id);
  }

  /** Walks to a place, or else to the nearest that can be reached. */
  walkTowards(goal: XY, quarry?: Actor): boolean {
    this.quarry = quarry;
    if (this.world.walkTo(goal)) return true;
    const near: XY[] = [];
    for (let y = Math.floor(goal.y) - LEEWAY; y <= goal.y + LEEWAY; y++) {
      for (let x = Math.floor(goal.x) - LEEWAY; x <= goal.x + LEEWAY; x++) if (this.world.map?.open(x, y)) near.push({ x: x + 0.5, y: y + 0.5 });
    }
    return near.sort((a, b) => apart(a, goal) - apart(b, goal)).some((place) => this.world.walkTo(place));
  }

  private async survey(): Promise<void> {
    const { seat, map } = this.world;
    if (!seat || !map) return;
    try {
      const scenery = await seat.call(TownSceneryReq, {});
      if (this.world.seat === seat) this.terrain = new Terrain(new Plan(map, scenery));
    } catch (error) {
      console.warn("fetching the scenery failed:", error);
      setTimeout(() => void this.survey(), RETRY_MS);
    }
  }
}
