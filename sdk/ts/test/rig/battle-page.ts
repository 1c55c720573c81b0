// Plays one match in a page, from animation frames.

import { listen, type Match } from "@evenstep/client/battle";
import { Client, dialWebSocket } from "@evenstep/client/browser";
import { Simulation, type Game } from "@evenstep/client/sim";
import { delayed } from "./delay.js";

export interface Played {
  hash: string;
  lastTick: number;
  /** For each frame of play: its milliseconds, and the ticks that it added and ran again. */
  frames: { ms: number; added: number; again: number }[];
}

export let played: Promise<Played>;

/** Draws no frame while the tick is within `hidden`, as a hidden tab would not. */
export async function enter<S, I, E>(game: Game<S, I, E>, token: string, oneWayMs: number, hidden = [0, 0]): Promise<void> {
  const client = new Client({ url: `ws://${location.host}`, token, dial: delayed(dialWebSocket, oneWayMs) });
  played = new Promise((resolve, onError) => {
    listen(client, { simulation: Simulation.load("game.wasm", game), maxDelay: 1, onError }, (match) => resolve(draw(match, hidden)));
  });
  await client.connect();
}

async function draw<S, I, E>(match: Match<S, I, E>, [from = 0, to = 0]: number[]): Promise<Played> {
  const frames: Played["frames"] = [];
  for (;;) {
    await new Promise(requestAnimationFrame);
    const before = match.stats;
    if (before.displayed >= from && before.displayed < to) continue;
    const start = performance.now();
    const { phase, tick } = match.frame();
    const ms = performance.now() - start;
    if (phase === "playing") frames.push({ ms, added: tick - before.displayed, again: match.stats.resimulated - before.resimulated });
    if (phase !== "over") continue;
    await match.outcome;
    return { hash: String(match.stats.hash), lastTick: tick, frames };
  }
}
