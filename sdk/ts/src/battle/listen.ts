import type { Client } from "../client.js";
import { failure } from "../errors.js";
import { BattleFeed, BattleStart, BattleTicks } from "../gen/battle_evenstep.js";
import { hostClock, logToConsole } from "../platform/host.js";
import type { Clock } from "../platform/platform.js";
import type { Seat } from "../seat.js";
import type { Setup } from "../sim/machine.js";
import type { Simulation } from "../sim/simulation.js";
import { Core } from "./core.js";
import { RunningMatch, type Match, type MatchOptions } from "./match.js";
import { readIdentity, type Offer } from "./offer.js";
import { Uplink, giveUp } from "./uplink.js";

type Soon<T> = T | PromiseLike<T>;

export interface ListenOptions<State, Input, Event> extends MatchOptions {
  /**
   * The module, which may still be loading. A function chooses or fetches one for each match, or
   * returns undefined to leave the match to another listener.
   */
  simulation: Soon<Simulation<State, Input, Event>> | ((offer: Offer) => Soon<Simulation<State, Input, Event> | undefined>);
  /** Takes only the matches of this kind of battle. Otherwise a fixed module takes those whose simulation or kind has its name. */
  kind?: string | undefined;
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
  // A module that fails to load is reported with the first match that needs it.
  Promise.resolve(options.simulation).catch(() => undefined);
  return client.on(BattleStart, async ({ data }, seat) => {
    if (!seat || seen.has(seat) || (options.kind ?? seat.kind) !== seat.kind) return;
    seen.add(seat);
    const inbox = new Inbox(client, seat);
    let match: RunningMatch<S, I, E> | undefined;
    try {
      match = await join(client, seat, new Uint8Array(data), options);
      if (match) await options.prepare?.(match);
    } catch (error) {
      inbox.close();
      match?.finish({ error });
      giveUp(seat);
      await (options.onError ?? client.host.report)(error, seat);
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
}

async function join<S, I, E>(client: Client, seat: Seat, start: Uint8Array, options: ListenOptions<S, I, E>) {
  const { simulation: source, kind } = options;
  const identity = readIdentity(start);
  const simulation = await (typeof source === "function" ? source({ seat, identity }) : source);
  if (!simulation) return undefined;
  if (typeof source !== "function" && kind === undefined && ![seat.kind, identity.name].includes(simulation.game.name)) return undefined;
  const core = new Core(simulation.game, await simulation.instantiate(), start, options);
  if (core.difference === "") return new RunningMatch(core, seat, client.host, options.maxBacklog);
  new Uplink(seat).send(core.frame(0, true)); // so that the server knows why
  core.free();
  throw failure("wrong_build", { cause: core.difference });
}

/** How many packets may wait. Each repeats those before it. */
const MAX_PACKETS = 16;

/** Keeps a seat's messages while its match loads. The server bounds the reliable ones, as it waits for acknowledgements. */
class Inbox {
  private readonly reliable: Uint8Array[] = [];
  private readonly packets: Uint8Array[] = [];
  private readonly cancels: (() => void)[];
  private left: unknown;
  private match: Receiver | undefined;

  constructor(client: Client, seat: Seat) {
    const into = (list: Uint8Array[]) => (message: { data: Uint8Array }, from: Seat | undefined) => {
      if (from !== seat) return;
      if (this.match) this.match.receive(message.data);
      else list.push(new Uint8Array(message.data));
      if (this.packets.length > MAX_PACKETS) this.packets.shift();
    };
    this.cancels = [
      client.on(BattleStart, into(this.reliable)),
      client.on(BattleFeed, into(this.reliable)),
      client.on(BattleTicks, into(this.packets)),
      client.on("left", (from, reason) => {
        if (from !== seat) return;
        this.close();
        this.left = reason;
        this.match?.end(reason);
      }),
    ];
  }

  forward(match: Receiver): void {
    this.match = match;
    for (const message of [...this.reliable.splice(0), ...this.packets.splice(0)]) match.receive(message);
    if (this.left !== undefined) match.end(this.left);
  }

  close(): void {
    for (const cancel of this.cancels) cancel();
  }
}

type Receiver = Pick<RunningMatch<unknown, unknown, unknown>, "receive" | "end">;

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
