import type { Client } from "@evenstep/client";
import type { Connection } from "./connection.js";
import { element } from "./dom.js";
import { TownCountReq } from "./gen/town_evenstep.js";
import type { Stage } from "./stage.js";
import type { Town } from "./town/town.js";

/** Fills in the overlay's figures once a second. */
export function showOverlay(client: Client, connection: Connection, { world, actors }: Town, stage: Stage): void {
  const show = (id: string, text: string | number) => (element(id, HTMLElement).textContent = String(text));
  let corrections = 0;
  world.on("displaced", (cause) => {
    if (cause === "corrected" || cause === "late") show("corrections", ++corrections);
  });

  let last = { ms: performance.now(), bytes: 0, frames: 0 };
  setInterval(() => {
    const now = { ms: performance.now(), bytes: connection.received, frames: stage.frames };
    const seconds = (now.ms - last.ms) / 1000;
    show("in-view", actors.size);
    show("traffic", `${((now.bytes - last.bytes) / seconds / 1000).toFixed(1)} kB/s`);
    show("frames", Math.round((now.frames - last.frames) / seconds));
    last = now;
    if (client.state !== "connected") return;
    // After a failure the last count stays.
    world.seat?.call(TownCountReq, {}).then(({ players }) => show("players", players), () => undefined);
  }, 1000);
}
