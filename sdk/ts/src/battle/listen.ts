import { bytesToHex } from "@noble/hashes/utils.js";
import type { Client } from "../client.js";
import { failure } from "../errors.js";
import { BattleStart } from "../gen/battle_evenstep.js";
import { hostClock, logToConsole } from "../platform/host.js";
import type { Clock } from "../platform/platform.js";
import type { Seat } from "../seat.js";
import type { Setup } from "../sim/machine.js";
import type { Simulation } from "../sim/simulation.js";
import { Builds, type BuildOptions } from "./builds.js";
import { Core } from "./core.js";
import { download } from "./download.js";
import { Inbox } from "./inbox.js";
import { RunningMatch, type Match, type MatchOptions } from "./match.js";
import { readIdentity, type Offer } from "./offer.js";
import { Recording, battles, type UploadOptions } from "./recording.js";
import { Uplink, giveUp } from "./uplink.js";

type Soon<T> = T | PromiseLike<T>;
type Choose<State, Input, Event> = (offer: Offer) => Soon<Simulation<State, Input, Event> | undefined>;

export interface ListenOptions<State, Input, Event> extends MatchOptions, BuildOptions, UploadOptions {
  /**
   * The module, which may still be loading; the server is told of it once it has. A function chooses
   * or fetches one for each match, or returns undefined to leave the match to another listener.
   */
  simulation: Soon<Simulation<State, Input, Event>> | Choose<State, Input, Event>;
  /** Loads what the match needs, such as its map. The server hears that this client has loaded only afterwards. */
  prepare?: ((match: Pick<Match<State, Input, Event>, "seat" | "place" | "setup" | "tickRate">) => unknown) | undefined;
  /**
   * Is told of a match that cannot be played, whose seat is given up: `wrong_build`, or what loading
   * threw. The default is the client's `error` event.
   */
  onError?: ((error: unknown, seat: Seat) => unknown) | undefined;
}

/**
 * Calls `onMatch` for each match that the client is seated in, until the result is called; those that
 * have begun go on. Call it before `connect`, so that a reloaded page finds its match again.
 */
export function listen<S, I, E>(client: Client, options: ListenOptions<S, I, E>, onMatch: (match: Match<S, I, E>) => unknown): () => void {
  const seen = new WeakSet<Seat>();
  const [choose, stopAnnouncing] = chooser(client, options);
  const stopListening = client.on(BattleStart, async (start, seat) => {
    if (seat) battles.add(seat);
    if (!seat || seen.has(seat) || (options.kind ?? seat.kind) !== seat.kind) return;
    seen.add(seat);
    const inbox = new Inbox(client, seat);
    let match: RunningMatch<S, I, E> | undefined;
    try {
      match = await join(client, seat, start, choose, options);
      if (match) await options.prepare?.(match);
    } catch (error) {
      inbox.close();
      match?.finish({ error });
      giveUp(seat);
      await (options.onError ?? client.report)(error, seat);
      return;
    }
    if (!match) {
      inbox.close();
      return;
    }
    inbox.forward(match);
    match.start();
    await onMatch(match);
  });
  return () => {
    stopAnnouncing();
    stopListening();
  };
}

/** Returns how a listener finds the module of a match, and how it stops telling the server of its own. */
function chooser<S, I, E>(client: Client, options: ListenOptions<S, I, E>): [Choose<S, I, E>, () => void] {
  const { simulation, kind } = options;
  if (typeof simulation === "function") return [simulation, () => undefined];
  let stop: (() => void) | undefined;
  let stopped = false;
  const adopt = (own: Simulation<S, I, E>) => {
    const builds = new Builds(own, options);
    if (!stopped) stop = builds.announce(client);
    return builds;
  };
  const loading = "then" in simulation ? Promise.resolve(simulation).then(adopt) : Promise.resolve(adopt(simulation));
  // A module that fails to load is reported with the first match that needs it.
  loading.catch(() => undefined);
  const choose = async (offer: Offer) => {
    const builds = await loading;
    return kind !== undefined || [offer.seat.kind, offer.identity.name].includes(builds.own.game.name) ? builds.choose(offer) : undefined;
  };
  const cancel = () => {
    stopped = true;
    stop?.();
  };
  return [choose, cancel];
}

async function join<S, I, E>(client: Client, seat: Seat, start: BattleStart, choose: Choose<S, I, E>, options: ListenOptions<S, I, E>) {
  const [data, sum] = [new Uint8Array(start.data), new Uint8Array(start.module)];
  const module = sum.length === 0 ? undefined : bytesToHex(sum);
  const simulation = await choose({ seat, identity: readIdentity(data), module, download: () => download(client, seat, module ?? "") });
  if (!simulation) return undefined;
  const core = new Core(simulation.game, await simulation.instantiate(), data, options);
  if (core.difference === "") return new RunningMatch(core, seat, client, options.maxBacklog, new Recording(client, seat, sum, core, options));
  new Uplink(seat).send(core.frame(0, true)); // so that the server knows why
  core.free();
  throw failure("wrong_build", { cause: core.difference });
}

export interface OfflineOptions extends MatchOptions {
  /** The default is 30. */
  tickRate?: number | undefined;
  clock?: Clock | undefined;
  /** Takes what `poll` and `onFrame` throw. The default is the console. */
  onError?: ((error: unknown) => void) | undefined;
}

/** Starts a match without a server, for debugging and practice. The caller has place 0, and the other players stay neutral. */
export async function offline<S, I, E>(simulation: Simulation<S, I, E>, setup: Setup, options: OfflineOptions = {}): Promise<Match<S, I, E>> {
  const { tickRate = 0, clock = hostClock(() => performance.now()), onError = logToConsole } = options;
  const core = new Core(simulation.game, await simulation.instantiate(), { setup, tickRate }, options);
  const match = new RunningMatch(core, undefined, { clock, report: onError }, options.maxBacklog);
  match.start();
  return match;
}
