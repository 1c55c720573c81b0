import type { Client } from "../client.js";
import { failure } from "../errors.js";
import { BattleBuild } from "../gen/battle_evenstep.js";
import { sameIdentity } from "../sim/identity.js";
import { Simulation, type ModuleSource } from "../sim/simulation.js";
import type { Offer } from "./offer.js";

export interface BuildOptions {
  /** Takes only the matches of this kind of battle. Otherwise a fixed module takes those whose simulation or kind has its name. */
  kind?: string | undefined;
  /**
   * Plays other versions of a fixed module's game too, by fetching them. One with other fields in its
   * state, input or events does not fit the readers, and is still refused as `wrong_build`.
   */
  hotUpdate?: boolean | undefined;
  /** Is asked for a module first, as from a cache or a CDN, and gives its bytes or its URL. If that fails or has another hash, it comes through the session. */
  fetch?: ((sha256: string) => ModuleSource | PromiseLike<ModuleSource>) | undefined;
}

const KEPT = 4;

/** A listener's own build, and the newest few that it has fetched. */
export class Builds<State, Input, Event> {
  private readonly fetched = new Map<string, Simulation<State, Input, Event>>();

  constructor(
    readonly own: Simulation<State, Input, Event>,
    private readonly options: BuildOptions,
  ) {}

  /** Tells the server, now and on each connection until the result is called. */
  announce(client: Client): () => void {
    const { kind = "", hotUpdate = false } = this.options;
    const tell = () => {
      try {
        if (client.state === "connected") client.send(BattleBuild, { ...this.own.identity, kind, canFetch: hotUpdate });
      } catch (error) {
        client.report(error);
      }
    };
    tell();
    return client.on("state", tell);
  }

  /** Falls back on the own build, which then tells what differs. */
  async choose(offer: Offer): Promise<Simulation<State, Input, Event>> {
    const { own, fetched } = this;
    const { identity, module } = offer;
    const fits = identity.name === own.identity.name && identity.layout === own.identity.layout;
    if (!this.options.hotUpdate || module === undefined || !fits || sameIdentity(identity, own.identity)) return own;
    const simulation = fetched.get(module) ?? (await this.fetch(offer, module));
    fetched.delete(module);
    fetched.set(module, simulation);
    for (const old of [...fetched.keys()].slice(0, -KEPT)) fetched.delete(old);
    return simulation;
  }

  private async fetch(offer: Offer, sha256: string): Promise<Simulation<State, Input, Event>> {
    const { game } = this.own;
    try {
      if (this.options.fetch) return await Simulation.load(await this.options.fetch(sha256), game, { sha256 });
    } catch {
      // The session is the way that always exists.
    }
    try {
      return await Simulation.load(await offer.download(), game);
    } catch (cause) {
      throw failure("wrong_build", { cause: `the match's module could not be loaded: ${String(cause)}` }, cause);
    }
  }
}
