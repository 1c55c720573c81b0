import type { Client } from "@evenstep/client";
import { Actor } from "./actor.js";
import { Line, PlayerChanged, PlayerLeft, PlayerWalked, Snapshot, type Ground, type Player } from "./gen/plaza_evenstep.js";

/** `before` is missing for an arrival, `after` for a departure, and both when everything was replaced. */
type Listener = (before?: Player, after?: Player) => void;

/** The room, as the server has described it. */
export class Plaza {
  readonly actors = new Map<number, Actor>();
  ground: Ground | undefined;
  private you = 0;
  private readonly listeners: Listener[] = [];

  constructor(client: Client) {
    client.on(Snapshot, ({ you, ground, players }) => {
      this.you = you;
      this.ground = ground;
      this.actors.clear();
      for (const player of players) this.actors.set(player.id, new Actor(player));
      this.tell();
    });
    client.on(PlayerChanged, ({ player }) => {
      if (!player) return;
      const actor = this.actors.get(player.id);
      const before = actor?.player;
      if (actor) actor.player = player;
      else this.actors.set(player.id, new Actor(player));
      this.tell(before, player);
    });
    client.on(PlayerLeft, ({ id }) => {
      const before = this.actors.get(id)?.player;
      if (this.actors.delete(id)) this.tell(before);
    });
    client.on(PlayerWalked, ({ id, walk }) => this.actors.get(id)?.follow(walk));
    client.on(Line, ({ player, text }) => {
      const actor = this.actors.get(player);
      if (actor) actor.speech = { text, atMs: performance.now() };
    });
  }

  get me(): Actor | undefined {
    return this.actors.get(this.you);
  }

  onPlayers(listener: Listener): void {
    this.listeners.push(listener);
  }

  private tell(before?: Player, after?: Player): void {
    for (const listener of this.listeners) listener(before, after);
  }
}
