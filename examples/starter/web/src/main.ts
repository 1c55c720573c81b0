import { Client } from "@evenstep/client";
import { listen, type Match } from "@evenstep/client/battle";
import { Simulation } from "@evenstep/client/sim";
import { draw, showHit } from "./draw.js";
import { game, type Arena, type GameEvent, type Input } from "./gen/duel_sim.js";
import { DuelQueueReq, DuelScore } from "./gen/lobby_evenstep.js";
import { element, show } from "./page.js";

const PUNCH = 1; // duel.Punch

const keys = new Set<string>();
let current: Match<Arena, Input, GameEvent> | undefined;
addEventListener("keydown", (event) => {
  keys.add(event.code);
  if (event.code === "KeyJ" && !event.repeat) current?.command(PUNCH);
});
addEventListener("keyup", (event) => keys.delete(event.code));
addEventListener("blur", () => keys.clear());

async function fight(match: Match<Arena, Input, GameEvent>): Promise<void> {
  current = match;
  element("again").hidden = true;
  show("status", "Fight!");
  match.poll = () => ({ move: Number(keys.has("KeyD")) - Number(keys.has("KeyA")), jump: keys.has("KeyW") });

  const render = () => {
    // This predicts the rival's input, and rolls back when the real one differs.
    const frame = match.frame();
    for (const event of frame.events) {
      if (event.kind === "Hit" && event.status === "predicted") showHit(event.value);
    }
    draw(frame, match.place, match.tickRate);
    if (current !== match || frame.phase === "over") return;
    show("stats", `tick ${frame.tick}, ping ${Math.round(client.rttMs)} ms, rollbacks ${match.stats.rollbacks}`);
    requestAnimationFrame(render);
  };
  render(); // the first frame tells the server that this tab is ready

  const outcome = await match.outcome.finally(() => {
    current = undefined;
    element("again").hidden = false;
  });
  if (outcome.ending !== "finished" || outcome.result.kind !== "Result") {
    show("status", `No result: ${outcome.ending}`);
    return;
  }
  const { winner } = outcome.result.value;
  show("status", winner < 0 ? "A draw" : winner === match.place ? "You win" : "You lose");
  show("stats", `${outcome.ticks} ticks, state hash ${outcome.hash.toString(16)}, rollbacks ${match.stats.rollbacks}`);
}

function queue(): void {
  if (current) return;
  element("again").hidden = true;
  show("status", "Waiting for a rival: open this page in another tab");
  client.call(DuelQueueReq, {}).catch(fail);
}

function fail(error: unknown): void {
  show("status", String(error));
}

const client = new Client({
  url: location.origin.replace("http", "ws"),
  storage: sessionStorage, // so that each tab is a player of its own
});
client.on(DuelScore, (score) => show("score", `Wins: ${score.wins}`));
client.on("state", (state, reason) => {
  if (state === "connected") queue();
  if (state === "resuming") show("stats", "reconnecting…");
  if (state === "closed") fail(reason);
});
element("again").onclick = queue;

try {
  const simulation = await Simulation.load("duel.wasm", game);
  listen(client, { simulation, onError: fail }, (match) => void fight(match).catch(fail));
  await client.connect();
} catch (error) {
  fail(error);
}
