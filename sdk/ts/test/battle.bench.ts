// What `frame()` costs in Chromium, in the demo's fight with ten players. Run it with `npx tsx`.

import { startArena } from "./rig/arena.js";
import type { Played } from "./rig/battle-page.js";
import { launch } from "./rig/chromium.js";

const arena = await startArena("./examples/demo/fight");
const browser = await launch();
try {
  const page = await browser.newPage();
  await page.goto(`http://${arena.address}`);
  for (const oneWayMs of [0, 100]) {
    const user = `page ${oneWayMs}`;
    await page.evaluate(`battle.enter(readers.game, "${user}", ${oneWayMs})`);
    await arena.host({ kind: "fight", ticks: 600, players: [user], bots: 9 });
    const { frames } = await page.evaluate<Played>("battle.played");
    for (const [name, added, again] of [
      ["no new tick", 0, 0],
      ["one new tick", 1, 0],
      ["a rollback of 8 ticks", undefined, 8],
    ] as const) {
      const times = frames.filter((f) => f.again === again && f.added === (added ?? f.added)).map((f) => f.ms);
      const at = (share: number) => times.sort((a, b) => a - b)[Math.floor(times.length * share)]?.toFixed(2) ?? "-";
      console.log(`${2 * oneWayMs} ms of delay, ${name}: median ${at(0.5)} ms, p90 ${at(0.9)} ms, of ${times.length} frames`);
    }
  }
} finally {
  await browser.close();
  await arena.stop();
}
